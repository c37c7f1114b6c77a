"""Fetching the catalog of Vosk models, and downloading one atomically."""

import errno
import hashlib
import http.client
import json
import logging
import os
import re
import shutil
import ssl
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO

from asradapt.errors import AsradaptError
from asradapt.system.atomic import write_directory_atomically
from asradapt.system.permissions import create_private_directory
from asradapt.system.progress import show_progress_bar

log = logging.getLogger(__name__)

MODEL_SITE = "https://alphacephei.com/vosk/models"
TIMEOUT_S = 15
MAX_CATALOG_BYTES = 5_000_000
MAX_EXPANSION = 20  # real models unpack to about twice their archive
MAX_ARCHIVE_FILES = 10_000  # real models have a few dozen
# An offset out of range, or conflicting names. These mean a corrupt archive, not a disk error.
_ARCHIVE_ERRNOS = (None, errno.EINVAL, errno.EEXIST, errno.ENOTDIR, errno.EISDIR)
_SAFE_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,99}", re.ASCII)


@dataclass(frozen=True)
class CatalogEntry:
    """A downloadable model."""

    name: str
    site_lang: str  # the catalog's code, such as "en-us" or "cn"
    model_type: str  # "small", "big" or "big-lgraph"
    size_bytes: int
    md5: str
    is_obsolete: bool


def get_site_url() -> str:
    return (os.environ.get("ASRADAPT_MODEL_URL") or MODEL_SITE).rstrip("/")


def is_model(directory: Path) -> bool:
    """Return whether `directory` has an acoustic model, in the current or the flat layout."""
    return (directory / "am" / "final.mdl").is_file() or (directory / "final.mdl").is_file()


def fetch_catalog() -> list[CatalogEntry]:
    """Return the site's speech recognition models, including obsolete ones."""
    url = f"{get_site_url()}/model-list.json"
    try:
        entries = [
            CatalogEntry(
                name=record["name"],
                site_lang=str(record["lang"]),
                model_type=record["type"],
                size_bytes=int(record["size"]),
                md5=record["md5"],
                is_obsolete=str(record.get("obsolete")).lower() == "true",
            )
            for record in json.loads(b"".join(_fetch_blocks(url, MAX_CATALOG_BYTES)))
            if record["type"].startswith(("small", "big"))
        ]
        return [entry for entry in entries if _SAFE_NAME.fullmatch(entry.name)]
    except ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError:
        raise AsradaptError(
            f"{url}: not a list of models. Check your connection and ASRADAPT_MODEL_URL."
        ) from None


def download_model(entry: CatalogEntry, parent: Path) -> Path:
    """Download `entry` to a directory of its name in `parent`, and return that directory."""
    url, target = f"{get_site_url()}/{entry.name}.zip", parent / entry.name
    log.info("Downloading %s (%.0f MB) to %s", entry.name, entry.size_bytes / 1e6, parent)
    try:
        create_private_directory(parent)
        # The archive is an unlinked file, so a killed process leaves none behind.
        with (
            write_directory_atomically(target) as staging_directory,
            tempfile.TemporaryFile(dir=parent) as archive,
        ):
            if is_model(target):
                raise _AlreadyDownloaded
            _download_archive(url, entry, archive)
            _extract_archive(url, archive, staging_directory, entry.size_bytes * MAX_EXPANSION)
    except _AlreadyDownloaded:
        pass
    except OSError as error:
        raise AsradaptError(
            f"{target}: {error.strerror or error}. "
            "Free some disk space, or set ASRADAPT_CACHE to another directory."
        ) from None
    return target


class _AlreadyDownloaded(Exception):
    """Another process finished the same download while this one waited for the lock."""


def _fetch_blocks(url: str, max_bytes: int) -> Iterator[bytes]:
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=TIMEOUT_S, context=_create_ssl_context()) as response:
            while block := response.read(1 << 16):
                max_bytes -= len(block)
                if max_bytes < 0:
                    raise AsradaptError(f"{url}: larger than expected. Try another mirror.")
                yield block
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise AsradaptError(
            f"{url}: {getattr(error, 'reason', error)}. "
            "Check your connection, or set ASRADAPT_MODEL_URL to a mirror."
        ) from None


@cache
def _create_ssl_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    # On macOS, python.org's Python has no certificates until a script of theirs is run.
    if sys.platform == "darwin" and not context.get_ca_certs():
        import certifi

        context.load_verify_locations(certifi.where())
    return context


def _download_archive(url: str, entry: CatalogEntry, archive: IO[bytes]) -> None:
    digest = hashlib.md5(usedforsecurity=False)  # the only checksum that the site publishes
    with show_progress_bar(entry.name, entry.size_bytes) as advance:
        for block in _fetch_blocks(url, entry.size_bytes):
            archive.write(block)
            digest.update(block)
            advance(len(block))
    if digest.hexdigest() != entry.md5:
        raise AsradaptError(f"{url}: the download is incomplete or corrupt. Try again.")


def _extract_archive(url: str, file: IO[bytes], directory: Path, max_bytes: int) -> None:
    """Extract regular files into `directory` only, without the archive's top directory."""

    def create_error(cause: str) -> AsradaptError:
        return AsradaptError(f"{url}: {cause}. Try another model or mirror.")

    try:
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if len(members) > MAX_ARCHIVE_FILES or sum(m.file_size for m in members) > max_bytes:
                raise create_error("it exceeds the limit on unpacked size or file count")
            for member in members:
                path = PurePosixPath(member.filename)
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise create_error("its compression method is unsupported")
                if path.is_absolute() or ".." in path.parts or set(member.filename) & set("\\:"):
                    raise create_error(f"{member.filename!r} points outside the model's directory")
                if len(path.parts) > 1 and path.parts[0] != "__MACOSX":
                    target = directory.joinpath(*path.parts[1:])
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(member) as source, target.open("wb") as destination:
                        shutil.copyfileobj(source, destination)
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError:
        raise create_error("not a readable zip archive") from None
    except OSError as error:
        if error.errno not in _ARCHIVE_ERRNOS:
            raise
        raise create_error("not a readable zip archive") from None
    if not is_model(directory):
        raise create_error("the archive holds no Vosk model")
