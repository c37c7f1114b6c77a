"""Errors in reading audio input."""

from asradapt.errors import AsradaptError


class UndecodableAudioError(AsradaptError):
    """The input is empty, is not audio in a known format, or lacks the requested track."""


class TruncatedAudioError(AsradaptError):
    """Part of the audio is missing or corrupt. Raised after all decodable audio was yielded."""


def make_format_error(name: str) -> UndecodableAudioError:
    return UndecodableAudioError(
        f"{name}: not audio in a known format, or corrupt. "
        "For 16-bit PCM with no header, give its sample rate with --rate."
    )
