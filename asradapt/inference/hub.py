"""Resolving a model name to a directory, and reading and converting the files in it."""

import json
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asradapt.errors import AsradaptError, ModelUnavailableError
from asradapt.system.cache import fingerprint_files, get_or_build_entry

if TYPE_CHECKING:
    from tokenizers import Tokenizer

log = logging.getLogger(__name__)

# Other weight formats are pickles, which can run code. A shard index may replace this file.
WEIGHTS_FILE = "model.safetensors"
TRANSFORMERS_FILES = ("config.json", "tokenizer.json", WEIGHTS_FILE)
_SHARD_INDEX_FILE = "model.safetensors.index.json"
_REPO_ID_PATTERN = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


def summarize_error(error: BaseException) -> str:
    """Return the first line of the error's message, without a final period."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def resolve_model_directory(
    name: str,
    file_names: Sequence[str] = TRANSFORMERS_FILES,
    download_directory: Path | None = None,
) -> Path:
    """Return a directory that has all of `file_names`, for a local path or a hub repository id.

    The network is used only if neither `download_directory` nor the hub client's cache has the
    files. The default `download_directory` is under HF_HOME. A failed download raises
    ModelUnavailableError, and the next call resumes it.
    """
    directory = Path(name).expanduser()
    if not directory.exists():
        if not _REPO_ID_PATTERN.fullmatch(name):
            raise AsradaptError(f"{name}: no such directory. Check the path, or give a hub name.")
        directory = _resolve_repository(name, file_names, download_directory)
    if missing := _find_missing_files(directory, file_names):
        raise AsradaptError(
            f"{name}: the model lacks {', '.join(missing)}. "
            "Give a hub name, or a directory saved by a current Hugging Face Transformers."
        )
    return directory


def _resolve_repository(repo_id: str, file_names: Sequence[str], directory: Path | None) -> Path:
    from huggingface_hub import constants, try_to_load_from_cache

    from asradapt.inference.download import HubRepository

    if directory is None:
        directory = Path(constants.HF_ASSETS_CACHE, "asradapt", repo_id.replace("/", "--"))
    if not _find_missing_files(directory, file_names):
        return directory
    try:
        if isinstance(path := try_to_load_from_cache(repo_id, file_names[0]), str):
            snapshot_directory = Path(path.removesuffix(str(Path(file_names[0]))))
            if not _find_missing_files(snapshot_directory, file_names):
                return snapshot_directory
        repository = HubRepository(repo_id)
        if WEIGHTS_FILE not in repository and _SHARD_INDEX_FILE in repository:
            repository.download_files([_SHARD_INDEX_FILE], directory)
        missing = _find_missing_files(directory, file_names)
        if absent := [name for name in missing if name not in repository]:
            raise FileNotFoundError(f"the repository has no {', '.join(absent)}")
        repository.download_files(missing, directory)
    except Exception as error:  # the HTTP client's exceptions have no common base class
        raise ModelUnavailableError(
            f"{repo_id}: not a directory, and the download from the Hugging Face hub failed "
            f"({summarize_error(error)}). Check the name and the network, or give a directory."
        ) from error
    return directory


def _find_missing_files(directory: Path, file_names: Sequence[str]) -> list[str]:
    names = [name for name in file_names if name != WEIGHTS_FILE]
    if WEIGHTS_FILE in file_names:
        names += [path.name for path in list_weight_files(directory)]
    return [name for name in names if not (directory / name).is_file()]


def list_weight_files(directory: Path) -> list[Path]:
    """Return the paths of the checkpoint's single weights file, or of the shards in its index."""
    if (directory / WEIGHTS_FILE).is_file() or not (directory / _SHARD_INDEX_FILE).is_file():
        return [directory / WEIGHTS_FILE]
    weight_map = read_model_config(directory, _SHARD_INDEX_FILE).get("weight_map")
    shard_names = weight_map.values() if weight_map and isinstance(weight_map, dict) else []
    shard_paths = sorted({directory / Path(str(name)).name for name in shard_names})
    return shard_paths or [directory / WEIGHTS_FILE]


def read_model_config(directory: Path, file_name: str = "config.json") -> dict[str, Any]:
    try:
        config = json.loads((directory / file_name).read_bytes())
    except OSError, ValueError:
        config = None
    if not isinstance(config, dict):
        raise AsradaptError(
            f"{directory / file_name}: missing or not a JSON object. "
            "Give a hub name, or a directory saved by Hugging Face Transformers."
        )
    return config


def convert_checkpoint(source: Path, target: Path, convert: Callable[[Path, Path], None]) -> None:
    """Call `convert(source, target)`, and raise AsradaptError if the checkpoint is corrupt."""
    from safetensors import SafetensorError

    try:
        convert(source, target)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise AsradaptError(
            f"{source}: the model is corrupt or incomplete ({summarize_error(error)}). "
            "Delete it, and download or save it again."
        ) from error


def get_converted_directory(source: Path, convert: Callable[[Path, Path], None]) -> Path:
    """Return the cache entry that `convert(source, target)` fills, keyed by the source's files."""

    def build_entry(target: Path) -> None:
        log.info("Converting the model to 8 bits; this is done once.")
        convert_checkpoint(source, target, convert)

    paths = [*list_weight_files(source), *sorted(source.glob("*config.json"))]
    return get_or_build_entry("onnx", fingerprint_files(map(Path.resolve, paths)), build_entry)


def load_tokenizer(directory: Path) -> Tokenizer:
    from tokenizers import Tokenizer

    path = directory / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises nothing more specific
        raise AsradaptError(
            f"{path}: {summarize_error(error)}. Download or save it again."
        ) from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = (
        True  # "<|endoftext|>" in a user's text is not a control token
    )
    return tokenizer
