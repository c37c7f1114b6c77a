"""Reading speech with reference transcripts."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asradapt.adapt.hypotheses import NBest
from asradapt.errors import AsradaptError
from asradapt.recognition.nbest_reader import parse_nbest
from asradapt.sound.files import AUDIO_SUFFIXES, is_audio_file
from asradapt.system.paths import StrPath
from asradapt.system.walk import walk_files
from asradapt.text.readers.files import read_json_lines, read_text

MANIFEST_NAME = "manifest.jsonl"


@dataclass(frozen=True)
class Sample:
    name: str
    text: str  # the reference
    recording: str  # samples of one recording share a stream, in order
    topic: str | None = None
    audio: Path | None = None
    nbest: NBest | None = None  # instead of audio


def read_dataset(source: StrPath, lang: str) -> list[Sample]:
    """Read a manifest, or a directory of recordings and .txt files. Group by recording."""
    path = Path(source)
    if (path / MANIFEST_NAME).is_file():
        path /= MANIFEST_NAME
    if path.is_dir():
        samples = list(_read_directory_samples(path))
    elif path.suffix.lower() in AUDIO_SUFFIXES:
        raise AsradaptError(
            f"{path}: a recording needs its transcript, in {path.stem}.txt. "
            "Name the directory that holds both."
        )
    else:
        samples = [
            _parse_sample(record, path, line_number, lang)
            for line_number, record in read_json_lines(path)
        ]
    if not any(sample.text.strip() for sample in samples):
        raise AsradaptError(
            f"{path}: no recording with a transcript. Give a manifest of "
            '{"audio": ..., "text": ...} lines, or a directory of recordings and .txt files.'
        )
    if len({sample.audio is None for sample in samples}) > 1:
        raise AsradaptError(f"{path}: some lines have audio and some n-best lists. Split the file.")
    recordings = defaultdict(list)
    for sample in samples:
        recordings[sample.recording].append(sample)
    return [sample for recording in recordings.values() for sample in recording]


def _read_directory_samples(directory: Path) -> Iterator[Sample]:
    files = sorted(walk_files(directory))
    transcripts = {file.with_suffix(""): file for file in files if file.suffix.lower() == ".txt"}
    for audio in (file for file in files if file.suffix.lower() != ".txt" and is_audio_file(file)):
        name, transcript = audio.relative_to(directory), transcripts.get(audio.with_suffix(""))
        if not transcript:
            raise AsradaptError(f"{audio}: has no transcript. Write it in {audio.stem}.txt.")
        topic = name.parts[0] if len(name.parts) > 1 else None
        yield Sample(name.as_posix(), read_text(transcript), name.as_posix(), topic, audio)


def _parse_sample(record: dict[str, Any], path: Path, line_number: int, lang: str) -> Sample:
    location = f"{path}, line {line_number}"
    text, name = record.get("text"), record.get("audio")
    if not isinstance(text, str):
        raise AsradaptError(f'{location}: no "text". Give the reference transcript, as a string.')
    topic = str(record["topic"]) if record.get("topic") not in (None, "") else None
    recording = str(record.get("recording", f"line {line_number}"))
    if "alternatives" in record:
        try:
            nbest = parse_nbest(record, lang)
        except AsradaptError as error:
            raise AsradaptError(f"{location}: {error}") from None
        return Sample(str(name or f"line {line_number}"), text, recording, topic, nbest=nbest)
    if not isinstance(name, str):
        raise AsradaptError(f'{location}: no "audio". Give a path relative to the manifest.')
    audio = path.parent / name.replace("\\", "/")
    if not os.path.isfile(audio):  # noqa: PTH113 (Path raises on a name that is too long)
        raise AsradaptError(f"{location}: {audio} not found. Paths are relative to the manifest.")
    return Sample(name, text, recording, topic, audio)
