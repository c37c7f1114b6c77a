"""Running a recognizer over a dataset, with one session for each recording."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from asradapt.adapt.hypotheses import Utterance
from asradapt.adapt.rescoring import Weights
from asradapt.engines.options import RecognizerOptions
from asradapt.engines.registry import NBEST_INPUT_ENGINE
from asradapt.evaluation.dataset import Sample
from asradapt.profile.store import Profile
from asradapt.recognition.file_decoder import FileDecoder
from asradapt.recognition.recognizer import Recognizer
from asradapt.recognition.session import RescoringResult
from asradapt.sound.files import read_audio
from asradapt.system.parallel import get_cpu_count
from asradapt.system.progress import show_progress_bar
from asradapt.text.scoring import comparable_words
from asradapt.text.word import Word


@dataclass(frozen=True)
class DecodedSample:
    """Word times count from the start of the sample's recording."""

    results: list[RescoringResult]
    topic: str | None  # tracked up to the end of the sample

    @property
    def utterances(self) -> list[Utterance]:
        return [result.utterance for result in self.results if result.utterance.words]

    @property
    def words(self) -> list[Word]:
        return [word for result in self.results for word in result.utterance.words]


def normalize_words(words: Sequence[Word], lang: str) -> list[str]:
    """Return the words that WER counts: the spoken form, because digits lose the reading."""
    return comparable_words(" ".join(word.text for word in words), lang)


def create_dataset_recognizer(
    samples: Sequence[Sample], profile: Profile, options: RecognizerOptions
) -> Recognizer:
    return Recognizer(
        profile, options, engine=NBEST_INPUT_ENGINE if samples[0].nbest else options.engine
    )


def decode_samples(
    recognizer: Recognizer, samples: Sequence[Sample], label: str, weights: Weights | None = None
) -> Iterator[DecodedSample]:
    """Yield a result for each sample. `weights` overrides `recognizer.weights`."""
    files = (read_audio(sample.audio, lang=recognizer.lang) for sample in samples if sample.audio)
    with (
        FileDecoder(recognizer.engine, files, get_cpu_count()) as file_decoder,
        show_progress_bar(label, len(samples)) as advance,
    ):
        for _, recording in groupby(samples, attrgetter("recording")):
            collector = _ResultCollector()
            session = recognizer.create_session(on_rescore=collector.add_result)
            session.stream.weights = weights or recognizer.weights
            for sample in recording:
                collector.start_sample(session.duration_s)
                if sample.nbest:
                    session.accept_nbest_lists([sample.nbest])
                else:
                    list(file_decoder.decode_next_file(session))
                    session.mark_endpoint()  # no flush, so an engine can work ahead across files
                advance(1)
            session.flush_audio()
            yield from collector.build_samples()


class _ResultCollector:
    """Assigns each result of a recording to a sample by time, because results may arrive late."""

    def __init__(self) -> None:
        self._starts_s: list[float] = []
        self._results: list[list[RescoringResult]] = []

    def start_sample(self, start_s: float) -> None:
        self._starts_s.append(start_s)
        self._results.append([])

    def add_result(self, result: RescoringResult) -> None:
        index = -1
        if words := result.utterance.words:
            index = bisect(self._starts_s, max(words[0].start_s + words[-1].end_s, 0) / 2) - 1
        self._results[index].append(result)

    def build_samples(self) -> Iterator[DecodedSample]:
        topic = None
        for results in self._results:
            for result in results:
                topic = result.utterance.topic if result.utterance.words else topic
            yield DecodedSample(results, topic)
