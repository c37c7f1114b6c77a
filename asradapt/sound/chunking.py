"""Splitting a long recording at silences, so that its segments can be decoded in parallel."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_RATE, pcm_to_samples

# A decoder adapts to the speaker, and each segment resets that state: long segments are
# more accurate, and short ones balance the load better.
MIN_SEGMENT_S, MAX_SEGMENT_S = 45, 75
_FRAME_SAMPLES = SAMPLE_RATE // 100
_SILENCE_FRAME_COUNT = 50  # longer than the closure of any consonant


@dataclass(frozen=True)
class AudioSegment:
    start_s: float
    pcm: bytes

    @property
    def duration_s(self) -> float:
        return len(self.pcm) / BYTES_PER_S


def split_at_silences(chunks: Iterable[bytes]) -> Iterator[AudioSegment]:
    """Yield all the audio as segments. A read error is raised after the audio that preceded it."""
    pending, offset_bytes = bytearray(), 0
    try:
        for chunk in chunks:
            pending += chunk
            while len(pending) >= MAX_SEGMENT_S * BYTES_PER_S:
                min_offset = MIN_SEGMENT_S * BYTES_PER_S
                split_offset = min_offset + find_min_energy_offset(
                    bytes(pending[min_offset : MAX_SEGMENT_S * BYTES_PER_S])
                )
                yield AudioSegment(offset_bytes / BYTES_PER_S, bytes(pending[:split_offset]))
                del pending[:split_offset]
                offset_bytes += split_offset
    except Exception:
        if pending:
            yield AudioSegment(offset_bytes / BYTES_PER_S, bytes(pending))
        raise
    if pending:
        yield AudioSegment(offset_bytes / BYTES_PER_S, bytes(pending))


def find_min_energy_offset(pcm: bytes) -> int:
    """Return the byte offset of the center of the lowest-energy 0.5 s."""
    frames = pcm_to_samples(pcm).astype(np.float32).reshape(-1, _FRAME_SAMPLES)
    energy = np.convolve(frames.std(axis=1), np.ones(_SILENCE_FRAME_COUNT), "valid")
    return (int(energy.argmin()) + _SILENCE_FRAME_COUNT // 2) * len(pcm) // len(frames)
