"""`teach`: adding one entry to a profile's word list."""

import tempfile
from pathlib import Path

from asradapt.errors import AsradaptError
from asradapt.profile.store import Profile, to_profile
from asradapt.profile.training import train
from asradapt.system.paths import StrPath
from asradapt.text.readers.files import UnreadableFileError


def teach(word: str, profile: Profile | StrPath, *, sounds_like: str | None = None) -> Profile:
    """Add `word`, a word or phrase as it is written, and return the updated profile.

    `sounds_like` is ordinary words with the same pronunciation, such as a misrecognition of it.
    """
    profile = to_profile(profile)
    cells = [" ".join(cell.split()) for cell in (word, sounds_like or "")]
    if not cells[0] or any("|" in cell or " #" in f" {cell}" for cell in cells):
        raise AsradaptError(f"{word!r}: give a word or phrase without '|' or a leading '#'.")
    with tempfile.TemporaryDirectory() as directory:
        word_list_path = Path(directory, "words.txt")
        word_list_path.write_text(" | ".join(cells), "utf-8")
        try:
            return train([], profile.path, words=word_list_path, update=True).profile
        except UnreadableFileError as error:
            raise AsradaptError(f"{word!r}: {error.reason.removeprefix('line 1: ')}.") from None
