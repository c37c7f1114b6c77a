"""Passing speech to a streaming decoder as it arrives, and withholding the audio in between."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from asradapt.sound.endpointing import EndpointConfig, SpeechSegment, SpeechSegmenter
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_BYTES, SAMPLE_RATE

STEP_BYTES = BYTES_PER_S // 5  # the most audio that the VAD scores before the gate is updated
_LOOKBACK_BYTES = 3 * BYTES_PER_S  # more than a segment can start before its onset is detected
_MAX_SPEECH_SPANS = 256  # far more than one utterance has


class GatedAudio(NamedTuple):
    start_byte: int  # the offset of `pcm` in the stream
    pcm: bytes
    is_final: bool  # the gate closes after `pcm`; until then, chunks are contiguous


def _to_byte_offset(time_s: float) -> int:
    return round(time_s * SAMPLE_RATE) * SAMPLE_BYTES


class SpeechGate:
    """Opens at the start of each speech segment, and closes `hangover_s` after its end."""

    def __init__(self, config: EndpointConfig, hangover_s: float = 0.0) -> None:
        self._segmenter = SpeechSegmenter(config)
        self._hangover_bytes = _to_byte_offset(hangover_s)
        self._pending = bytearray()  # the end of the stream, which has not been passed on
        self._end_byte = 0
        self._close_byte = 0  # where the gate closes unless another segment opens
        self._is_open = False
        self._speech_spans: deque[tuple[float, float]] = deque(maxlen=_MAX_SPEECH_SPANS)

    def accept_audio(self, pcm: bytes) -> Iterator[GatedAudio]:
        for offset in range(0, len(pcm), STEP_BYTES):
            step = pcm[offset : offset + STEP_BYTES]
            self._pending += step
            self._end_byte += len(step)
            for segment in self._segmenter.accept_audio(step):
                self._record_segment(segment)
                if not self._hangover_bytes:
                    yield self._pop_audio(_to_byte_offset(segment.end_s), is_final=True)
            if (start_s := self._segmenter.open_segment_start_s) is not None:
                self._open_at(start_s)
            if self._is_open:
                is_final = start_s is None and self._end_byte >= self._close_byte
                yield self._pop_audio(self._end_byte, is_final=is_final)
            del self._pending[:-_LOOKBACK_BYTES]

    def flush_audio(self) -> Iterator[GatedAudio]:
        """Close the gate. More audio may follow."""
        for segment in self._segmenter.flush_audio():
            self._record_segment(segment)
        if self._is_open:
            yield self._pop_audio(self._end_byte, is_final=True)

    def has_speech(self, start_s: float, end_s: float = float("inf")) -> bool:
        """Return whether a recent speech segment overlaps the time span."""
        open_start_s = self._segmenter.open_segment_start_s
        return (open_start_s is not None and open_start_s < end_s) or any(
            start_s < span_end_s and span_start_s < end_s
            for span_start_s, span_end_s in self._speech_spans
        )

    def _record_segment(self, segment: SpeechSegment) -> None:
        self._open_at(segment.start_s)
        self._speech_spans.append((segment.start_s, segment.end_s))
        self._close_byte = _to_byte_offset(segment.end_s) + self._hangover_bytes

    def _open_at(self, start_s: float) -> None:
        if not self._is_open:
            self._pop_audio(_to_byte_offset(start_s), is_final=False)

    def _pop_audio(self, end_byte: int, *, is_final: bool) -> GatedAudio:
        """Remove the pending whole samples before `end_byte`, and leave the gate open or closed."""
        start_byte = self._end_byte - len(self._pending)
        byte_count = max(0, end_byte - end_byte % SAMPLE_BYTES - start_byte)
        pcm = bytes(self._pending[:byte_count])
        del self._pending[:byte_count]
        self._is_open = not is_final
        return GatedAudio(start_byte, pcm, is_final)
