"""The language that a command works in."""

from asradapt.errors import AsradaptError
from asradapt.profile.store import Profile
from asradapt.text.languages.rules import parse_language_code


def select_language(lang: str | None, profile: Profile | None) -> str:
    """Return the code of `lang`, else the profile's, else English. The first two must agree."""
    code = parse_language_code(lang or (profile.lang if profile else "en"))
    if profile and code != profile.lang:
        raise AsradaptError(
            f"{profile.path}: the profile's language is {profile.lang}, but --lang is {code}. "
            f"Omit --lang, or train a profile in {code}."
        )
    return code
