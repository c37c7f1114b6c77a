"""Finding a Vosk model: user-specified, installed, or downloaded."""

import difflib
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

from asradapt.engines.vosk.download import CatalogEntry, download_model, fetch_catalog, is_model
from asradapt.errors import AsradaptError, ModelUnavailableError
from asradapt.system.paths import StrPath, get_cache_directory

log = logging.getLogger(__name__)

_NAME_PATTERN = re.compile(
    r"vosk-model-(?:small-)?(?:streaming-)?(?!spk)([a-z]{2}(?:-[a-z]{2})?)(?![a-z])"
)
_ISO_CODES = {"cn": "zh", "ua": "uk", "vn": "vi", "kz": "kk"}  # Vosk names some by country
_DIALECTS = ("en-us", "en-gb", "en-in", "ar-tn")  # the regional variants with separate models
_DEFAULT_DIALECTS = {"en": "en-us"}


@dataclass(frozen=True)
class Model:
    name: str
    lang: str | None
    size_bytes: int  # on disk if it is installed, else of the download
    path: Path | None  # None if it is not installed


def list_models(lang: str | None, *, is_installed_only: bool) -> list[Model]:
    """List the Vosk models for `lang`, a language or dialect code, or all of them for None."""
    models = {path.name: describe_model(path) for path in reversed(_list_installed_models())}
    if not is_installed_only:
        try:
            for entry in fetch_catalog():
                if not entry.is_obsolete:
                    code = normalize_language_code(entry.site_lang)
                    models.setdefault(entry.name, Model(entry.name, code, entry.size_bytes, None))
        except AsradaptError as error:
            log.warning("Only installed models are listed. %s", error)
    return [model for model in models.values() if not lang or _is_match(model.name, lang)]


def describe_model(path: Path) -> Model:
    size_bytes = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
    return Model(path.name, get_model_language(path), size_bytes, path)


def find_model(model: StrPath | None, lang: str) -> Path:
    """Return the directory of `model` (a path or a name), of $ASRADAPT_MODEL, or for `lang`."""
    specified = os.fspath(model or os.environ.get("ASRADAPT_MODEL") or "")
    if not specified:
        return _find_by_language(lang)
    path = Path(specified).expanduser()
    if path.exists():
        return _resolve_model_directory(path)
    if specified.startswith("vosk-model") and path.name == specified:
        return fetch_named_model(specified)
    raise AsradaptError(
        f"{specified}: no such model directory. `asradapt models` lists the models."
    )


def fetch_small_model(lang: str) -> Path:
    """Return the small model for the language or dialect `lang`, downloading it if necessary."""
    dialect = _get_preferred_dialect(lang)
    for path in _list_installed_models():
        if _is_small(path.name) and _parse_dialect(path.name) == dialect:
            return path
    entries = [e for e in fetch_catalog() if e.model_type == "small" and not e.is_obsolete]
    matches = [entry for entry in entries if _is_match(entry.name, lang)]
    if not matches:
        codes = ", ".join(sorted({_normalize_dialect(entry.site_lang) for entry in entries}))
        raise AsradaptError(
            f"the site has no small model for '{lang}'. Name one with --model, or choose from "
            f"{codes}."
        )
    return _download_to_cache(min(matches, key=lambda entry: _rank_model(entry.name, lang)))


def fetch_named_model(name: str) -> Path:
    """Return the model `name`, downloading it if necessary. It may be an obsolete one."""
    for path in _list_installed_models():
        if path.name == name:
            return path
    entries = {entry.name: entry for entry in fetch_catalog()}
    if name not in entries:
        nearest = difflib.get_close_matches(name, entries, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "`asradapt models` lists them."
        raise AsradaptError(f"{name}: no such model. {hint}")
    return _download_to_cache(entries[name])


def get_model_language(path: Path) -> str | None:
    """Return the language code in the directory name; a model stores it nowhere else."""
    dialect = _parse_dialect(_get_model_name(path))
    return normalize_language_code(dialect) if dialect else None


def check_model_language(directory: Path, lang: str, profile: Path | None) -> None:
    """Raise if the model is known not to be for `lang`, the language of `profile` or of --lang."""
    model_lang = get_model_language(directory)
    if model_lang not in (None, normalize_language_code(lang)):
        origin = f"that of the profile {profile}" if profile else "--lang"
        raise AsradaptError(
            f"{directory}: the model's language is {model_lang}, but {origin} is {lang}. "
            f"Name a model for {lang} with --model; `asradapt models` lists them."
        )


def _find_by_language(lang: str) -> Path:
    """Prefer an installed model for `lang`, then a download, then another installed dialect."""
    code = normalize_language_code(lang)
    paths = [path for path in _list_installed_models() if get_model_language(path) == code]
    paths.sort(key=lambda path: _rank_model(_get_model_name(path), lang))
    if matches := [path for path in paths if _is_match(_get_model_name(path), lang)]:
        return matches[0]
    try:
        return fetch_small_model(lang)
    except AsradaptError as error:
        if paths:
            log.warning("Using %s, as the download for '%s' failed: %s", paths[0].name, lang, error)
            return paths[0]
        raise ModelUnavailableError(
            f"no Vosk model for '{lang}' is installed, and the download failed: {error} "
            f"Then run `asradapt models {lang}`."
        ) from None


def normalize_language_code(lang: str) -> str:
    code = re.split("[-_]", lang.lower())[0]
    return _ISO_CODES.get(code, code)


def _normalize_dialect(lang: str) -> str:
    """Return `lang` as one of `_DIALECTS`, or else as a language code."""
    dialect = lang.lower().replace("_", "-")
    return dialect if dialect in _DIALECTS else normalize_language_code(lang)


def _get_preferred_dialect(lang: str) -> str:
    dialect = _normalize_dialect(lang)
    return _DEFAULT_DIALECTS.get(dialect, dialect)


def _get_model_name(path: Path) -> str:
    """Return the name of `path`, or that of its target if it is a link with another name."""
    return path.name if _NAME_PATTERN.match(path.name) else path.resolve().name


def _parse_dialect(name: str) -> str | None:
    match = _NAME_PATTERN.match(name)
    return _normalize_dialect(match[1]) if match else None


def _is_match(name: str, lang: str) -> bool:
    """Return whether the model `name` is for `lang`. A language code matches all its dialects."""
    dialect = _parse_dialect(name) or ""
    return _normalize_dialect(lang) in (dialect, normalize_language_code(dialect))


def _is_small(name: str) -> bool:
    return "-small-" in name


def _rank_model(name: str, lang: str) -> tuple[bool, bool]:
    """Sort small models first, as their graphs can be adapted, and then by dialect."""
    return not _is_small(name), _parse_dialect(name) != _get_preferred_dialect(lang)


def _resolve_model_directory(directory: Path) -> Path:
    """Descend into a single nested model directory, which graphical unzip tools often create."""
    if not directory.is_dir():
        raise AsradaptError(
            f"{directory}: a file, not a model directory. If it is a zip, unpack it."
        )
    nested = [child for child in directory.iterdir() if is_model(child)]
    return nested[0] if len(nested) == 1 and not is_model(directory) else directory


def _list_installed_models() -> list[Path]:
    """List the models in this package's cache and in Vosk's search path, newest version first."""
    directories = [
        os.environ.get("VOSK_MODEL_PATH"),
        get_cache_directory() / "models",
        "/usr/share/vosk",
        Path.home() / "AppData" / "Local" / "vosk",
        Path.home() / ".cache" / "vosk",
    ]
    return [
        path
        for directory in map(Path, filter(None, directories))
        for path in (directory, *sorted(directory.glob("[!.]*"), reverse=True))
        if os.access(path, os.R_OK | os.X_OK) and is_model(path)
    ]


def _download_to_cache(entry: CatalogEntry) -> Path:
    return download_model(entry, get_cache_directory() / "models")
