"""Keystroke injection and global hotkeys, with one backend for each window system."""

import os
import sys

from asradapt.dictation.keyboards.base import Keyboard
from asradapt.errors import AsradaptError


def create_keyboard() -> Keyboard:
    """Return the backend for the current desktop session."""
    if sys.platform in ("darwin", "win32"):
        from asradapt.dictation.keyboards.native import MacKeyboard, WindowsKeyboard

        return MacKeyboard() if sys.platform == "darwin" else WindowsKeyboard()
    if os.environ.get("WAYLAND_DISPLAY"):  # DISPLAY would reach only XWayland windows
        from asradapt.dictation.keyboards.wayland import create_wayland_keyboard

        return create_wayland_keyboard()
    if os.environ.get("DISPLAY"):
        from asradapt.dictation.keyboards.x11 import X11Keyboard

        return X11Keyboard()
    raise AsradaptError(
        "--type and --hotkey need a desktop session, but neither WAYLAND_DISPLAY nor DISPLAY is "
        "set. Start asradapt from the desktop."
    )
