"""The cache of what is compiled from models and profiles.

An entry is an owner-only directory, named by a hash of its inputs. It is created atomically, and
is rebuilt if it no longer matches its manifest. Builders hold a lock; readers never wait.
"""

import hashlib
import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from asradapt.errors import CORRUPT_FILE_ERRORS, AsradaptError
from asradapt.system.atomic import write_directory_atomically, write_file_atomically
from asradapt.system.paths import get_cache_directory
from asradapt.system.permissions import (
    PRIVATE_FILE_MODE,
    create_private_directory,
    restrict_permissions,
)

CACHE_VERSION = 4  # increment it whenever the same inputs would build a different entry
MAX_BYTES = 4_000_000_000  # the largest Whisper model takes under half of it
EVICTION_GRACE_PERIOD_S = 120  # another process may be about to open an entry used this recently
# Larger files are checksummed only if their timestamps have changed, to keep start-up fast.
MAX_ALWAYS_CHECKSUMMED_BYTES = 4_000_000
ENTRY_MANIFEST = "entry.json"
EVICTABLE_DIRECTORY = "compiled"
PINNED_DIRECTORY = "converted"


class _FileRecord(msgspec.Struct):
    crc32: int
    signature: tuple[int, int, int]  # size, mtime and ctime when `crc32` was last verified


def fingerprint_files(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Return a value that changes when any of `files` does, without reading them."""
    return [(str(file), *_get_signature(file)[:2]) for file in files]


def compute_crc32(path: Path) -> int:
    crc32 = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc32 = zlib.crc32(block, crc32)
    return crc32


def get_or_build_entry(
    kind: str,
    inputs: object,
    build: Callable[[Path], None],
    *,
    profile_key: str | None = None,
    is_pinned: bool = False,
) -> Path:
    """Return the directory that `build` fills for `inputs`, which are compared by their `repr`.

    An entry derived from a profile must give `profile_key`, so that `delete_profile_entries`
    finds it. A pinned entry is one whose source is not kept: it is never evicted, does not depend
    on CACHE_VERSION, and replaces the other pinned entries of its `kind`.
    """
    entry = _get_entry_path(kind, inputs, profile_key, is_pinned)
    if _validate_entry(entry):
        return entry
    with _lock_root(entry.parent):
        if not _validate_entry(entry):
            _delete_path(entry)
            with write_directory_atomically(entry, is_private=True) as staging_directory:
                build(staging_directory)
                restrict_permissions(staging_directory)  # first, because it changes the ctimes
                records = {
                    name: _FileRecord(compute_crc32(file), _get_signature(file))
                    for name, file in _list_entry_files(staging_directory).items()
                }
                (staging_directory / ENTRY_MANIFEST).write_bytes(msgspec.json.encode(records))
            if is_pinned:
                _delete_superseded_entries(entry)
            else:
                _evict_entries(entry.parent, keep=entry)
            _delete_legacy_entries()
    return entry


def has_entry(
    kind: str, inputs: object, *, profile_key: str | None = None, is_pinned: bool = False
) -> bool:
    """Return whether `get_or_build_entry` would return without building."""
    return _validate_entry(_get_entry_path(kind, inputs, profile_key, is_pinned))


def delete_profile_entries(profile_keys: Iterable[str]) -> None:
    """Delete every entry, complete or partial, that was built for one of `profile_keys`."""
    root = get_cache_directory().resolve() / EVICTABLE_DIRECTORY
    tags = tuple(map(_get_profile_tag, profile_keys))
    remaining = _delete_legacy_entries()
    if root.is_dir():
        with _lock_root(root):
            paths = [path for path in root.iterdir() if any(tag in path.name for tag in tags)]
            remaining += [path for path in paths if not _delete_path(path)]
    if remaining:
        raise AsradaptError(
            f"{remaining[0]}: this cache entry may hold the removed text and could not be "
            "deleted. Close the programs that use it, and delete it."
        )


def _compute_digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]


def _get_profile_tag(profile_key: str) -> str:
    return f"-profile-{_compute_digest(profile_key)}"


def _get_entry_path(kind: str, inputs: object, profile_key: str | None, is_pinned: bool) -> Path:
    root = PINNED_DIRECTORY if is_pinned else EVICTABLE_DIRECTORY
    tag = "" if profile_key is None else _get_profile_tag(profile_key)
    digest = _compute_digest(inputs if is_pinned else (CACHE_VERSION, inputs))
    return get_cache_directory().resolve() / root / f"{kind}{tag}-{digest}"


def _get_signature(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _list_entry_files(entry: Path) -> dict[str, Path]:
    """Return the files by relative path, except the manifest and hidden files like .DS_Store."""
    files = filter(Path.is_file, entry.rglob("[!.]*"))
    paths = {file.relative_to(entry).as_posix(): file for file in files}
    paths.pop(ENTRY_MANIFEST, None)
    return paths


def _validate_entry(entry: Path) -> bool:
    """Return whether `entry` matches its manifest, and mark it as recently used."""
    with suppress(OSError):  # a read-only cache is still usable
        os.utime(entry)
    try:
        manifest = (entry / ENTRY_MANIFEST).read_bytes()
        records = msgspec.json.decode(manifest, type=dict[str, _FileRecord])
        files = _list_entry_files(entry)
        if files.keys() != records.keys():
            return False
        is_manifest_stale = False
        for name, record in records.items():
            signature = _get_signature(files[name])
            is_large = signature[0] > MAX_ALWAYS_CHECKSUMMED_BYTES
            if is_large and signature == record.signature:
                continue
            if signature[0] != record.signature[0] or compute_crc32(files[name]) != record.crc32:
                return False
            record.signature = signature
            is_manifest_stale |= is_large
    except (OSError, msgspec.DecodeError, *CORRUPT_FILE_ERRORS):
        return False
    if is_manifest_stale:  # the cache was copied or restored
        with suppress(OSError), write_file_atomically(entry / ENTRY_MANIFEST) as temp_path:
            temp_path.write_bytes(msgspec.json.encode(records))
    return True


@contextmanager
def _lock_root(root: Path) -> Iterator[None]:
    """Exclude other writers of `root`. The lock is re-entrant, because builds nest."""
    from filelock import FileLock

    lock_file = root.with_suffix(".lock")
    if root.is_file():
        _delete_path(root)
    if lock_file.is_dir():
        _delete_path(lock_file)
    create_private_directory(root)
    lock = FileLock(lock_file, mode=PRIVATE_FILE_MODE, is_singleton=True)
    with lock:
        if lock.lock_counter == 1:  # no build is running, so killed ones left the hidden paths
            for path in root.glob(".*"):
                _delete_path(path)
        yield


def _delete_path(path: Path) -> bool:
    """Delete a file, link or directory, and return whether it is gone."""
    with suppress(OSError):
        if path.is_dir(follow_symlinks=False):
            # Windows does not rename a directory with open files, so an entry in use stays valid.
            shutil.rmtree(path.rename(path.with_name(f".{os.urandom(4).hex()}{path.name}")))
        else:
            path.unlink(missing_ok=True)
        return True
    return False


def _delete_superseded_entries(entry: Path) -> None:
    kind = entry.name.rpartition("-")[0]
    for path in entry.parent.iterdir():
        if path != entry and path.name.rpartition("-")[0] == kind:
            _delete_path(path)


def _delete_legacy_entries() -> list[Path]:
    """Delete release 0.3's entries, which are world-readable. Return those that remain."""
    root = get_cache_directory() / "graphs"
    entries = [path for path in root.glob("*-*") if (path / "seal.json").is_file()]
    remaining = [path for path in [*entries, *root.glob(".*-*.partial")] if not _delete_path(path)]
    with suppress(OSError):
        root.rmdir()
        root.with_suffix(".lock").unlink()
    return remaining


def _evict_entries(root: Path, keep: Path) -> None:
    """Delete the least recently used entries until the rest fit in MAX_BYTES."""
    entries = [(path.stat().st_mtime, path) for path in root.glob("[!.]*") if path.is_dir()]
    total_bytes = 0
    for last_used_s, entry in sorted(entries, reverse=True):
        total_bytes += sum(file.stat().st_size for file in _list_entry_files(entry).values())
        is_idle = time.time() - last_used_s > EVICTION_GRACE_PERIOD_S
        if total_bytes > MAX_BYTES and entry != keep and is_idle:
            _delete_path(entry)
