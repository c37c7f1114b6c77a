"""Resumable downloads from the Hugging Face hub.

The hub client's own `hf_hub_download` discards a partial file when the process is interrupted,
which is costly for a model of several GB. Here the next run continues from the same offset.
"""

import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from filelock import FileLock
from huggingface_hub import constants, hf_hub_url, model_info
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers

from asradapt.system.progress import show_progress_bar

log = logging.getLogger(__name__)

_REPORTED_BYTES = 10_000_000  # smaller downloads are not logged


class HubRepository:
    """The current revision of a model repository. Construction makes one request, not retried."""

    def __init__(self, repo_id: str) -> None:
        info = model_info(repo_id, files_metadata=True, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        self._repo_id, self._revision = repo_id, info.sha
        self._files = {file.rfilename: file for file in info.siblings or []}

    def __contains__(self, file_name: str) -> bool:
        return file_name in self._files

    def download_files(self, file_names: Sequence[str], directory: Path) -> None:
        """Download the files that `directory` lacks. Each appears only when it is complete."""
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / ".download.lock"):
            missing = [name for name in file_names if not (directory / name).is_file()]
            byte_count = sum(self._files[name].size or 0 for name in missing)
            if byte_count >= _REPORTED_BYTES:
                log.info("Downloading %s (%.0f MB).", self._repo_id, byte_count / 1e6)
            with show_progress_bar("Downloading", byte_count) as advance:
                for name in missing:
                    self._download_file(name, directory / name, advance)

    def _download_file(self, name: str, path: Path, advance: Callable[[float], None]) -> None:
        metadata = self._files[name]
        partial_path = path.with_name(f"{path.name}.{self._revision}.partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        for stale_path in set(path.parent.glob(f"{path.name}.*.partial")) - {partial_path}:
            stale_path.unlink()
        with partial_path.open("a+b") as file:
            if metadata.size is None or file.tell() > metadata.size:
                file.truncate(file.seek(0))
            advance(file.tell())
            http_get(
                hf_hub_url(self._repo_id, name, revision=self._revision),
                file,
                resume_size=file.tell(),
                headers=build_hf_headers(),
                expected_size=metadata.size,
                tqdm_class=cast(Any, lambda **_: nullcontext(SimpleNamespace(update=advance))),
            )
            file.seek(0)
            is_corrupt = (
                metadata.lfs
                and hashlib.file_digest(file, "sha256").hexdigest() != metadata.lfs.sha256
            )
        if is_corrupt:
            partial_path.unlink()
            raise OSError(f"{name} has the wrong SHA-256 checksum")
        partial_path.replace(path)
