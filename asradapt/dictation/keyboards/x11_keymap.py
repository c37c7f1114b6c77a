"""Finding a key for any character on X11, by binding unused keycodes to those the layout lacks."""

import time
from typing import Any, NamedTuple

from Xlib import X

from asradapt.errors import AsradaptError

# An application looks up a keystroke in the keymap as it is when it reads the event. So a binding
# is kept for as long as possible, and for at least this long after its last use.
MIN_BINDING_AGE_S = 0.5
_LAYOUT_GROUP_MASK = 0x6000
_UNICODE_KEYSYM_OFFSET = 0x0100_0000


class Keystroke(NamedTuple):
    keycode: int
    needs_shift: bool = False


def to_keysym(character: str) -> int:
    """Latin-1 keysyms equal their code points."""
    return ord(character) + (_UNICODE_KEYSYM_OFFSET if ord(character) > 0xFF else 0)


class Keymap:
    def __init__(self, display: Any) -> None:
        self._display = display
        self._keystrokes: dict[int, Keystroke] = {}
        self._bound_keysyms: dict[int, int] = {}  # by keycode
        self._last_use_s: dict[int, float] = {}  # of each keycode that may be bound

    def refresh_layout(self) -> None:
        """Read the server's keymap, as the user may have switched layouts."""
        info = self._display.display.info
        rows = self._display.get_keyboard_mapping(
            info.min_keycode, info.max_keycode - info.min_keycode + 1
        )
        # The first two columns describe only the first of several layouts.
        is_first_layout = not self._display.screen().root.query_pointer().mask & _LAYOUT_GROUP_MASK
        self._keystrokes.clear()
        for keycode, keysyms in enumerate(rows, info.min_keycode):
            if keysyms[0] == self._bound_keysyms.get(keycode):
                self._keystrokes[keysyms[0]] = Keystroke(keycode)
                continue
            self._bound_keysyms.pop(keycode, None)
            if not any(keysyms) and keycode > info.min_keycode:  # toolkits ignore the first
                self._last_use_s.setdefault(keycode, -MIN_BINDING_AGE_S)
                continue
            self._last_use_s.pop(keycode, None)
            for level, keysym in enumerate(keysyms[:2]):
                if is_first_layout or 0xFF00 <= keysym <= 0xFFFF:  # function keys are in all
                    self._keystrokes.setdefault(keysym, Keystroke(keycode, bool(level)))

    def resolve_keysym(self, keysym: int) -> Keystroke:
        keystroke = self._keystrokes.get(keysym) or self._bind_keysym(keysym)
        if keystroke.keycode in self._last_use_s:
            self._last_use_s[keystroke.keycode] = time.monotonic()
        return keystroke

    def remove_bindings(self) -> None:
        self.refresh_layout()
        for keycode in self._bound_keysyms:
            self._change_binding(keycode, X.NoSymbol)

    def _bind_keysym(self, keysym: int) -> Keystroke:
        if not self._last_use_s:
            raise AsradaptError("the keymap has no unused keycode. Reset it with `setxkbmap`.")
        keycode = min(self._last_use_s, key=self._last_use_s.__getitem__)
        self._change_binding(keycode, keysym)
        self._keystrokes.pop(self._bound_keysyms.get(keycode, X.NoSymbol), None)
        self._bound_keysyms[keycode] = keysym
        self._keystrokes[keysym] = Keystroke(keycode)
        return self._keystrokes[keysym]

    def _change_binding(self, keycode: int, keysym: int) -> None:
        time.sleep(max(self._last_use_s[keycode] + MIN_BINDING_AGE_S - time.monotonic(), 0))
        # With a single keysym, the server would derive a lower-case and an upper-case level.
        self._display.change_keyboard_mapping(keycode, [(keysym, keysym)])
        self._display.sync()
