"""`transcribe`: recordings to transcripts, in a batch that a rerun resumes."""

import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from asradapt.engines.options import RecognizerOptions
from asradapt.errors import AsradaptError
from asradapt.output.json_transcript import is_json_transcript
from asradapt.output.path_validation import validate_output_path, validate_text_output_path
from asradapt.output.transcript import Transcript
from asradapt.output.utterance_log import UtteranceLog
from asradapt.profile.store import Profile, to_profile
from asradapt.recognition.language_selection import select_language
from asradapt.sound.files import AudioSource, estimate_duration_s
from asradapt.system.parallel import get_cpu_count
from asradapt.system.paths import StrPath
from asradapt.system.progress import show_progress_bar
from asradapt.transcription.conversion import convert_transcript
from asradapt.transcription.output_store import OutputStore, TaskResult
from asradapt.transcription.pipeline import (
    TranscriptionResult,
    create_recognizer,
    is_json_source,
    transcribe_recordings,
)
from asradapt.transcription.planning import Batch, Task, plan_batch
from asradapt.transcription.settings import Settings, compute_settings_digest

logger = logging.getLogger(__name__)


class BatchError(AsradaptError):
    """Some recordings failed. All the others were transcribed and saved."""

    def __init__(self, failures: list[TaskResult], transcripts: list[Transcript]) -> None:
        others = f" ({len(failures) - 1} more failed)" if len(failures) > 1 else ""
        super().__init__(f"{failures[0].error}{others}")
        self.failures, self.transcripts = failures, transcripts


def transcribe(
    audio: AudioSource | Iterable[AudioSource],
    profile: Profile | StrPath | None = None,
    *,
    output: StrPath | None = None,
    format: str | Iterable[str] | None = None,
    **options: Any,
) -> list[Transcript]:
    """Transcribe one source or several.

    A source is a path (audio, video, n-best lists, a JSON transcript, or a directory), a file's
    content as bytes, a binary file object, or a NumPy array whose sample rate is `rate`.
    `output` is a file, or a directory in which finished transcripts are skipped and not returned.
    Other keywords are those of `run_batch`.
    """
    results = list(run_batch(plan_batch(audio, output, format), profile, **options))
    transcripts = [
        result.transcript for result in results if result.transcript and not result.error
    ]
    if failures := [result for result in results if result.error]:
        raise BatchError(failures, transcripts)
    return transcripts


def run_batch(
    batch: Batch,
    profile: Profile | StrPath | None = None,
    *,
    spoken: bool = False,
    verbatim: bool = False,
    chapters: bool = False,
    rate: int | None = None,
    track: int | None = None,
    log: StrPath | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    **recognizer_options: Any,
) -> Iterator[TaskResult]:
    """Yield each recording's result once it is saved. Other keywords are those of `Recognizer`."""
    settings = Settings(
        spoken=spoken,
        verbatim=verbatim,
        chapters=chapters,
        rate=rate,
        track=track,
        formats=batch.formats,
    )
    profile = None if profile is None else to_profile(profile)
    options = RecognizerOptions(**recognizer_options)

    def get_digest(format: str) -> str:
        return compute_settings_digest(profile, replace(settings, formats=(format,)), options)

    _validate_outputs(batch, log, profile)
    utterance_log = UtteranceLog(Path(log)) if log else None
    store = OutputStore(batch, get_digest, chapters, overwrite)
    pending: list[Task] = []
    for task in batch.tasks:
        if existing_result := store.get_existing_result(task):
            yield existing_result
        elif is_json_source(task.source) and is_json_transcript(task.label):
            lang = select_language(options.lang, profile)
            yield store.save_result(task, convert_transcript(task.label, settings, profile, lang))
        else:
            pending.append(task)
    if not pending:
        return

    if cluster:
        from asradapt.transcription.dask_backend import transcribe_on_cluster

        results = transcribe_on_cluster(cluster, pending, settings, profile, options)
    else:
        results = _transcribe_locally(pending, settings, profile, options, jobs or get_cpu_count())
    with closing(results):
        for task, result in results:
            task_result, transcript = store.save_result(task, result), result.transcript
            if transcript and utterance_log:
                utterance_log.append_utterances(transcript.utterances, task.label)
            if transcript and not transcript.segments and not result.error:
                logger.warning(
                    "%s: no speech was recognized. Check that it is not silent.", task.label
                )
            yield task_result


def _validate_outputs(batch: Batch, log_path: StrPath | None, profile: Profile | None) -> None:
    profile_path = profile.path if profile else None
    if log_path:
        paths: list[StrPath | None] = [task.label for task in batch.tasks]
        paths += (task.output for task in batch.tasks)
        paths += (
            task.output.with_suffix(f".{name}")
            for task in batch.tasks
            if task.output
            for name in batch.formats[1:]
        )
        validate_text_output_path(Path(log_path), [*paths, profile_path])
    if batch.output_directory:
        validate_output_path(batch.output_directory, [profile_path])
    elif output := batch.tasks[0].output:
        validate_text_output_path(output, [batch.tasks[0].label, profile_path])
    if batch.output_directory and "json" in batch.formats:
        for task in batch.tasks:
            if task.output and is_json_source(task.source):
                validate_output_path(task.output.with_suffix(".json"), [task.label])


def _transcribe_locally(
    tasks: Sequence[Task],
    settings: Settings,
    profile: Profile | None,
    options: RecognizerOptions,
    job_count: int,
) -> Generator[tuple[Task, TranscriptionResult]]:
    def has_nbest_input(task: Task) -> bool:
        return is_json_source(task.source)

    for is_nbest_input, group in groupby(sorted(tasks, key=has_nbest_input), has_nbest_input):
        group_tasks, recognizer = list(group), create_recognizer(profile, options, is_nbest_input)
        audio_paths = [task.path for task in group_tasks if task.path and not is_nbest_input]
        total_s = sum(estimate_duration_s(path) or 0 for path in audio_paths)
        with show_progress_bar("Transcribing", total_s or None) as advance:
            sources = [task.source for task in group_tasks]
            results = transcribe_recordings(recognizer, sources, settings, job_count, advance)
            yield from zip(group_tasks, results, strict=True)
