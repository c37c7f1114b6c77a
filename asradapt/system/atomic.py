"""Atomic writes: a killed process or a full disk never leaves a partial file or directory."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from asradapt.system import permissions

STALE_TEMP_FILE_AGE_S = 3600  # a temporary file unmodified for this long has no live writer
_MAX_TEMP_NAME_BYTES = 200  # file systems allow 255
_RENAME_RETRY_DELAYS_S = (0.05, 0.2, 0.5, 1.5) if sys.platform == "win32" else ()


def _get_hidden_sibling(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def is_atomic_write_path(path: Path, directory: Path) -> bool:
    """Return whether `path` is `directory`, or its lock file, staging directory or backup."""
    directory = directory.resolve()
    siblings = (
        _get_hidden_sibling(directory, suffix) for suffix in ("lock", "partial", "previous")
    )
    return path.resolve() in (directory, *siblings)


def _sync_file(path: Path) -> None:
    with path.open("rb+") as file:  # Windows syncs only what is open for writing
        os.fsync(file.fileno())


def _sync_directory(path: Path) -> None:
    """Make the entries of `path` durable. Windows and some network file systems cannot."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _rename_with_retry(source: Path, target: Path) -> None:
    """Retry on Windows, where a rename fails while a virus scanner or indexer has a file open."""
    for delay_s in _RENAME_RETRY_DELAYS_S:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(delay_s)
    source.replace(target)


@contextmanager
def _attribute_errors_to(path: Path) -> Iterator[None]:
    """Name `path` in an OSError that names no file, as on a full disk, or a temporary one."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = str(error.filename2 or error.filename or "")  # a copy names its source first
        if not name or name.endswith(".lock") or ".partial" in name:
            error.strerror, error.filename = error.strerror or str(error), str(path)
        raise


@contextmanager
def write_file_atomically(path: Path, *, is_private: bool = False) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` if the block ends without an error.

    An existing file keeps its permissions. With `is_private`, a new one is owner-only.
    """
    if path.exists() and not path.is_file() and not path.is_dir():  # a pipe or a device
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{os.fsencode(path.name)[:_MAX_TEMP_NAME_BYTES].decode(errors='ignore')}."
    _remove_stale_temp_files(path.parent, prefix)
    temp_path = path.with_name(f"{prefix}{os.urandom(4).hex()}.partial")
    try:
        with _attribute_errors_to(path):
            is_restricted = is_private or path.exists()
            temp_path.touch(permissions.PRIVATE_FILE_MODE if is_restricted else 0o666, False)
            permissions.copy_permissions(path, temp_path)
            yield temp_path
            _sync_file(temp_path)
            _rename_with_retry(temp_path, path)
        _sync_directory(path.parent)
    finally:
        with suppress(OSError):
            temp_path.unlink()


def _remove_stale_temp_files(directory: Path, prefix: str) -> None:
    with suppress(OSError):
        for name in os.listdir(directory):  # noqa: PTH208 (much faster with thousands of files)
            is_temp_file = name.startswith(prefix) and name[len(prefix) + 8 :] == ".partial"
            if (
                is_temp_file
                and time.time() - (directory / name).stat().st_mtime > STALE_TEMP_FILE_AGE_S
            ):
                (directory / name).unlink()


@contextmanager
def _lock_directory(path: Path) -> Iterator[None]:
    """Exclude other writers of `path`, and roll back a swap that was interrupted."""
    from filelock import FileLock

    lock_file, previous = _get_hidden_sibling(path, "lock"), _get_hidden_sibling(path, "previous")
    with FileLock(lock_file):
        try:
            if previous.is_dir() and not path.exists():
                _rename_with_retry(previous, path)
            yield
        finally:
            # A process waiting on the deleted file detects that and locks a new one. Windows
            # cannot delete an open file, so there filelock deletes it on release.
            if sys.platform != "win32":
                lock_file.unlink(missing_ok=True)


def recover_directory(path: Path) -> None:
    """Restore the backup of `path` if its writer was killed between the two renames."""
    path = path.resolve()
    if not path.exists() and _get_hidden_sibling(path, "previous").is_dir():
        with _lock_directory(path):
            pass


@contextmanager
def write_directory_atomically(path: Path, *, is_private: bool = False) -> Iterator[Path]:
    """Yield an empty staging directory that replaces `path` if the block raises no error.

    Writers of one path are serialized, and each deletes what a killed one left. Existing paths
    keep their permissions. With `is_private`, a new directory and its contents are owner-only.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path, previous = (
        _get_hidden_sibling(path, "partial"),
        _get_hidden_sibling(path, "previous"),
    )
    with _attribute_errors_to(path), _lock_directory(path):
        for stale_path in (temp_path, previous):
            shutil.rmtree(stale_path, ignore_errors=True)
        is_restricted = is_private or path.exists()
        temp_path.mkdir(permissions.PRIVATE_DIRECTORY_MODE if is_restricted else 0o777)
        try:
            yield temp_path
            if is_private:
                permissions.restrict_permissions(temp_path)
            permissions.copy_tree_permissions(path, temp_path)
            permissions.copy_permissions(path, temp_path)
            for child in (*temp_path.rglob("*"), temp_path):
                if not child.is_symlink():
                    (_sync_directory if child.is_dir() else _sync_file)(child)
            _swap_directories(temp_path, path, previous)
        finally:
            shutil.rmtree(temp_path, ignore_errors=True)


def _swap_directories(temp_path: Path, path: Path, previous: Path) -> None:
    """Rename `temp_path` to `path`, and the old directory to `temp_path` for deletion."""
    try:
        if path.exists():
            _rename_with_retry(path, previous)
        _rename_with_retry(temp_path, path)
    except BaseException:
        if previous.exists() and not path.exists():
            _rename_with_retry(previous, path)
        raise
    _sync_directory(path.parent)
    with suppress(OSError):  # a partly deleted directory must never be restored as a backup
        previous.rename(temp_path)
