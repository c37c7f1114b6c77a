"""Converting a JSON transcript to other formats, with no recognizer."""

import io
import logging
import os
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from asradapt.errors import AsradaptError
from asradapt.output.json_transcript import read_json_transcript
from asradapt.output.transcript import Transcript
from asradapt.profile.store import Profile
from asradapt.sound.files import read_audio
from asradapt.sound.mp3_encoder import tee_to_mp3
from asradapt.sound.pcm import BYTES_PER_S
from asradapt.text.languages.rules import parse_language_code
from asradapt.transcription.pipeline import TranscriptionResult, apply_timed_settings
from asradapt.transcription.settings import Settings

logger = logging.getLogger(__name__)

DURATION_TOLERANCE_S = 0.5


def convert_transcript(
    path: str, settings: Settings, profile: Profile | None, default_lang: str
) -> TranscriptionResult:
    """Read the transcript at `path`. `profile` is used only to find chapters."""
    if settings.spoken or settings.verbatim:
        logger.warning("%s: --spoken and --verbatim do not change a JSON transcript.", path)
    try:
        transcript = read_json_transcript(path, default_lang)
        try:
            transcript = replace(transcript, lang=parse_language_code(transcript.lang))
        except AsradaptError as error:
            raise AsradaptError(f"{path}: {error}") from None
        transcript = apply_timed_settings(transcript, path, settings, profile)
    except AsradaptError as error:
        return TranscriptionResult(None, str(error))
    if settings.needs_audio:
        transcript = replace(transcript, mp3=_encode_recording(transcript, Path(path), settings))
    return TranscriptionResult(transcript)


def _encode_recording(transcript: Transcript, json_path: Path, settings: Settings) -> bytes:
    """Look for a recording of the transcript's duration, at its source path or beside the JSON."""
    file_name = PureWindowsPath(transcript.source).name  # splits at either separator
    for path in (Path(transcript.source).absolute(), json_path.absolute().parent / file_name):
        if not os.path.isfile(path):  # noqa: PTH113 (Path raises on a name that is too long)
            continue
        mp3 = io.BytesIO()
        chunks = read_audio(
            path, raw_rate=settings.rate, lang=transcript.lang, track=settings.track
        )
        try:
            duration_s = sum(map(len, tee_to_mp3(chunks, mp3))) / BYTES_PER_S
        except AsradaptError:
            continue
        if abs(duration_s - transcript.duration_s) <= DURATION_TOLERANCE_S:
            return mp3.getvalue()
    logger.warning(
        "%s: no recording of %.0f s at %s, so the page will ask for it.",
        json_path,
        transcript.duration_s,
        transcript.source,
    )
    return b""
