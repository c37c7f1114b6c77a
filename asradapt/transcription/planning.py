"""Planning a batch: the recordings to transcribe, and the output path of each."""

import glob
import logging
import os
from collections import Counter
from collections.abc import Buffer, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from asradapt.errors import AsradaptError
from asradapt.output.json_transcript import is_json_transcript
from asradapt.output.writers import WRITERS
from asradapt.recognition.nbest_reader import is_nbest_file
from asradapt.sound.files import STDIN, AudioSource, is_audio_file
from asradapt.system.paths import StrPath, to_path_strings, to_paths
from asradapt.system.walk import walk_files
from asradapt.transcription.pipeline import get_source_label

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Task:
    source: AudioSource  # a path is a str, and "-" is standard input
    relative_path: Path  # from the directory that the recording was found in
    output: Path | None = None  # in the first format; the other formats replace its suffix

    @property
    def label(self) -> str:
        return get_source_label(self.source)

    @property
    def path(self) -> Path | None:
        """None for standard input and for audio in memory."""
        return Path(self.source) if isinstance(self.source, str) and self.source != STDIN else None


@dataclass(frozen=True)
class Batch:
    tasks: list[Task]
    formats: tuple[str, ...]
    output_directory: Path | None = None  # set if plan_batch chose the transcripts' file names


def plan_batch(
    audio: AudioSource | Iterable[AudioSource],
    output: StrPath | None,
    format: str | Iterable[str] | None,
) -> Batch:
    """Expand the directories in `audio`, and assign each recording a distinct output path."""
    sources = _list_sources(audio)
    tasks = _expand_sources(sources)
    formats = tuple(dict.fromkeys([format] if isinstance(format, str) else format or ()))
    for name in formats:
        if name not in WRITERS:
            raise AsradaptError(f"{name}: no such format. Choose from {', '.join(WRITERS)}.")
    if output is None or os.fspath(output) == "-":
        return Batch(tasks, formats or ("txt",))

    [path] = to_paths(output)
    suffix = path.suffix.lower().removeprefix(".")
    has_directory_source = any(isinstance(item, str) and Path(item).is_dir() for item in sources)
    is_multiple = len(tasks) > 1 or len(formats) > 1 or has_directory_source
    is_directory = path.is_dir() or os.fspath(output).endswith(("/", os.sep))
    if not is_directory and not is_multiple:
        tasks[0].output = path
        return Batch(tasks, formats or (suffix if suffix in WRITERS else "txt",))
    if not path.is_dir() and (path.exists() or (suffix in WRITERS and not is_directory)):
        raise AsradaptError(
            f"{path}: each recording and format gets its own file. Pass a directory to -o."
        )
    formats = formats or ("txt",)
    for task, stem in zip(tasks, _select_output_stems(tasks), strict=True):
        task.output = path / f"{stem}.{formats[0]}"
    return Batch(tasks, formats, path)


def _is_audio_source(value: object) -> bool:
    return isinstance(value, str | os.PathLike | Buffer | np.ndarray) or hasattr(value, "read")


def _list_sources(audio: Any) -> list[AudioSource]:
    items = [audio] if _is_audio_source(audio) or not isinstance(audio, Iterable) else list(audio)
    for item in items:
        if not _is_audio_source(item) or isinstance(item, np.number):
            raise AsradaptError(
                f"audio: a value of type {type(item).__name__} is not a recording. Pass a path, "
                "bytes, a binary file object, or a NumPy array with rate=HZ."
            )
    return [
        to_path_strings(item)[0] if isinstance(item, str | os.PathLike) else item for item in items
    ]


def _expand_sources(sources: Sequence[AudioSource]) -> list[Task]:
    """Return a task for each distinct recording."""
    tasks: dict[str | int, Task] = {}  # by real path, or by index for audio in memory
    for index, source in enumerate(sources):
        if not isinstance(source, str):
            name = getattr(source, "name", None)
            file_name = Path(name).name if isinstance(name, str) and "<" not in name else ""
            tasks[index] = Task(source, Path(file_name or "audio"))
        elif source == STDIN:
            tasks[STDIN] = Task(STDIN, Path("stdin"))
        elif Path(source).is_dir():
            for file in _find_recordings(Path(source)):
                tasks.setdefault(os.path.realpath(file), Task(str(file), file.relative_to(source)))
        else:
            # Windows shells do not expand wildcards.
            matches = [] if os.path.lexists(source) else sorted(glob.glob(source))  # noqa: PTH207
            for match in matches or [source]:
                tasks.setdefault(os.path.realpath(match), Task(match, Path(Path(match).name)))
    if not tasks:
        raise AsradaptError("no recording was given. Pass a file or a directory.")
    return list(tasks.values())


def _find_recordings(directory: Path) -> list[Path]:
    files = sorted(walk_files(directory), key=lambda file: (file.parent.parts, file.name))
    # Beside audio, JSON Lines files are manifests and logs. A .json file is an earlier output.
    json_files = list(filter(is_nbest_file, files))
    recordings = (
        list(filter(is_audio_file, files))
        or [file for file in json_files if file.suffix != ".json"]
        or list(filter(is_json_transcript, json_files))
    )
    if not recordings:
        raise AsradaptError(f"{directory}: no audio or video files are in it. Check the path.")
    if skipped := Counter(file.suffix.lower() or file.name for file in {*files} - {*recordings}):
        counts = ", ".join(f"{count} {suffix}" for suffix, count in sorted(skipped.items()))
        logger.info("%s: skipped as not audio: %s", directory, counts)
    return recordings


def _select_output_stems(tasks: Sequence[Task]) -> list[str]:
    """Use each file's stem; on a collision add its directory, else its suffix, else a number."""

    def list_candidates(task: Task) -> list[str]:
        name, stem = task.relative_path, task.relative_path.with_suffix("")
        if not task.path:
            return [str(stem), str(name)]
        absolute_path = Path(os.path.abspath(task.path))  # noqa: PTH100 (follows no links)
        parent = absolute_path.parents[len(name.parts) - 1]
        return [str(stem), str(parent.name / stem), str(name), str(parent.name / name)]

    candidates = list(map(list_candidates, tasks))
    # File names are case-insensitive on Windows and macOS.
    counts = Counter(stem for stems in candidates for stem in {*map(str.casefold, stems)})
    return [
        next((stem for stem in stems if counts[stem.casefold()] == 1), f"{stems[-1]}.{number}")
        for number, stems in enumerate(candidates, 1)
    ]
