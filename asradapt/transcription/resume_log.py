"""A hidden file in an output directory that records the inputs of each transcript there.

With it, a rerun skips a finished transcript, rewrites one whose recording or settings changed, and
never replaces a file that a person wrote or edited.
"""

import contextlib
import hashlib
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from asradapt.errors import AsradaptError
from asradapt.transcription.planning import Task

RESUME_LOG_NAME = ".asradapt-transcripts"


class _Entry(NamedTuple):
    """The field names are stored keys."""

    name: str  # the transcript's path, relative to the output directory
    digest: str  # of the transcript's content
    source: str
    stamp: str  # the recording's fingerprint
    settings: str  # the settings digest


class ResumeLog:
    def __init__(self, output_directory: Path) -> None:
        self._directory = output_directory
        self._fingerprints: dict[Task, str] = {}
        self._entries: defaultdict[str, list[_Entry]] = defaultdict(list)
        output_directory.mkdir(parents=True, exist_ok=True)
        with (output_directory / RESUME_LOG_NAME).open("a+b") as file:
            file.seek(0)
            for line in file:
                with contextlib.suppress(ValueError, TypeError):  # truncated by a killed process
                    entry = _Entry(**json.loads(line))
                    self._entries[entry.name].append(entry)

    def is_finished(self, task: Task, output: Path, settings_digest: str) -> bool:
        """Return whether `output` is up to date. Raise if it is not and must not be replaced."""
        fingerprint = self.get_fingerprint(task)
        if not output.exists():
            return False
        entries = self._entries[self._get_relative_name(output)]
        digest = hashlib.sha256(output.read_bytes()).hexdigest() if output.is_file() else None
        unedited = [entry for entry in entries if entry.digest == digest]
        if entries and fingerprint:
            entry = (unedited or entries)[-1]
            if (entry.stamp, entry.settings) == (fingerprint, settings_digest):
                return True
            if entry.stamp == fingerprint or entry.source == os.path.realpath(task.label):
                if unedited:
                    return False
                raise AsradaptError(
                    f"{output}: it has been edited, so it is kept. Replace it with --overwrite."
                )
        raise AsradaptError(
            f"{output}: it exists and was not made from {task.label}. "
            "Use another output directory, or replace it with --overwrite."
        )

    def record_output(self, task: Task, output: Path, content: bytes, settings_digest: str) -> None:
        """Call this before writing `output`: an entry with no file is harmless."""
        entry = _Entry(
            name=self._get_relative_name(output),
            digest=hashlib.sha256(content).hexdigest(),
            source=os.path.realpath(task.label),
            stamp=self.get_fingerprint(task),
            settings=settings_digest,
        )
        with (self._directory / RESUME_LOG_NAME).open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps(entry._asdict()))
            file.flush()
            os.fsync(file.fileno())

    def get_fingerprint(self, task: Task) -> str:
        """Return the recording's name, size and mtime, which survive a move; "" if not a file.

        The first call precedes decoding and is cached, because the file may still be growing.
        """
        if task not in self._fingerprints:
            self._fingerprints[task] = ""
            if task.path and task.path.is_file():
                status = task.path.stat()
                self._fingerprints[task] = f"{task.path.name} {status.st_size} {status.st_mtime_ns}"
        return self._fingerprints[task]

    def _get_relative_name(self, output: Path) -> str:
        return output.relative_to(self._directory).as_posix()
