"""Transcribing a batch on a Dask cluster: a task for each recording."""

import logging
import threading
from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from asradapt.engines.options import RecognizerOptions
from asradapt.errors import AsradaptError
from asradapt.profile.store import Profile
from asradapt.recognition.nbest_reader import is_nbest_file
from asradapt.recognition.recognizer import Recognizer
from asradapt.sound.files import get_source_name
from asradapt.system.extras import require_extra
from asradapt.system.progress import show_progress_bar
from asradapt.transcription.pipeline import (
    TranscriptionResult,
    create_recognizer,
    transcribe_recordings,
)
from asradapt.transcription.planning import Task
from asradapt.transcription.settings import Settings, compute_settings_digest

logger = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 10
_load_lock = threading.Lock()


def transcribe_on_cluster(
    address: str,
    tasks: Sequence[Task],
    settings: Settings,
    profile: Profile | None,
    options: RecognizerOptions,
) -> Generator[tuple[Task, TranscriptionResult]]:
    """Yield each task as it finishes. Dask reassigns the tasks of a lost worker."""
    require_extra("cluster", ["distributed"], "--cluster")
    import distributed

    for task in tasks:
        if not task.path:
            name = get_source_name(task.source)
            raise AsradaptError(f"{name}: a cluster reads only paths. Save it to a file first.")
    settings_digest = compute_settings_digest(profile, settings, options)
    try:
        distributed.comm.resolve_address(address)  # Client hangs on an address that is malformed
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AsradaptError(
            f"{address}: {error}. Give the tcp://HOST:PORT of a running `dask scheduler`."
        ) from None
    with client, show_progress_bar("Transcribing", len(tasks)) as advance:
        if not client.nthreads():
            logger.warning("%s: no workers yet. Waiting for `dask worker %s`.", address, address)
        options = replace(
            options,
            model=_make_path_absolute(options.model),
            neural_model=_make_path_absolute(options.neural_model),
        )
        futures = {
            client.submit(
                _transcribe_on_worker,
                _make_path_absolute(task.label),
                settings,
                _make_path_absolute(profile and profile.path),
                options,
                settings_digest,
                pure=False,
            ): task
            for task in tasks
        }
        for future in distributed.as_completed(list(futures), loop=client.loop):
            task = futures.pop(future)
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = TranscriptionResult(
                    None, f"{task.label}: it crashed several workers. Run it alone."
                )
            except distributed.CancelledError:
                raise AsradaptError(f"{address}: the cluster was lost. Rerun to resume.") from None
            future.release()
            advance(1)
            if result.transcript:
                result = replace(result, transcript=replace(result.transcript, source=task.label))
            yield task, result


def _make_path_absolute(value: Any) -> Any:
    """Workers see the same files, but have different working directories."""
    return str(Path(value).absolute()) if value and Path(value).exists() else value


def _transcribe_on_worker(
    source: str,
    settings: Settings,
    profile_path: str | None,
    options: RecognizerOptions,
    settings_digest: str,
) -> TranscriptionResult:
    with _load_lock:
        recognizer = _load_recognizer(profile_path, options, settings_digest, is_nbest_file(source))
    [result] = transcribe_recordings(recognizer, [source], settings)
    return result


@lru_cache(maxsize=2)
def _load_recognizer(
    profile_path: str | None, options: RecognizerOptions, settings_digest: str, is_nbest_input: bool
) -> Recognizer:
    """`settings_digest` is a part of the cache key, so that a retrained profile is reloaded."""
    return create_recognizer(profile_path, options, is_nbest_input)
