"""Listing the files below a directory."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from asradapt.errors import AsradaptError


def is_hidden(path: Path) -> bool:
    return path.name.startswith(".")


def _raise_walk_error(directory: Path, reason: str) -> None:
    raise AsradaptError(f"{directory}: {reason}")


def walk_files(
    directory: Path,
    *,
    is_excluded: Callable[[Path], bool] = is_hidden,
    on_error: Callable[[Path, str], None] = _raise_walk_error,
    on_loop: Callable[[Path], None] = lambda link: None,
) -> Iterator[Path]:
    """Yield every entry that is not a directory, depth first and sorted by name.

    Symbolic links are followed. `on_loop` receives each link to one of its own ancestors, and
    `on_error` each directory that cannot be listed, with the reason.
    """
    stack: list[tuple[Path, frozenset[Path]]] = [(directory, frozenset())]
    while stack:
        path, ancestors = stack.pop()
        if ancestors and is_excluded(path):
            continue
        if ancestors and not path.is_dir():
            yield path
        elif (real_path := Path(os.path.realpath(path))) in ancestors:
            on_loop(path)
        else:
            try:
                # macOS decomposes accents in file names, which would change the order.
                entries = sorted(path.iterdir(), key=lambda e: unicodedata.normalize("NFC", e.name))
            except OSError as error:
                on_error(path, f"{error.strerror}; check its permissions")
            else:
                ancestors |= {real_path}
                stack += ((entry, ancestors) for entry in reversed(entries))
