"""A private X server and Wayland compositor, with terminals that record the bytes typed."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

TIMEOUT_S = 20
RECORD_INPUT = 'stty raw -echo; echo "$WINDOWID" > "$0.window"; exec cat > "$0"'


def poll_until(condition):
    deadline_s = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "the condition was not met before the timeout"
        time.sleep(0.02)
    return result


@pytest.fixture(scope="session")
def wait_until():
    return poll_until


@contextmanager
def start_process(command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@dataclass(frozen=True)
class Terminal:
    input_path: Path

    def read_text(self):
        """Return what was typed, after applying each Backspace."""
        text = ""
        for character in self.input_path.read_bytes().decode(errors="replace"):
            text = text[:-1] + "\b" * (not text) if character in "\b\x7f" else text + character
        return text

    def expect_text(self, expected):
        try:
            poll_until(lambda: self.read_text() == expected)
        finally:
            assert self.read_text() == expected


@pytest.fixture(autouse=True)
def private_environment(monkeypatch):
    """No test reaches the user's desktop, running dictation or data directory."""
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SWAYSOCK", "HYPRLAND_INSTANCE_SIGNATURE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "")
    with tempfile.TemporaryDirectory() as directory:  # a socket's path must be short
        monkeypatch.setenv("XDG_RUNTIME_DIR", directory)
        monkeypatch.setenv("XDG_DATA_HOME", directory)
        yield


@pytest.fixture(scope="module")
def x_server(require_programs):
    require_programs("Xvfb", "xterm", "xdotool")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with start_process(command, stdout=subprocess.PIPE, text=True) as process:
        yield f":{int(process.stdout.readline())}"


@pytest.fixture
def open_xterm(x_server, private_environment, monkeypatch, tmp_path):
    """Return a function that opens a terminal and gives it the focus."""
    monkeypatch.setenv("DISPLAY", x_server)

    def open_terminal(window_class="XTerm"):
        path = tmp_path / f"input-{time.monotonic_ns()}"
        command = ["xterm", "-class", window_class, "-e", "sh", "-c", RECORD_INPUT, path]
        stack.enter_context(start_process(command, env=os.environ | {"LC_ALL": "C.UTF-8"}))
        poll_until(path.exists)
        window_id = path.with_suffix(".window").read_text().strip()
        focus = ["xdotool", "windowmap", "--sync", window_id, "windowfocus", "--sync", window_id]
        subprocess.run(focus, check=True)
        return Terminal(path)

    with ExitStack() as stack:
        yield open_terminal


@pytest.fixture
def wayland_terminal(require_programs, private_environment, monkeypatch, tmp_path):
    """A focused foot terminal on a headless Sway."""
    require_programs("sway", "foot", "wtype", "wl-copy")
    directory = Path(os.environ["XDG_RUNTIME_DIR"])
    environment = {"PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": str(directory)}
    environment |= {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman"}
    (directory / "config").write_text("xwayland disable\n")
    user = {}
    if os.getuid() == 0:  # Sway must run unprivileged
        user = {"user": 65534, "group": 65534, "extra_groups": []}
        os.chown(directory, 65534, 65534)
    with ExitStack() as stack:
        command = ["sway", "--config", directory / "config"]
        stack.enter_context(start_process(command, env=environment, cwd=directory, **user))
        for name, pattern in (("WAYLAND_DISPLAY", "wayland-?"), ("SWAYSOCK", "sway-ipc.*")):
            [socket_path] = poll_until(lambda pattern=pattern: list(directory.glob(pattern)))
            monkeypatch.setenv(name, str(socket_path))
        monkeypatch.setenv("LC_ALL", "C.UTF-8")
        # An idle wtype stands in for a physical keyboard, without which the seat has none.
        stack.enter_context(start_process(["wtype", "-s", "600000"]))
        path = tmp_path / "input"
        stack.enter_context(start_process(["foot", "sh", "-c", RECORD_INPUT, path]))
        poll_until(path.exists)
        poll_until(lambda: b'"foot"' in subprocess.check_output(["swaymsg", "-t", "get_tree"]))
        yield Terminal(path)
