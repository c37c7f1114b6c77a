"""A progress bar on stderr, for long-running steps."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


@contextmanager
def show_progress_bar(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar, from any thread.

    The bar shows only on a terminal, and only if the package logs at INFO, as commands do.
    """
    if not (log.isEnabledFor(logging.INFO) and sys.stderr and sys.stderr.isatty()):
        yield lambda amount: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(
        *columns,
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    )
    with bar, redirect_log_handlers():
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def redirect_log_handlers() -> Iterator[None]:
    """Log through the `sys.stderr` proxy of a Rich live display, which prints above it."""
    handlers = [
        handler
        for handler in logging.getLogger("asradapt").handlers
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.__stderr__
    ]
    for handler in handlers:
        handler.setStream(sys.stderr)
    try:
        yield
    finally:
        for handler in handlers:
            handler.setStream(sys.__stderr__)
