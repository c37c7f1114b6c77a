"""Listing and downloading recognition models."""

from dataclasses import replace

from asradapt.engines.parakeet import download as parakeet
from asradapt.engines.registry import PARAKEET_LANGUAGES
from asradapt.engines.vosk import models as vosk_models
from asradapt.engines.vosk.models import Model


def models(
    download: str | None = None, *, lang: str | None = None, installed: bool = False
) -> list[Model]:
    """List the installed models and, unless `installed`, those that can be downloaded.

    With `download`, a model's name or a language code, fetch that model and list it alone.
    """
    if download in ("parakeet", parakeet.MODEL_NAME):
        return [_fetch_parakeet()]
    if download is not None:
        is_name = download.startswith("vosk") or len(download) > len("en-us")
        fetch_model = vosk_models.fetch_named_model if is_name else vosk_models.fetch_small_model
        return [vosk_models.describe_model(fetch_model(download))]
    matches = vosk_models.list_models(lang, is_installed_only=installed)
    matches.sort(key=lambda model: (not model.path, model.lang or "", model.size_bytes))
    if not lang or vosk_models.normalize_language_code(lang) in PARAKEET_LANGUAGES:
        if parakeet.is_model_installed():
            matches.append(_fetch_parakeet())
        elif not installed:
            matches.append(Model(parakeet.MODEL_NAME, None, parakeet.DOWNLOAD_BYTES, None))
    return matches


def _fetch_parakeet() -> Model:
    model = vosk_models.describe_model(parakeet.get_model_directory())
    return replace(model, name=parakeet.MODEL_NAME, lang=None)
