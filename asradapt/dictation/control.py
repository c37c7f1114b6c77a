"""Pausing and resuming a running dictation, from a hotkey or from `dictate --toggle`."""

import getpass
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path

import platformdirs

from asradapt.errors import AsradaptError
from asradapt.system.permissions import create_private_directory

RELEASE_TAIL_S = 0.25  # users release the key during their last syllable
_REPLY_TIMEOUT_S = 5.0
_TOGGLE, _LISTENING, _PAUSED = b"toggle", b"listening", b"paused"


class MicrophoneSwitch:
    """Whether the microphone should be open. Any thread may change it."""

    def __init__(self, is_on: bool) -> None:
        self._is_on = threading.Event()
        self._off_deadline_s = 0.0
        if is_on:
            self._is_on.set()

    @property
    def is_on(self) -> bool:
        return self._is_on.is_set() or time.monotonic() < self._off_deadline_s

    def set_state(self, is_on: bool) -> None:
        if is_on:
            self._is_on.set()
        elif self._is_on.is_set():
            self._off_deadline_s = time.monotonic() + RELEASE_TAIL_S
            self._is_on.clear()

    def toggle_state(self) -> bool:
        self.set_state(is_on := not self._is_on.is_set())
        return is_on

    def wait_until_on(self, timeout_s: float) -> bool:
        return self._is_on.wait(timeout_s)


def _get_address() -> str:
    """Return a named pipe, or a Unix socket in a directory that only this user can enter."""
    if sys.platform == "win32":
        return rf"\\.\pipe\asradapt-dictate-{getpass.getuser()}"
    if runtime_directory := os.environ.get("XDG_RUNTIME_DIR"):
        return str(Path(runtime_directory, "asradapt", "dictate.sock"))
    return str(platformdirs.user_state_path("asradapt") / "control" / "dictate.sock")


def toggle_dictation() -> bool:
    """Pause or resume the running dictation, and return whether it is now listening."""
    try:
        with Client(_get_address()) as connection:
            connection.send_bytes(_TOGGLE)
            if connection.poll(_REPLY_TIMEOUT_S):
                return connection.recv_bytes(len(_LISTENING)) == _LISTENING
    except OSError, EOFError:
        raise AsradaptError(
            "no dictation is running. Start one with `asradapt dictate --type --paused`."
        ) from None
    raise AsradaptError("the running dictation does not respond. Restart it.")


@contextmanager
def serve_toggle_requests(switch: MicrophoneSwitch) -> Iterator[None]:
    """Raise AsradaptError if another dictation is serving them."""
    address = _get_address()
    listener = _create_listener(address)
    closed = threading.Event()

    def serve_requests() -> None:
        while not closed.is_set():
            # Only bytes are exchanged: `recv` would unpickle.
            with suppress(OSError, EOFError), listener.accept() as connection:
                if connection.poll(1) and connection.recv_bytes(len(_TOGGLE)) == _TOGGLE:
                    connection.send_bytes(_LISTENING if switch.toggle_state() else _PAUSED)

    thread = threading.Thread(target=serve_requests, daemon=True)
    thread.start()
    try:
        yield
    finally:
        closed.set()
        with suppress(OSError):
            Client(address).close()  # unblocks `accept`
            thread.join(_REPLY_TIMEOUT_S)
        with suppress(OSError):
            listener.close()


def _create_listener(address: str) -> Listener:
    with suppress(OSError):
        Client(address).close()
        raise AsradaptError(
            "another dictation is running. Stop it, or control it with `asradapt dictate --toggle`."
        )
    try:
        if sys.platform != "win32":
            create_private_directory(Path(address).parent)
            Path(address).unlink(missing_ok=True)  # left by a process that was killed
        return Listener(address)
    except OSError as error:
        raise AsradaptError(
            f"{address}: cannot create the socket for --toggle ({error}). "
            "Set XDG_RUNTIME_DIR to a writable directory with a short path."
        ) from None
