"""Parallel maps: threads for array code, and forked processes for code that holds the GIL."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from asradapt.errors import AsradaptError

MAX_THREADS = 4  # beyond that, memory bandwidth is the bottleneck
MAX_WORKERS = 8  # one process supplies the items for all of them
_PREFETCH_PER_WORKER = 3  # keeps each worker busy, and bounds memory

_task: Callable[[Any], Any]  # set in each worker


def get_cpu_count() -> int:
    return os.process_cpu_count() or 1


def map_in_threads[Item, Result](
    task: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Lazily map `task`, which should release the GIL, over `items` in order."""
    thread_count, items = _count_workers(items, MAX_THREADS)
    if thread_count < 2:
        yield from map(task, items)
        return
    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(task, items, buffersize=thread_count)


def map_in_processes[Item, Result](
    task: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Lazily map `task`, which should take milliseconds or more, over `items` in order.

    A fork shares the loaded models, and needs no `__main__` guard in the caller's script. Where
    forking is unsafe, `task` runs in this process, so do not rely on its side effects in memory.
    Polars and ONNX Runtime start threads that make it unsafe: call this before using them.
    """
    worker_count, items = _count_workers(items, MAX_WORKERS)
    if worker_count < 2 or not _can_fork():
        yield from map(task, items)
        return
    from threadpoolctl import threadpool_limits

    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(worker_count, context, _initialize_worker, (task,))
    try:
        # The workers inherit this. BLAS would start a spinning thread per core in each of them.
        with threadpool_limits(1):
            yield from pool.map(_run_task, items, buffersize=worker_count * _PREFETCH_PER_WORKER)
    except KeyboardInterrupt:  # a task may take minutes, and shutdown would wait for it
        pool.kill_workers()
        raise
    except BrokenExecutor as error:
        raise AsradaptError(
            "A worker process was killed, probably for lack of memory. Close other programs."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _count_workers[Item](items: Iterable[Item], max_count: int) -> tuple[int, Iterator[Item]]:
    """Return how many workers the CPUs and `items` can keep busy, and an iterator of `items`."""
    items = iter(items)
    first_items = list(islice(items, min(get_cpu_count(), max_count)))
    return len(first_items), chain(first_items, items)


def _can_fork() -> bool:
    """Return False on macOS, whose libraries forbid it, or if another thread may hold a lock."""
    is_worker = multiprocessing.parent_process() is not None
    if sys.platform != "linux" or is_worker or threading.active_count() > 1:
        return False
    return not _has_fork_unsafe_threads()


def _has_fork_unsafe_threads() -> bool:
    """Return whether native threads keep running across a fork.

    Counting threads would include OpenBLAS's, which it stops before each fork. So this forks a
    child that exits at once, and observes whether Python warns of remaining threads.
    """
    with warnings.catch_warnings(record=True, action="always") as caught_warnings:
        if not (pid := os.fork()):
            os._exit(0)
    with suppress(ChildProcessError):  # the caller may ignore SIGCHLD
        os.waitpid(pid, 0)
    return any(warning.category is DeprecationWarning for warning in caught_warnings)


def _initialize_worker(task: Callable[[Any], Any]) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C and kills the pool
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Exit when the parent does. A killed parent would otherwise leave its workers blocked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_task(item: object) -> Any:
    return _task(item)
