"""The PocketSphinx engine with its bundled US English model, the fallback with no download."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice

import pocketsphinx

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.adapt.rescoring import FirstPass, Weights
from asradapt.adapt.stream import Stream
from asradapt.engines.base import Decoder, Engine
from asradapt.engines.first_pass import create_verified_first_pass, select_domain_language
from asradapt.engines.options import RecognizerOptions
from asradapt.errors import AsradaptError
from asradapt.graph.language import DEFAULT_RECIPE
from asradapt.graph.pocketsphinx_model import (
    ACOUSTIC_MODEL,
    BASELINE_DICTIONARY,
    BASELINE_LM,
    MULTIWORD_SEPARATOR,
    prepare_sphinx,
)
from asradapt.profile.store import Profile
from asradapt.sound.endpointing import EndpointConfig
from asradapt.sound.pcm import BYTES_PER_S
from asradapt.sound.speech_gate import GatedAudio, SpeechGate
from asradapt.system.temp_paths import provide_ascii_path
from asradapt.text.word import Word
from asradapt.text.word_alignment import diff_words, distribute_time_span

log = logging.getLogger(__name__)

WEIGHTS = Weights(first_pass=1.0, mixture=1.3, word=0.0)
NBEST_SIZE = 30
MAX_PATHS = 200  # many differ only in silences and pronunciation variants
SCORE_SHIFT = 1024  # PocketSphinx drops the ten lowest bits of its scores
FRAMES_PER_S = 100


def create_engine(options: RecognizerOptions, profile: Profile | None) -> PocketSphinxEngine:
    if options.model:
        raise AsradaptError("PocketSphinx uses only its built-in model. Omit --model or --engine.")
    return PocketSphinxEngine(options, profile)


class PocketSphinxEngine(Engine):
    name = "pocketsphinx"

    def __init__(self, options: RecognizerOptions, profile: Profile | None) -> None:
        self._options, self._is_rescored = options, profile is not None
        self._files = {"hmm": ACOUSTIC_MODEL, "dict": BASELINE_DICTIONARY, "lm": BASELINE_LM}
        self.first_pass = FirstPass(weights=WEIGHTS)
        if language := select_domain_language(options, profile):
            prepared = prepare_sphinx(language, options.recipe or DEFAULT_RECIPE)
            for note in prepared.notes:
                log.warning(note)
            self._files |= {"dict": prepared.dictionary, "lm": prepared.binary_lm}
            self.first_pass = create_verified_first_pass(
                prepared.first_pass_lm, prepared.baseline_lm, WEIGHTS, 1.0, options
            )

    def create_decoder(self, stream: Stream | None = None) -> PocketSphinxDecoder:
        with ExitStack() as stack:
            names = {
                key: stack.enter_context(provide_ascii_path(path))
                for key, path in self._files.items()
            }
            # Windows could not remove those names while the files were mapped.
            decoder = pocketsphinx.Decoder(**names, mmap=False, loglevel="FATAL")
        gate = SpeechGate(EndpointConfig.for_live_audio(self._options.pause_s))
        return PocketSphinxDecoder(
            decoder, gate, is_live=self._options.live, is_rescored=self._is_rescored
        )


class PocketSphinxDecoder(Decoder):
    """Decodes each speech segment that `gate` passes as one utterance."""

    def __init__(
        self, decoder: pocketsphinx.Decoder, gate: SpeechGate, *, is_live: bool, is_rescored: bool
    ) -> None:
        self._decoder, self._gate = decoder, gate
        self._is_live, self._is_rescored = is_live, is_rescored
        self._utterance_pcm = bytearray()

    def accept_audio(self, pcm: bytes) -> Iterator[NBest]:
        return self._decode_gated_audio(self._gate.accept_audio(pcm))

    def get_partial_text(self) -> str:
        best = self._decoder.hyp() if self._is_live and self._utterance_pcm else None
        return best.hypstr.replace(MULTIWORD_SEPARATOR, " ") if best else ""

    def flush_audio(self) -> Iterator[NBest]:
        yield from list(self._decode_gated_audio(self._gate.flush_audio())) or [
            [Hypothesis((), 0.0)]
        ]

    def _decode_gated_audio(self, chunks: Iterator[GatedAudio]) -> Iterator[NBest]:
        for audio in chunks:
            if self._is_live and audio.pcm:
                if not self._utterance_pcm:
                    self._decoder.start_utt()
                self._decoder.process_raw(audio.pcm)
            self._utterance_pcm += audio.pcm
            if audio.is_final and self._utterance_pcm:
                yield self._decode_utterance(audio.start_byte + len(audio.pcm))

    def _decode_utterance(self, end_byte: int) -> NBest:
        decoder, pcm = self._decoder, bytes(self._utterance_pcm)
        self._utterance_pcm.clear()
        if not self._is_live:  # cepstral mean normalization is better over a complete utterance
            decoder.start_utt()
            decoder.process_raw(pcm, full_utt=True)
        decoder.end_utt()
        start_s = (end_byte - len(pcm)) / BYTES_PER_S
        segments = decoder.seg() or ()
        best = tuple(word for segment in segments for word in _parse_segment(segment, start_s))
        return self._build_nbest(best) if self._is_rescored and best else [Hypothesis(best, 0.0)]

    def _build_nbest(self, best: tuple[Word, ...]) -> NBest:
        """Scores are scaled so that the language model in them has a weight of 1."""
        scale = SCORE_SHIFT / self._decoder.config["bestpathlw"]
        scores: dict[str, float] = {}
        for path in islice(self._decoder.nbest() or (), MAX_PATHS):
            if path and path.hypstr and path.score > 0:
                text, score = (
                    path.hypstr.replace(MULTIWORD_SEPARATOR, " "),
                    math.log(path.score) * scale,
                )
                scores[text] = max(score, scores.get(text, score))
        # The list comes from a less exact search than the 1-best, and may not contain it.
        max_score = max(scores.values(), default=0.0)
        scores.pop(" ".join(word.text for word in best), None)
        others = sorted(scores, key=lambda text: -scores[text])[: NBEST_SIZE - 1]
        return [
            Hypothesis(best, 0.0),
            *(
                Hypothesis(_transfer_times(best, text.split()), scores[text] - max_score)
                for text in others
            ),
        ]


def _parse_segment(segment: pocketsphinx.Segment, offset_s: float) -> list[Word]:
    if segment.word.startswith(("<", "[")):  # silence or a noise token
        return []
    start_s = offset_s + segment.start_frame / FRAMES_PER_S
    end_s = offset_s + (segment.end_frame + 1) / FRAMES_PER_S
    return distribute_time_span(
        segment.word.partition("(")[0].split(MULTIWORD_SEPARATOR), start_s, end_s
    )


def _transfer_times(best: tuple[Word, ...], texts: list[str]) -> tuple[Word, ...]:
    """Only the 1-best has word times. Other words divide the span of the words they replace."""
    words = list(best)
    for start, end, target_start, target_end in reversed(
        diff_words([word.text for word in best], texts)
    ):
        if start < end:
            start_s, end_s = best[start].start_s, best[end - 1].end_s
        else:  # an insertion occupies the gap between its neighbors
            start_s = best[start - 1].end_s if start else best[0].start_s
            end_s = best[start].start_s if start < len(best) else start_s
        words[start:end] = distribute_time_span(texts[target_start:target_end], start_s, end_s)
    return tuple(words)
