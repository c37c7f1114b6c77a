"""The decode loop shared by files, dictation, the server, `evaluate` and `tune`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from asradapt.adapt.hypotheses import NBest, Utterance
from asradapt.adapt.rescoring import ScoreComponents
from asradapt.adapt.stream import Stream
from asradapt.engines.base import Decoder
from asradapt.sound.pcm import BYTES_PER_S


@dataclass(frozen=True)
class RescoringResult:
    """An utterance, which may be empty, and the n-best list that it was selected from."""

    utterance: Utterance
    nbest: NBest  # its word times are the decoder's, without the segment's offset
    score_components: ScoreComponents


@dataclass(frozen=True)
class DecodedSegment:
    """Audio that a separate decoder has processed. Word times count from the segment's start."""

    duration_s: float
    nbest_lists: list[NBest]


type RescoringCallback = Callable[[RescoringResult], object]


class RecognitionSession:
    """One speaker's audio: decodes it, rescores each n-best list and updates `stream`.

    Methods return the non-empty utterances that have become final, in spoken form. A session is
    not thread-safe.
    """

    def __init__(
        self,
        stream: Stream,
        create_decoder: Callable[[], Decoder],
        on_rescore: RescoringCallback | None = None,
    ) -> None:
        self.stream = stream
        self.duration_s = 0.0  # of all audio accepted so far
        self.decoder_offset_s = 0.0  # added to word times, if it continues another session
        self._create_decoder = create_decoder
        self._on_rescore = on_rescore
        self._decoder: Decoder | None = None

    def load_decoder(self) -> Decoder:
        """Return the decoder, creating it on first use. N-best input never needs one."""
        self._decoder = self._decoder or self._create_decoder()
        return self._decoder

    def accept_audio(self, pcm: bytes) -> list[Utterance]:
        """`pcm` is 16 kHz mono 16-bit. On files, an engine may return results late."""
        self.duration_s += len(pcm) / BYTES_PER_S
        return self.accept_nbest_lists(self.load_decoder().accept_audio(pcm), self.decoder_offset_s)

    def get_partial_text(self) -> str:
        return self._decoder.get_partial_text() if self._decoder else ""

    def mark_endpoint(self) -> list[Utterance]:
        """End the unfinished utterance, without waiting for results that are pending."""
        nbest_lists = self._decoder.mark_endpoint() if self._decoder else ()
        return self.accept_nbest_lists(nbest_lists, self.decoder_offset_s)

    def flush_audio(self) -> list[Utterance]:
        """End the unfinished utterance and return all pending results. More audio may follow."""
        nbest_lists = self._decoder.flush_audio() if self._decoder else ()
        return self.accept_nbest_lists(nbest_lists, self.decoder_offset_s)

    def accept_segment(self, segment: DecodedSegment) -> list[Utterance]:
        """The alternative to `accept_audio` for an engine that does not read the stream."""
        offset_s = self.duration_s
        self.duration_s += segment.duration_s
        return self.accept_nbest_lists(segment.nbest_lists, offset_s)

    def accept_nbest_lists(
        self, nbest_lists: Iterable[NBest], offset_s: float = 0.0
    ) -> list[Utterance]:
        """Each list updates the stream before the next is drawn, because a decoder may read it."""
        utterances = []
        for nbest in nbest_lists:
            score_components = self.stream.compute_score_components(nbest)
            utterance = self.stream.select_hypothesis(nbest, score_components)
            utterance = _shift_word_times(utterance, offset_s)
            if self._on_rescore:
                self._on_rescore(RescoringResult(utterance, nbest, score_components))
            if utterance.words:
                utterances.append(utterance)
        return utterances


def _shift_word_times(utterance: Utterance, offset_s: float) -> Utterance:
    words = (
        word._replace(start_s=word.start_s + offset_s, end_s=word.end_s + offset_s)
        for word in utterance.words
    )
    return replace(utterance, words=tuple(words))
