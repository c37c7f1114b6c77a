"""Wayland: wtype where the compositor has a virtual keyboard, and otherwise a clipboard paste."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from asradapt.dictation.hotkey import Hotkey
from asradapt.dictation.keyboards.base import (
    FocusedWindow,
    Keyboard,
)
from asradapt.errors import AsradaptError

TOOL_TIMEOUT_S = 10
_TEXT_TYPE = "text/plain;charset=utf-8"
_PASTE_DELAY_S = 0.3  # applications fetch the clipboard asynchronously, after the keystroke
_DESKTOPS_WITHOUT_WTYPE = {"gnome", "kde"}


def create_wayland_keyboard() -> Keyboard:
    desktops = set(os.environ.get("XDG_CURRENT_DESKTOP", "").lower().split(":"))
    if desktops & _DESKTOPS_WITHOUT_WTYPE:
        return ClipboardKeyboard()
    if shutil.which("dotool"):
        try:
            WtypeKeyboard().check_typing()
        except AsradaptError:
            return ClipboardKeyboard()
    return WtypeKeyboard()


class _WaylandKeyboard(Keyboard):
    def register_hotkey(self, hotkey: Hotkey, on_change: Callable[[bool], object]) -> None:
        raise AsradaptError(
            "--hotkey: Wayland does not let programs observe keys. Use --paused instead, and bind "
            "a desktop shortcut to `asradapt dictate --toggle`."
        )

    def get_focused_window(self) -> FocusedWindow | None:
        with suppress(AsradaptError, ValueError, LookupError):
            if os.environ.get("SWAYSOCK"):
                return _find_focused_node(json.loads(_run_tool("swaymsg", "-r", "-t", "get_tree")))
            if os.environ.get("HYPRLAND_INSTANCE_SIGNATURE"):
                window = json.loads(_run_tool("hyprctl", "-j", "activewindow"))
                return FocusedWindow(window["address"], window["class"])
        return None


def _find_focused_node(node: dict[str, Any]) -> FocusedWindow | None:
    if node["focused"]:
        application = node.get("app_id") or node.get("window_properties", {}).get("class", "")
        return FocusedWindow(node["id"], application)
    children = (*node["nodes"], *node["floating_nodes"])
    return next(filter(None, map(_find_focused_node, children)), None)


class WtypeKeyboard(_WaylandKeyboard):
    # wtype assigns keycodes in sequence, and the 14th to 28th are physically Backspace to Enter.
    batch_size = 12

    def check_typing(self) -> None:
        _require_tool("wtype", "Run `sudo apt install wtype` or `sudo dnf install wtype`.")
        try:
            _run_tool("wtype", "-")
        except AsradaptError as error:
            raise AsradaptError(
                f"{error} If the compositor has no virtual keyboard, install dotool and "
                "wl-clipboard."
            ) from None

    def type_text(self, text: str) -> None:
        _run_tool("wtype", "-", stdin=text.encode())

    def press_backspace(self, count: int) -> None:
        _run_tool("wtype", *["-k", "BackSpace"] * count)

    def press_enter(self) -> None:
        _run_tool("wtype", "-k", "Return")


class ClipboardKeyboard(_WaylandKeyboard):
    """Pastes text, because the keycodes that dotool injects depend on the keyboard layout."""

    batch_size = 500

    def check_typing(self) -> None:
        for name in ("wl-copy", "wl-paste"):
            _require_tool(name, "Install the package wl-clipboard.")
        _require_tool("dotool", "Install it from https://git.sr.ht/~geb/dotool.")
        try:
            _run_tool("dotool")
        except AsradaptError as error:
            raise AsradaptError(
                f"{error} It needs write access to /dev/uinput: run "
                "`sudo usermod -aG input $USER`, and log in again."
            ) from None

    def type_text(self, text: str) -> None:
        # Shift+Insert pastes the primary selection in terminals, and the clipboard elsewhere.
        with ExitStack() as stack:
            for options in ((), ("--primary",)):
                stack.enter_context(_replace_selection(text, options))
            _run_tool("dotool", stdin=b"key shift+insert\n")
            time.sleep(_PASTE_DELAY_S)

    def press_backspace(self, count: int) -> None:
        _run_tool("dotool", stdin=b"key backspace\n" * count)

    def press_enter(self) -> None:
        _run_tool("dotool", stdin=b"key enter\n")


@contextmanager
def _replace_selection(text: str, options: tuple[str, ...]) -> Iterator[None]:
    """Restore the previous content afterwards, in one MIME type: PNG, or else text, or any."""

    def copy_content(*arguments: str, content: bytes = b"") -> None:
        # wl-copy forks a server, which would keep output pipes open.
        _run_tool("wl-copy", *options, *arguments, stdin=content, capture_output=False)

    try:
        mime_types = _run_tool("wl-paste", *options, "--list-types").decode().splitlines()
    except AsradaptError:  # the selection is empty
        mime_types = []
    mime_type = next(
        (name for name in ("image/png", _TEXT_TYPE, *mime_types) if name in mime_types), ""
    )
    previous = _run_tool("wl-paste", *options, "-n", "--type", mime_type) if mime_type else b""
    copy_content("--type", _TEXT_TYPE, content=text.encode())
    try:
        yield
    finally:
        copy_content(*(("--type", mime_type) if mime_type else ("--clear",)), content=previous)


def _require_tool(name: str, remedy: str) -> None:
    if not shutil.which(name):
        raise AsradaptError(f"--type needs {name}, which is not installed. {remedy}")


def _run_tool(*command: str, stdin: bytes = b"", capture_output: bool = True) -> bytes:
    """Return the standard output. Text goes through `stdin`, as other users can read arguments."""
    output = subprocess.PIPE if capture_output else subprocess.DEVNULL
    try:
        result = subprocess.run(
            command,
            input=stdin,
            stdout=output,
            stderr=output,
            timeout=TOOL_TIMEOUT_S,
            env=os.environ | {"LC_ALL": "C.UTF-8"},  # the tools decode text by the locale
            start_new_session=True,  # Ctrl-C must not kill a tool while it holds a key down
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AsradaptError(f"{command[0]} failed: {error}.") from None
    if result.returncode:
        cause = " ".join((result.stderr or b"").decode(errors="replace").split()).rstrip(".")
        raise AsradaptError(f"{command[0]} failed: {cause or f'exit status {result.returncode}'}.")
    return result.stdout or b""
