"""The interface of a keyboard backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from asradapt.dictation.hotkey import Hotkey


class FocusedWindow(NamedTuple):
    id: int | str
    application: str


class UserInput(IntEnum):
    """What the user's own input may have done to the text at the caret, in increasing order."""

    NONE = 0
    EDITED = 1  # any key except a modifier or the hotkey
    CARET_MOVED = 2  # a click, Enter or Tab


class Keyboard(ABC):
    """Methods raise AsradaptError if input cannot be injected."""

    # Focus and modifiers are checked between batches of this many keystrokes.
    batch_size = 12

    @abstractmethod
    def check_typing(self) -> None:
        """Raise, with the remedy, if a tool or permission that typing needs is missing."""

    @abstractmethod
    def type_text(self, text: str) -> None:
        """`text` contains no control characters."""

    @abstractmethod
    def press_backspace(self, count: int) -> None: ...

    @abstractmethod
    def press_enter(self) -> None: ...

    @abstractmethod
    def get_focused_window(self) -> FocusedWindow | None:
        """Return None if the window system does not reveal it."""

    @abstractmethod
    def register_hotkey(self, hotkey: Hotkey, on_change: Callable[[bool], object]) -> None:
        """Call `on_change(is_pressed)` from another thread, until `close`."""

    def is_modifier_pressed(self) -> bool:
        """Return whether a held modifier or hotkey could turn typed text into shortcuts."""
        return False

    def poll_user_input(self) -> UserInput:
        """Return the user's input since the previous call, excluding injected keystrokes."""
        return UserInput.NONE

    def close(self) -> None:
        return
