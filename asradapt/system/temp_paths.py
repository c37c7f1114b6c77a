"""Owner-only temporary directories, and ASCII paths for the C libraries.

Vosk, kenlm and PocketSphinx turn a path into UTF-8 and pass it to functions that Windows reads in
its own code page. So they cannot open a non-ASCII path, such as that of a user called José.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def create_temp_directory() -> Iterator[Path]:
    """Yield an empty directory, with an ASCII path if possible."""
    # On Windows the default path contains the user name, and any user may write to PROGRAMDATA.
    parent = None if tempfile.gettempdir().isascii() else os.environ.get("PROGRAMDATA")
    with tempfile.TemporaryDirectory(
        "", "asradapt-", parent, ignore_cleanup_errors=True
    ) as directory:
        yield Path(directory)


def link_or_copy(source: Path, target: Path) -> None:
    """Windows grants symbolic links to few users, and hard links only within a drive."""
    for link in os.symlink, os.link:
        with suppress(OSError):
            link(source, target)
            if target.exists():  # Wine reports success for a symbolic link, and makes none
                return
    shutil.copyfile(source, target)


@contextmanager
def provide_ascii_path(path: Path) -> Iterator[str]:
    """Yield an ASCII path to the file `path`, or to a directory with the same files."""
    path = path.absolute()
    if str(path).isascii():
        yield str(path)
        return
    with create_temp_directory() as directory:
        if path.is_dir():
            for file in filter(Path.is_file, path.iterdir()):
                link_or_copy(file, directory / file.name)
            yield str(directory)
        else:
            link_or_copy(path, directory / "file")
            yield str(directory / "file")
