"""Writing a batch's files, and deciding which of them a rerun must write."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from asradapt.errors import AsradaptError
from asradapt.output.transcript import Transcript
from asradapt.output.writers import CHAPTER_WRITERS, WRITERS
from asradapt.system.atomic import write_file_atomically
from asradapt.transcription.pipeline import TranscriptionResult
from asradapt.transcription.planning import Batch, Task
from asradapt.transcription.resume_log import ResumeLog


@dataclass(frozen=True)
class TaskResult:
    """The result for one recording. A skipped one has no transcript and no error."""

    source: str
    output: Path | None = None  # in the first format
    transcript: Transcript | None = None
    error: str | None = None


class OutputStore:
    """`get_digest` returns the settings digest of a format. Only stale files are written."""

    def __init__(
        self, batch: Batch, get_digest: Callable[[str], str], chapters: bool, overwrite: bool
    ) -> None:
        self._formats, self._overwrite = batch.formats, overwrite
        self._writers = {name: WRITERS[name] for name in batch.formats}
        self._writers |= CHAPTER_WRITERS if chapters else {}
        self._digests = {name: get_digest(name) for name in self._writers}
        self._resume_log = ResumeLog(batch.output_directory) if batch.output_directory else None

    def get_existing_result(self, task: Task) -> TaskResult | None:
        """Return the result of a task that is finished or cannot run; otherwise None."""
        if task.path and not os.path.lexists(task.path):
            return TaskResult(task.label, error=f"{task.label}: no such file. Check the path.")
        try:
            if task.output and not self._find_stale_outputs(task, task.output):
                return TaskResult(task.label, task.output)
        except AsradaptError as error:
            return TaskResult(task.label, error=str(error))
        return None

    def save_result(self, task: Task, result: TranscriptionResult) -> TaskResult:
        transcript, error, output = result.transcript, result.error, task.output
        if not (transcript and output) or (error and not transcript.segments):
            return TaskResult(task.label, None, transcript, error)
        if error:  # a different name, so that it is not mistaken for the complete transcript
            output = output.with_suffix(f".incomplete{output.suffix}")
        try:  # checked again, because a file may have been edited during decoding
            stale_outputs = self._find_stale_outputs(task, output)
        except AsradaptError as conflict:
            return TaskResult(task.label, None, transcript, error or str(conflict))
        for name, path in stale_outputs.items():
            self._write_file(task, name, path, transcript)
        error = error and f"{error} The words so far are in {output}."
        return TaskResult(task.label, output, replace(transcript, mp3=b""), error)

    def _find_stale_outputs(self, task: Task, output: Path) -> dict[str, Path]:
        """Map each format that must be written to its path. Raise if a file is protected."""
        paths = {name: output.with_suffix(f".{name}") for name in reversed(self._writers)}
        paths[self._formats[0]] = output
        if self._overwrite and self._resume_log:
            self._resume_log.get_fingerprint(task)
        if self._overwrite or not self._resume_log:
            return paths
        return {
            name: path
            for name, path in paths.items()
            if not self._resume_log.is_finished(task, path, self._digests[name])
        }

    def _write_file(self, task: Task, name: str, path: Path, transcript: Transcript) -> None:
        content = self._writers[name](transcript).encode(errors="replace")  # for invalid file names
        if self._resume_log:
            self._resume_log.record_output(task, path, content, self._digests[name])
        with write_file_atomically(path, is_private=name == "html") as temp_path:  # it holds audio
            temp_path.write_bytes(content)
