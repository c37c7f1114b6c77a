"""X11: XTEST injects keystrokes, and XInput reports the user's own input."""

import os
import select
import struct
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from Xlib import XK, X, error
from Xlib.display import Display
from Xlib.ext import ge, xinput

from asradapt.dictation.hotkey import Hotkey
from asradapt.dictation.keyboards.base import (
    FocusedWindow,
    Keyboard,
    UserInput,
)
from asradapt.dictation.keyboards.x11_keymap import Keymap, Keystroke, to_keysym
from asradapt.errors import AsradaptError

_MODIFIER_MASKS = {"ctrl": X.ControlMask, "alt": X.Mod1Mask, "shift": X.ShiftMask}
_MODIFIER_MASKS["super"] = X.Mod4Mask
_LOCK_MASKS = (0, X.LockMask, X.Mod2Mask, X.LockMask | X.Mod2Mask)  # Caps Lock and Num Lock
_HELD_MODIFIERS_MASK = sum(_MODIFIER_MASKS.values()) | X.Mod5Mask  # Mod5 is AltGr
_KEYSYM_NAMES = {"ctrl_r": "Control_R", "space": "space"}  # the others are in title case
_CARET_KEYSYMS = (XK.XK_Return, XK.XK_KP_Enter, XK.XK_Tab)
_WHEEL_BUTTONS = range(4, 8)
_RAW_EVENT_DETAIL = struct.Struct("=6xI")  # the keycode or button, after the device and time
_KEYSTROKE_DELAY_S = 0.004  # input methods reorder keystrokes that arrive back to back
_RELEASE_POLL_S, _CLOSE_POLL_S = 0.02, 0.2


def _open_display() -> Any:
    try:
        return Display()
    except (error.DisplayError, error.ConnectionClosedError, OSError) as cause:
        raise AsradaptError(
            f"DISPLAY={os.environ['DISPLAY']}: cannot connect to the X server ({cause}). "
            "Start asradapt from the desktop session."
        ) from None


@contextmanager
def _translate_disconnect() -> Iterator[None]:
    try:
        yield
    except error.ConnectionClosedError:
        raise AsradaptError("the X server closed the connection.") from None


def _is_key_down(display: Any, keycode: int) -> bool:
    return bool(display.query_keymap()[keycode // 8] >> keycode % 8 & 1)


class X11Keyboard(Keyboard):
    def __init__(self) -> None:
        self._display = _open_display()
        self._root = self._display.screen().root
        self._keymap = Keymap(self._display)
        self._hotkey_keycode = 0
        self._closed = threading.Event()
        self._user_input = UserInput.NONE

    def check_typing(self) -> None:
        for extension in ("XTEST", xinput.extname):
            if not self._display.has_extension(extension):
                raise AsradaptError(f"--type needs the X server's {extension}. Enable it.")
        # From XInput 2.1, raw events arrive even while another client has a grab.
        opcode = self._display.display.get_extension_major(xinput.extname)
        xinput.XIQueryVersion(
            self._display.display, opcode=opcode, major_version=2, minor_version=1
        )
        mask = xinput.RawKeyPressMask | xinput.RawButtonPressMask
        self._root.xinput_select_events([(xinput.AllMasterDevices, mask)])
        self._display.sync()

    def type_text(self, text: str) -> None:
        self._tap_keysyms(map(to_keysym, text))

    def press_backspace(self, count: int) -> None:
        self._tap_keysyms([XK.XK_BackSpace] * count)

    def press_enter(self) -> None:
        self._tap_keysyms([XK.XK_Return])

    @_translate_disconnect()
    def _tap_keysyms(self, keysyms: Iterable[int]) -> None:
        self._user_input = max(self._user_input, self._read_events())
        self._keymap.refresh_layout()
        has_caps_lock = self._root.query_pointer().mask & X.LockMask
        caps_lock_taps = [self._keymap.resolve_keysym(XK.XK_Caps_Lock)] if has_caps_lock else []
        try:
            self._tap_keys(caps_lock_taps)
            self._tap_keys(map(self._keymap.resolve_keysym, keysyms))
        finally:
            self._tap_keys(caps_lock_taps)
            self._read_events()  # discard the injected keystrokes

    def _tap_keys(self, keystrokes: Iterable[Keystroke]) -> None:
        for keycode, needs_shift in keystrokes:
            keycodes = [self._display.keysym_to_keycode(XK.XK_Shift_L)] * needs_shift + [keycode]
            for code in keycodes:
                self._display.xtest_fake_input(X.KeyPress, code)
            for code in reversed(keycodes):
                self._display.xtest_fake_input(X.KeyRelease, code)
            self._display.sync()
            time.sleep(_KEYSTROKE_DELAY_S)

    @_translate_disconnect()
    def get_focused_window(self) -> FocusedWindow | None:
        window = focused = self._display.get_input_focus().focus
        if isinstance(window, int):  # None or PointerRoot, as without a window manager
            window = focused = self._root.query_pointer().child
        with suppress(error.BadWindow):
            while window and window != self._root:
                if names := window.get_wm_class():
                    return FocusedWindow(focused.id, names[1])
                window = window.query_tree().parent
        return FocusedWindow(focused.id, "") if focused else None

    @_translate_disconnect()
    def is_modifier_pressed(self) -> bool:
        return bool(self._root.query_pointer().mask & _HELD_MODIFIERS_MASK) or _is_key_down(
            self._display, self._hotkey_keycode
        )

    @_translate_disconnect()
    def poll_user_input(self) -> UserInput:
        user_input, self._user_input = self._user_input, UserInput.NONE
        return max(user_input, self._read_events())

    def _read_events(self) -> UserInput:
        # The reply comes after every earlier event, so this request also synchronizes.
        ignored = {code for codes in self._display.get_modifier_mapping() for code in codes}
        ignored.add(self._hotkey_keycode)
        user_input = UserInput.NONE
        while self._display.pending_events():
            event = self._display.next_event()
            if event.type != ge.GenericEventCode:
                continue
            [detail] = _RAW_EVENT_DETAIL.unpack_from(event.data)
            if event.evtype == xinput.RawButtonPress and detail not in _WHEEL_BUTTONS:
                user_input = UserInput.CARET_MOVED
            elif event.evtype == xinput.RawKeyPress and detail not in ignored:
                moves_caret = self._display.keycode_to_keysym(detail, 0) in _CARET_KEYSYMS
                user_input = (
                    UserInput.CARET_MOVED if moves_caret else user_input or UserInput.EDITED
                )
        return user_input

    def register_hotkey(self, hotkey: Hotkey, on_change: Callable[[bool], object]) -> None:
        """The key is grabbed, so applications do not receive it."""
        keysym = XK.string_to_keysym(_KEYSYM_NAMES.get(hotkey.key, hotkey.key.title()))
        self._hotkey_keycode = self._display.keysym_to_keycode(keysym)
        if not self._hotkey_keycode:
            raise AsradaptError(f"--hotkey: the keyboard layout has no {hotkey.key}. Use another.")
        display = _open_display()  # a connection is not thread-safe
        conflict = error.CatchError(error.BadAccess)
        for lock_mask in _LOCK_MASKS:
            mask = lock_mask | sum(_MODIFIER_MASKS[name] for name in hotkey.modifiers)
            display.screen().root.grab_key(
                self._hotkey_keycode, mask, False, X.GrabModeAsync, X.GrabModeAsync, conflict
            )
        display.sync()
        if conflict.get_error():
            display.close()
            raise AsradaptError("--hotkey: another program has taken this key. Use another.")
        threading.Thread(target=self._watch_hotkey, args=(display, on_change), daemon=True).start()

    def _watch_hotkey(self, display: Any, on_change: Callable[[bool], object]) -> None:
        """Auto-repeat sends release events while a key is held, so the key's state is polled."""
        was_pressed = False
        with suppress(error.ConnectionClosedError):
            while not self._closed.is_set():
                if not display.pending_events():
                    timeout_s = _RELEASE_POLL_S if was_pressed else _CLOSE_POLL_S
                    select.select([display], [], [], timeout_s)
                events = [display.next_event() for _ in range(display.pending_events())]
                is_pressed = was_pressed or any(event.type == X.KeyPress for event in events)
                is_pressed = is_pressed and _is_key_down(display, self._hotkey_keycode)
                if is_pressed != was_pressed:
                    on_change(was_pressed := is_pressed)
            display.close()
        if was_pressed:
            on_change(False)

    def close(self) -> None:
        self._closed.set()
        with suppress(error.ConnectionClosedError):
            self._keymap.remove_bindings()
            self._display.close()
