"""Graceful shutdown: a signal sets an event, so that pending work is finished and saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_on_signal(stop: threading.Event | None) -> Iterator[threading.Event]:
    """Yield an event that SIGINT, SIGTERM or a hangup sets. A second signal is not caught."""
    event = stop or threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    signals = [signal.SIGINT, signal.SIGTERM, *_get_hangup_signals()] if is_main else []

    def restore_handlers() -> None:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def handle_signal(*_: object) -> None:
        restore_handlers()
        event.set()

    previous_handlers = {number: signal.getsignal(number) for number in signals}
    for number in signals:
        signal.signal(number, handle_signal)
    try:
        yield event
    finally:
        restore_handlers()


def _get_hangup_signals() -> list[signal.Signals]:
    """Return SIGHUP, unless nohup ignores it; on Windows, SIGBREAK."""
    available = (getattr(signal, name) for name in ("SIGHUP", "SIGBREAK") if hasattr(signal, name))
    return [number for number in available if signal.getsignal(number) == signal.SIG_DFL]
