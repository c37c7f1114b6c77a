"""The audio format that engines take: 16 kHz mono 16-bit PCM."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr
from numpy.typing import NDArray

from asradapt.errors import AsradaptError

SAMPLE_RATE = 16000
SAMPLE_BYTES = 2
BYTES_PER_S = SAMPLE_RATE * SAMPLE_BYTES
CHUNK_BYTES = (
    BYTES_PER_S // 5
)  # Vosk decodes 0.2 s at a time, and checks for an endpoint after each
MIN_RATE, MAX_RATE = 4000, 384000
_ANTIPHASE_CORRELATION = -0.5  # of the loudest channel; spaced microphones stay well above this
SILENT_DB = -60.0  # speech peaks far above this, however low the gain is set


def pcm_to_samples(pcm: bytes) -> NDArray[np.int16]:
    return np.frombuffer(pcm, dtype="<i2")


def compute_peak_db(pcm: bytes) -> float:
    """Return the peak level, from 0 (full scale) down to -90 (digital silence)."""
    samples = pcm_to_samples(pcm)
    peak = max(int(samples.max(initial=1)), -int(samples.min(initial=0)))
    return float(20 * np.log10(peak / 32768))


def rechunk_pcm(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield chunks of CHUNK_BYTES, so that results do not depend on a file's packet size."""
    pending = b""
    for chunk in chunks:
        pending += chunk
        aligned_size = len(pending) - len(pending) % CHUNK_BYTES
        for start in range(0, aligned_size, CHUNK_BYTES):
            yield pending[start : start + CHUNK_BYTES]
        pending = pending[aligned_size:]
    if pending:
        yield pending


class Mixer:
    """Mixes a stream of 16-bit PCM to one channel. The voice may be on any of them."""

    def __init__(self, channels: int) -> None:
        self._channels = channels
        self._products = np.zeros((channels, channels))  # of each pair of channels, so far

    def mix_to_mono(self, pcm: bytes) -> bytes:
        if self._channels == 1:
            return pcm
        samples = pcm_to_samples(pcm).reshape(-1, self._channels).astype(np.float32)
        self._products += samples.T @ samples
        # A balanced microphone in a stereo socket gives opposite signals, whose mean is silence.
        energies = self._products.diagonal()
        loudest = energies.argmax()
        is_antiphase = self._products[loudest] < _ANTIPHASE_CORRELATION * energies[loudest]
        gains = np.where(is_antiphase, -1, 1).astype(np.float32) / self._channels
        return bytes((samples @ gains).round().clip(-32768, 32767).astype("<i2"))


class Resampler:
    """Converts a stream of mono 16-bit PCM to 16 kHz. Chunks may end in the middle of a sample."""

    def __init__(self, rate: float) -> None:
        if not MIN_RATE <= rate <= MAX_RATE:
            raise AsradaptError(
                f"the sample rate is out of range. Give one from {MIN_RATE} to {MAX_RATE} Hz."
            )
        # Floats, because soxr dithers integers, and then no two runs give the same samples.
        self._soxr = None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, 1)
        self._half_sample = b""

    def resample_pcm(self, pcm: bytes, *, last: bool = False) -> bytes:
        pcm = self._half_sample + pcm
        aligned_size = len(pcm) - len(pcm) % SAMPLE_BYTES
        pcm, self._half_sample = pcm[:aligned_size], pcm[aligned_size:]
        if self._soxr is None:
            return pcm
        converted = self._soxr.resample_chunk(pcm_to_samples(pcm).astype(np.float32), last=last)
        if last:
            self._soxr.clear()
        return bytes(converted.round().clip(-32768, 32767).astype("<i2"))
