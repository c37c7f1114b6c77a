"""Writing an adapted model that any Vosk program can load."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from asradapt.engines.vosk.models import check_model_language, find_model
from asradapt.errors import AsradaptError
from asradapt.graph.kaldi.model_directory import assemble_model
from asradapt.graph.kaldi.prepare import prepare_model
from asradapt.graph.language import Recipe
from asradapt.profile.store import Profile, to_profile
from asradapt.system.atomic import recover_directory, write_directory_atomically
from asradapt.system.paths import StrPath, is_within

EXPORT_MANIFEST = "asradapt.json"  # lists the exported files, which a later export may replace
ADDED_WORDS_FILE = "added-words.txt"
FILE_MANAGER_NAMES = (".DS_Store", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class ExportedModel:
    path: Path
    source: Path  # the baseline model
    added_words: dict[str, str]  # word to phonetic respelling
    size_bytes: int
    notes: list[str]
    max_phrase_words: int  # the length of the profile's longest phrases in the model's n-grams


def export(
    profile: Profile | StrPath, output: StrPath, *, model: StrPath | None = None
) -> ExportedModel:
    """Write a self-contained model directory with the profile's LM and OOV words.

    `output` must be new, empty or an earlier export.
    """
    profile, output = to_profile(profile), Path(output)
    source = find_model(model, profile.lang)
    check_model_language(source, profile.lang, profile.path)
    _validate_output_directory(output, inputs=(source, profile.path))
    prepared = prepare_model(source, profile.get_user_language(), Recipe(rescored=False))
    if prepared.graph_dir is None or prepared.first_pass_lm is None:
        raise AsradaptError(f"nothing to export. {' '.join(prepared.notes)}")

    with write_directory_atomically(output) as staging_directory:
        assemble_model(source, prepared.graph_dir, {}, staging_directory, shutil.copyfile)
        word_lines = "".join(f"{word}\n" for word in sorted(prepared.added_words))
        (staging_directory / ADDED_WORDS_FILE).write_text(word_lines, "utf-8")
        files = _list_files(staging_directory)
        size_bytes = sum((staging_directory / name).stat().st_size for name in files)
        manifest = {
            "source": source.resolve().name,
            "language": profile.lang,
            "files": sorted(files),
        }
        (staging_directory / EXPORT_MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
    return ExportedModel(
        output,
        source,
        prepared.added_words,
        size_bytes,
        prepared.notes,
        prepared.first_pass_lm.order,
    )


def _list_files(directory: Path) -> set[str]:
    paths = (path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir())
    return {p.relative_to(directory).as_posix() for p in paths if p.name not in FILE_MANAGER_NAMES}


def _validate_output_directory(output: Path, inputs: tuple[Path, ...]) -> None:
    """Raise if writing `output` would change one of `inputs` or delete a user's file."""
    resolved_output = output.resolve()
    for path in inputs:
        if is_within(resolved_output, path) or is_within(path, resolved_output):
            raise AsradaptError(f"{output}: that would change {path}. Name another directory.")
    if is_within(Path.cwd(), resolved_output):
        raise AsradaptError(
            f"{output}: that is the current directory. Name a new directory inside it."
        )
    recover_directory(resolved_output)
    if not resolved_output.exists():
        return
    if not resolved_output.is_dir():
        raise AsradaptError(f"{output}: a file has that name. Name a new directory.")
    try:
        exported_files = {
            EXPORT_MANIFEST,
            *json.loads((resolved_output / EXPORT_MANIFEST).read_bytes())["files"],
        }
    except OSError, ValueError, LookupError, TypeError:
        exported_files = set()
    if other_files := sorted(_list_files(resolved_output) - exported_files):
        raise AsradaptError(
            f"{output}: it contains {other_files[0]}, which no export wrote. "
            "Name a new or empty directory."
        )
