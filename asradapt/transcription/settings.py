"""The settings of a batch, and their digest in the resume log."""

import hashlib
import os
from dataclasses import dataclass

from asradapt.engines.options import RecognizerOptions
from asradapt.output.writers import SUBTITLE_FORMATS
from asradapt.profile.store import Profile


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What determines a transcript, besides the recording and the recognizer."""

    spoken: bool = False
    verbatim: bool = False
    chapters: bool = False
    rate: int | None = None
    track: int | None = None
    formats: tuple[str, ...] = ()

    @property
    def needs_times(self) -> bool:
        return self.chapters or not SUBTITLE_FORMATS.isdisjoint(self.formats)

    @property
    def needs_audio(self) -> bool:
        return "html" in self.formats


def compute_settings_digest(
    profile: Profile | None, settings: Settings, options: RecognizerOptions
) -> str:
    """Hash everything that determines a transcript, except the recording.

    Resume logs store this digest, so the hashed text is a storage format: a new setting may appear
    in it only when it is set. `options` are as the user gave them, so a new default engine does
    not invalidate finished transcripts.
    """
    values = vars(options) | {
        "model": options.model or os.environ.get("ASRADAPT_MODEL"),
        "verbatim": settings.verbatim and not settings.spoken,
        "track": settings.track,
    }
    explicit_options = sorted((name, str(value)) for name, value in values.items() if value)
    profile_state = profile and (profile.key, profile.manifest.weights)
    text = (
        f"({profile_state!r}, Settings(spoken={settings.spoken!r}, chapters={settings.chapters!r}, "
        f"rate={settings.rate!r}, needs_times={settings.needs_times!r}), {explicit_options!r})"
    )
    return hashlib.sha256(text.encode()).hexdigest()[:16]
