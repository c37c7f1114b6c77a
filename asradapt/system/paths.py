"""Path arguments, path containment and the cache location."""

import os
from collections.abc import Iterable
from pathlib import Path

from asradapt.errors import AsradaptError

StrPath = str | os.PathLike[str]


def to_path_strings(sources: StrPath | Iterable[StrPath]) -> list[str]:
    """Return one path or several as a list, unnormalized so that "./-" differs from "-"."""
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    names = [os.fspath(source) for source in paths]
    if "" in names:  # as from a shell variable that is not set; Path would make it "."
        raise AsradaptError("a path is empty. Name a file, or '.' for the current directory.")
    return names


def to_paths(sources: StrPath | Iterable[StrPath]) -> list[Path]:
    return list(map(Path, to_path_strings(sources)))


def get_cache_directory() -> Path:
    """Return the directory of downloaded and compiled models."""
    if override := os.environ.get("ASRADAPT_CACHE"):
        return Path(override).expanduser()
    import platformdirs

    return Path(platformdirs.user_cache_dir("asradapt"))


def is_within(path: Path, other: Path) -> bool:
    """Return whether `path` is `other` or is inside it, following links and case folding."""
    path, other = path.resolve(), other.resolve()
    if not other.exists():  # on Windows and macOS, these will be one file once it is written
        return not path.exists() and str(path).casefold() == str(other).casefold()
    ancestors = (path, *path.parents) if other.is_dir() else (path,)
    return any(ancestor.exists() and ancestor.samefile(other) for ancestor in ancestors)
