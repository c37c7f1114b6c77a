"""Saving live audio as a WAV file that is valid at every moment."""

import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from asradapt.errors import AsradaptError
from asradapt.sound.pcm import SAMPLE_BYTES, SAMPLE_RATE
from asradapt.system.permissions import open_private

MAX_HOURS = 36  # a WAV header counts to 4 GB


@contextmanager
def open_wav_writer(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that appends PCM to a new owner-only file and updates its header."""
    with open_private(path, "xb") as file, wave.open(file, "wb") as wav:
        wav.setnchannels(1)
        wav.setsampwidth(SAMPLE_BYTES)
        wav.setframerate(SAMPLE_RATE)

        def append_pcm(pcm: bytes) -> None:
            if wav.getnframes() > MAX_HOURS * 3600 * SAMPLE_RATE:
                raise AsradaptError(
                    f"{path}: reached the limit of {MAX_HOURS} hours. Start a new file."
                )
            wav.writeframes(pcm)
            file.flush()

        yield append_pcm
