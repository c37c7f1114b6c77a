"""Selecting one of a file's audio tracks."""

import logging
from contextlib import closing, suppress
from pathlib import Path

from av import AudioStream
from av.stream import Disposition

from asradapt.errors import AsradaptError
from asradapt.sound.container import decode_track, open_container
from asradapt.sound.errors import UndecodableAudioError
from asradapt.sound.pcm import SILENT_DB, compute_peak_db

logger = logging.getLogger(__name__)

_SECONDARY_DISPOSITIONS = Disposition.comment | Disposition.visual_impaired


def select_track(path: Path, name: str, lang: str | None, track: int | None) -> int:
    """Return the index, among the audio tracks, of the one to decode.

    `track` counts from 1 and overrides the rest. Otherwise the best-ranked track that is not
    silent is selected.
    """
    with open_container(path, name) as container:
        streams = container.streams.audio
        labels = [
            f"{number} ({stream.language or 'no language tag'})"
            for number, stream in enumerate(streams, 1)
        ]
        if track is not None:
            if not 1 <= track <= len(streams):
                raise UndecodableAudioError(
                    f"{name}: no audio track {track}. Set --track to one of: {', '.join(labels)}."
                )
            return track - 1
        if len(streams) == 1:
            return 0
        ranking = sorted(range(len(streams)), key=lambda index: _rank_track(streams[index], lang))
    selected = next((index for index in ranking if _has_signal(path, name, index)), ranking[0])
    logger.warning(
        "%s: using audio track %s of %d. Select another with --track.",
        name,
        labels[selected],
        len(labels),
    )
    return selected


def _rank_track(stream: AudioStream, lang: str | None) -> tuple[bool, ...]:
    """Return a sort key: tagged with `lang`, then untagged; main audio; the default track."""
    track_lang, requested_lang = _parse_language(stream.language), _parse_language(lang)
    is_mismatch = requested_lang is not None and track_lang != requested_lang
    return (
        is_mismatch and track_lang is not None,
        bool(stream.disposition & _SECONDARY_DISPOSITIONS),
        is_mismatch,
        not stream.disposition & Disposition.default,
    )


def _parse_language(tag: str | None) -> str | None:
    """Return "fr" for "fre", "fra" and "fr-CA"; None for "und" and invalid tags."""
    from langcodes import Language, LanguageTagError

    try:
        return Language.get(tag or "und").language
    except LanguageTagError:
        return None


def _has_signal(path: Path, name: str, track_index: int) -> bool:
    with suppress(AsradaptError), closing(decode_track(path, name, track_index)) as chunks:
        return any(compute_peak_db(chunk) > SILENT_DB for chunk in chunks)
    return False
