"""Reading audio from a file, a pipe, bytes or an array, as a stream of 16 kHz mono PCM."""

import io
import mimetypes
import os
import shutil
import sys
from collections.abc import Buffer, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np

from asradapt.errors import AsradaptError
from asradapt.sound.arrays import convert_array
from asradapt.sound.errors import TruncatedAudioError, UndecodableAudioError, make_format_error
from asradapt.sound.pcm import BYTES_PER_S, Resampler, rechunk_pcm
from asradapt.system.paths import StrPath
from asradapt.system.temp_paths import create_temp_directory

type AudioSource = StrPath | bytes | bytearray | memoryview | BinaryIO | np.ndarray

STDIN = "-"
RAW_SUFFIXES = frozenset({".pcm", ".raw"})
_CONTAINER_SUFFIXES = """
    .3gp .aac .ac3 .aif .aifc .aiff .amr .ape .au .avi .caf .dss .flac .flv .m2ts .m4a .m4b .m4v
    .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mts .mxf .oga .ogg .ogv .opus .sph .spx .w64 .wav
    .webm .wma .wmv .wv
"""
AUDIO_SUFFIXES = RAW_SUFFIXES | frozenset(_CONTAINER_SUFFIXES.split())
_SIGNATURES = (b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS", b"ID3", b"\x1aE\xdf\xa3")
_HEADER_BYTES = 12


def read_audio(
    path: AudioSource,
    *,
    raw_rate: int | None = None,
    lang: str | None = None,
    track: int | None = None,
    name: str | None = None,
) -> Iterator[bytes]:
    """Yield 16 kHz mono 16-bit PCM, 0.2 s at a time.

    `path` is a file's path, "-" for standard input, a file's content, a binary file object, or an
    array of samples. `raw_rate` is the sample rate of an array, or of mono 16-bit little-endian
    PCM that has no header. Among several audio tracks, `track` (counted from 1) selects one;
    otherwise one in `lang` is preferred. `name` identifies the source in error messages.
    """
    name = name or get_source_name(path)
    try:
        if isinstance(path, np.ndarray):
            yield from rechunk_pcm(convert_array(path, raw_rate, name))
        else:
            yield from _read_encoded(path, name, raw_rate, lang, track)
    except OSError as error:
        cause = error.strerror or "not readable"
        raise AsradaptError(f"{name}: {cause}. Check the path and the disk.") from None


def get_source_name(source: AudioSource) -> str:
    """Return the name of `source` for messages."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if os.fspath(source) == STDIN else os.fspath(source)
    if isinstance(source, np.ndarray):
        return "audio array"
    file_name = getattr(source, "name", None)
    return file_name if isinstance(file_name, str) else "audio data"


def is_audio_file(path: Path) -> bool:
    """Return whether `path` has an audio or video suffix, or else decodes as audio."""
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return True
    is_image = (mimetypes.guess_file_type(path)[0] or "").startswith("image/")
    if is_image or not path.is_file():  # FFmpeg would decode the image; a pipe would block
        return False
    from asradapt.sound.container import decode_track

    try:
        with closing(decode_track(path, str(path), 0)) as chunks:
            return any(chunks)
    except TruncatedAudioError:
        return True
    except UndecodableAudioError, OSError:
        return False


def estimate_duration_s(path: Path) -> float | None:
    """Return the duration in the file's header, for a progress bar; None if there is none."""
    if not path.is_file():  # a pipe can be read only once
        return None
    from asradapt.sound.container import open_container

    try:
        with open_container(path, str(path)) as container:
            return container.duration / 1e6 if container.duration else None
    except AsradaptError:
        return None


def _read_encoded(
    source: StrPath | Buffer | BinaryIO,
    name: str,
    raw_rate: int | None,
    lang: str | None,
    track: int | None,
) -> Iterator[bytes]:
    path = None
    if isinstance(source, str | os.PathLike) and os.fspath(source) != STDIN:
        path = Path(source)
    with path.open("rb") if path else _open_stream(source, name) as file:
        header = file.read(_HEADER_BYTES)
        if not header:
            raise UndecodableAudioError(f"{name}: it is empty. Record or copy it again.")
        suffix = path.suffix.lower() if path else ""
        has_header = header.startswith(_SIGNATURES) or header[4:8] == b"ftyp"
        may_be_raw = not has_header and suffix not in AUDIO_SUFFIXES - RAW_SUFFIXES - {".wav"}
        if may_be_raw and raw_rate is not None:
            yield from rechunk_pcm(_read_raw_pcm(header, file, raw_rate))
            return
        if may_be_raw and suffix in RAW_SUFFIXES:
            raise make_format_error(name)
        from asradapt.sound.container import decode_track
        from asradapt.sound.tracks import select_track

        with (
            nullcontext(path)
            if path and path.is_file()
            else _spool_stream(header, file) as seekable
        ):
            yield from decode_track(seekable, name, select_track(seekable, name, lang, track))


def _open_stream(
    source: StrPath | Buffer | BinaryIO, name: str
) -> AbstractContextManager[BinaryIO]:
    """Wrap a source that is not a named file. The caller's file object is left open."""
    if isinstance(source, str | os.PathLike):
        return nullcontext(sys.stdin.buffer)
    if isinstance(source, Buffer):
        return io.BytesIO(source)
    if isinstance(source, io.TextIOBase) or getattr(source, "closed", False):
        raise UndecodableAudioError(f'{name}: not an open binary file. Open it with mode "rb".')
    return nullcontext(source)


@contextmanager
def _spool_stream(header: bytes, file: BinaryIO) -> Iterator[Path]:
    """Copy a stream to a temporary file, because MP4 and others keep their index at the end."""
    with create_temp_directory() as directory:
        path = directory / "audio"
        with path.open("wb") as copy:
            copy.write(header)
            shutil.copyfileobj(file, copy)
        yield path


def _read_raw_pcm(header: bytes, file: BinaryIO, sample_rate: int) -> Iterator[bytes]:
    resampler = Resampler(sample_rate)
    yield resampler.resample_pcm(header)
    while chunk := file.read(BYTES_PER_S):
        yield resampler.resample_pcm(chunk)
    yield resampler.resample_pcm(b"", last=True)
