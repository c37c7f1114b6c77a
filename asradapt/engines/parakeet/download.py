"""Downloading Parakeet and converting it, once. Only the converted model is kept."""

import logging
import shutil
from pathlib import Path

from asradapt.errors import AsradaptError
from asradapt.inference import hub
from asradapt.system.cache import get_or_build_entry, has_entry
from asradapt.system.paths import get_cache_directory

log = logging.getLogger(__name__)

MODEL_NAME = "parakeet-tdt-0.6b-v3"
REPO_ID = f"nvidia/{MODEL_NAME}"  # by NVIDIA, under CC BY 4.0
DOWNLOAD_BYTES = 2_510_000_000
CONVERSION_VERSION = 1  # increase it when onnx_export.py builds different graphs
_FILE_NAMES = ("config.json", "tokenizer.json", "model.safetensors")


def is_model_installed() -> bool:
    return has_entry(MODEL_NAME, CONVERSION_VERSION, is_pinned=True)


def get_model_directory(model: str | None = None) -> Path:
    """Return the converted form of `model`, a hub name or a directory, or of the default model."""
    if model in (None, "parakeet", MODEL_NAME, REPO_ID):
        return get_or_build_entry(MODEL_NAME, CONVERSION_VERSION, _install_model, is_pinned=True)
    if Path(str(model), "encoder.onnx").is_file():  # already converted, as `models` lists it
        return Path(str(model))
    source_directory = hub.resolve_model_directory(str(model), _FILE_NAMES)
    if hub.read_model_config(source_directory).get("model_type") != "parakeet_tdt":
        raise AsradaptError(f"{model}: not a Parakeet TDT model. Omit --model to use {REPO_ID}.")
    return hub.get_converted_directory(source_directory, _export_onnx)


def _install_model(output_directory: Path) -> None:
    download_directory = get_cache_directory() / "downloads" / MODEL_NAME
    source_directory = hub.resolve_model_directory(REPO_ID, _FILE_NAMES, download_directory)
    log.info("Converting %s (NVIDIA, CC BY 4.0) to 8 bits; this is done once.", MODEL_NAME)
    try:
        hub.convert_checkpoint(source_directory, output_directory, _export_onnx)
    except AsradaptError:  # a corrupt download would fail again
        shutil.rmtree(download_directory, ignore_errors=True)
        raise
    shutil.rmtree(download_directory, ignore_errors=True)


def _export_onnx(source_directory: Path, output_directory: Path) -> None:
    from asradapt.engines.parakeet.onnx_export import export_onnx

    export_onnx(source_directory, output_directory)
