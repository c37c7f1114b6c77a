"""Owner-only files and directories, for everything that holds the user's text or audio.

Only new paths are restricted: the permissions of an existing path are the user's choice.
"""

import os
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

PRIVATE_FILE_MODE = 0o600
PRIVATE_DIRECTORY_MODE = 0o700


def create_private_directory(path: Path) -> None:
    """Create `path` and its missing parents with mode 0700."""
    if path.parent != path and not path.parent.exists():
        create_private_directory(path.parent)
    path.mkdir(PRIVATE_DIRECTORY_MODE, exist_ok=True)


def open_private(path: Path, mode: str, **options: Any) -> IO[Any]:
    """Call `open`, creating a missing file with mode 0600 and its missing parents with 0700."""
    create_private_directory(path.parent)
    return open(path, mode, opener=partial(os.open, mode=PRIVATE_FILE_MODE), **options)


def copy_permissions(source: Path, target: Path) -> None:
    """Give `target` the group and mode of `source`, if that exists. The owner can always write."""
    with suppress(OSError):  # also raised by file systems that have no permissions
        status = source.stat()
        mode = stat.S_IMODE(status.st_mode) | PRIVATE_FILE_MODE
        if status.st_gid != target.stat().st_gid:
            try:
                os.chown(target, -1, status.st_gid)
            except PermissionError:  # the group bits would apply to a different group
                mode &= ~stat.S_IRWXG
        target.chmod(mode)


def restrict_permissions(directory: Path) -> None:
    """Make the contents of `directory` owner-only, except links, whose targets lie elsewhere."""
    for path in directory.rglob("*"):
        status = path.lstat()
        is_directory = stat.S_ISDIR(status.st_mode)
        is_link = stat.S_ISLNK(status.st_mode) or (not is_directory and status.st_nlink > 1)
        if status.st_mode & 0o077 and not is_link:
            with suppress(OSError):
                path.chmod(PRIVATE_DIRECTORY_MODE if is_directory else PRIVATE_FILE_MODE)


def copy_tree_permissions(source: Path, target: Path) -> None:
    """Give each path in `target` the permissions of the same path in `source`.

    A path that `source` lacks follows the most restrictive path of its type there.
    """
    strictest_first = sorted(
        filter(Path.exists, source.rglob("*")), key=lambda path: path.stat().st_mode & 0o077
    )
    templates = {path.is_dir(): path for path in reversed(strictest_first)}
    for path in target.rglob("*"):
        counterpart = source / path.relative_to(target)
        template = counterpart if counterpart.exists() else templates.get(path.is_dir())
        if template and not path.is_symlink():
            copy_permissions(template, path)
