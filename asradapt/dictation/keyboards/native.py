"""macOS and Windows, through pynput. It injects Unicode events, so the clipboard is not used."""

import ctypes
import time
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from pynput import keyboard, mouse

from asradapt.dictation.hotkey import Hotkey
from asradapt.dictation.keyboards.base import FocusedWindow, Keyboard, UserInput
from asradapt.errors import AsradaptError

_MODIFIER_PREFIXES = ("ctrl", "alt", "shift", "cmd", "caps_lock")
_KEYSTROKE_DELAY_S = 0.003  # some applications drop keystrokes that arrive back to back


class _PynputKeyboard(Keyboard):
    def __init__(self) -> None:
        self._controller = keyboard.Controller()
        self._user_input = UserInput.NONE
        self._hotkey: Hotkey | None = None
        self._on_hotkey_change: Callable[[bool], object] = lambda is_pressed: None
        self._is_hotkey_pressed = False
        self._listeners = [
            keyboard.Listener(on_press=self._handle_press, on_release=self._handle_release),
            mouse.Listener(on_click=self._handle_click),
        ]
        for listener in self._listeners:
            listener.start()
            listener.wait()  # concurrent start-up races in PyObjC's lazy imports

    @abstractmethod
    def _get_pressed_modifiers(self) -> set[str]:
        """Query the system, as a listener misses releases while the screen is locked."""

    def check_typing(self) -> None:
        return

    def type_text(self, text: str) -> None:
        for character in text:
            self._tap_key(character)

    def press_backspace(self, count: int) -> None:
        for _ in range(count):
            self._tap_key(keyboard.Key.backspace)

    def press_enter(self) -> None:
        self._tap_key(keyboard.Key.enter)

    def _tap_key(self, key: Any) -> None:
        try:
            self._controller.tap(key)
        except (self._controller.InvalidKeyException, OSError) as error:
            raise AsradaptError(f"the keystroke was rejected ({error!r}).") from None
        time.sleep(_KEYSTROKE_DELAY_S)

    def is_modifier_pressed(self) -> bool:
        return self._is_hotkey_pressed or bool(self._get_pressed_modifiers())

    def poll_user_input(self) -> UserInput:
        user_input, self._user_input = self._user_input, UserInput.NONE
        return user_input

    def register_hotkey(self, hotkey: Hotkey, on_change: Callable[[bool], object]) -> None:
        """The focused application receives the key too."""
        if hotkey.key not in keyboard.Key.__members__:
            raise AsradaptError(f"--hotkey: this system has no {hotkey.key} key. Use another.")
        self._hotkey, self._on_hotkey_change = hotkey, on_change

    def _is_hotkey(self, key: Any) -> bool:
        return self._hotkey is not None and key == keyboard.Key[self._hotkey.key]

    def _handle_press(self, key: Any, is_injected: bool) -> None:
        if is_injected:
            return
        if self._hotkey and self._is_hotkey(key):
            if self._hotkey.modifiers <= self._get_pressed_modifiers():
                self._is_hotkey_pressed = True
                self._on_hotkey_change(True)
                return
        elif isinstance(key, keyboard.Key) and key.name.startswith(_MODIFIER_PREFIXES):
            return
        moves_caret = key in (keyboard.Key.enter, keyboard.Key.tab)
        user_input = UserInput.CARET_MOVED if moves_caret else UserInput.EDITED
        self._user_input = max(self._user_input, user_input)

    def _handle_release(self, key: Any, is_injected: bool) -> None:
        if self._is_hotkey_pressed and self._is_hotkey(key):
            self._is_hotkey_pressed = False
            self._on_hotkey_change(False)

    def _handle_click(self, *event: object) -> None:
        self._user_input = UserInput.CARET_MOVED

    def close(self) -> None:
        for listener in self._listeners:
            listener.stop()


class MacKeyboard(_PynputKeyboard):
    def __init__(self) -> None:
        import HIServices
        import Quartz

        if not HIServices.AXIsProcessTrusted():
            raise AsradaptError(
                "--type and --hotkey need permission. Enable this terminal in System Settings > "
                "Privacy & Security, under both Accessibility and Input Monitoring."
            )
        self._quartz = Quartz
        super().__init__()

    def _get_pressed_modifiers(self) -> set[str]:
        quartz = self._quartz
        flags = quartz.CGEventSourceFlagsState(quartz.kCGEventSourceStateHIDSystemState)
        masks = {
            "ctrl": quartz.kCGEventFlagMaskControl,
            "alt": quartz.kCGEventFlagMaskAlternate,
            "shift": quartz.kCGEventFlagMaskShift,
            "super": quartz.kCGEventFlagMaskCommand,
        }
        return {name for name, mask in masks.items() if flags & mask}

    def get_focused_window(self) -> FocusedWindow | None:
        """Return the frontmost ordinary window."""
        quartz = self._quartz
        for window in quartz.CGWindowListCopyWindowInfo(
            quartz.kCGWindowListOptionOnScreenOnly, quartz.kCGNullWindowID
        ):
            if window["kCGWindowLayer"] == 0:
                return FocusedWindow(
                    window["kCGWindowNumber"], window.get("kCGWindowOwnerName", "")
                )
        return None


class WindowsKeyboard(_PynputKeyboard):
    def __init__(self) -> None:
        self._user32 = ctypes.WinDLL("user32")  # type: ignore[attr-defined,unused-ignore]
        super().__init__()

    def _get_pressed_modifiers(self) -> set[str]:
        names = {0x10: "shift", 0x11: "ctrl", 0x12: "alt", 0x5B: "super", 0x5C: "super"}
        return {
            name
            for virtual_key, name in names.items()
            if self._user32.GetAsyncKeyState(virtual_key) & 0x8000
        }

    def get_focused_window(self) -> FocusedWindow | None:
        handle, class_name = self._user32.GetForegroundWindow(), ctypes.create_unicode_buffer(256)
        self._user32.GetClassNameW(handle, class_name, len(class_name))
        return FocusedWindow(handle, class_name.value) if handle else None
