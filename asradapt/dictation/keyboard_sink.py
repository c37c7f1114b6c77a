"""A text sink that types into the focused application."""

import logging
import os
import re
import time
import unicodedata
from pathlib import Path

from asradapt.dictation.keyboards.base import FocusedWindow, Keyboard, UserInput
from asradapt.errors import AsradaptError
from asradapt.system.permissions import open_private

log = logging.getLogger(__name__)

MODIFIER_RELEASE_TIMEOUT_S = 3.0
# Enter runs a command in a terminal and submits a form in a browser, and terminals are embedded in
# other programs. So it is pressed only in these document editors, by their window class or name.
_DOCUMENT_EDITORS = re.compile(
    r"libreoffice(-writer)?|soffice|abiword|thunderbird|(org\.\w+\.)?"
    r"(gedit|texteditor|gnome-text-editor|kwrite|mousepad|pluma)"
    r"|textedit|pages|notes|mail|microsoft (word|outlook)"  # macOS
    r"|notepad|wordpadclass|opusapp|salframe",  # Windows
    re.IGNORECASE,
)


class KeyboardSink:
    """Types each edit, but erases only what it typed and knows to be still before the caret.

    Edits stay pending while a modifier or the hotkey is held. Text that cannot be typed is appended
    to `recovery_path`. `line_breaks` presses Enter in every application.
    """

    def __init__(self, keyboard: Keyboard, recovery_path: Path, line_breaks: bool = False) -> None:
        keyboard.check_typing()
        self._keyboard, self._recovery_path, self._line_breaks = (
            keyboard,
            recovery_path,
            line_breaks,
        )
        self._pending_text = ""
        self._pending_removal_count = 0  # characters to erase before `_pending_text` is typed
        # What was typed for each of the last dictated characters: that character, a space or "".
        self._typed: list[str] = []
        self._window: FocusedWindow | None = None
        self._needs_space = False
        self._has_explained_line_breaks = False

    def apply_edit(self, removed: str, added: str) -> None:
        kept_count = len(self._pending_text) - len(removed)
        self._pending_removal_count += max(-kept_count, 0)
        self._pending_text = self._pending_text[: max(kept_count, 0)] + added
        self.flush_edits()

    def flush_edits(self) -> None:
        """Type what is pending, unless a modifier is held."""
        try:
            while self._has_pending_edits() and not self._keyboard.is_modifier_pressed():
                self._update_caret_state()
                if self._pending_removal_count:
                    self._erase_batch()
                else:
                    self._type_batch()
        except AsradaptError as error:
            self._save_pending_text(str(error))

    def drain_edits(self) -> None:
        """Wait for modifiers to be released, so that nothing stays pending."""
        deadline_s = time.monotonic() + MODIFIER_RELEASE_TIMEOUT_S
        self.flush_edits()
        while self._has_pending_edits() and time.monotonic() < deadline_s:
            time.sleep(0.02)
            self.flush_edits()
        if self._has_pending_edits():
            self._save_pending_text("a modifier key is held.")

    def commit_text(self) -> None:
        """Never erase the text typed so far."""
        self._typed.clear()

    def _has_pending_edits(self) -> bool:
        return bool(self._pending_text or self._pending_removal_count)

    def _update_caret_state(self) -> None:
        window, user_input = self._keyboard.get_focused_window(), self._keyboard.poll_user_input()
        if window != self._window:
            self._window, user_input = window, UserInput.CARET_MOVED
        if user_input:
            self._typed.clear()
        if user_input is UserInput.CARET_MOVED:
            self._needs_space = False

    def _erase_batch(self) -> None:
        count = self._pending_removal_count
        # Applications differ in whether Backspace removes a combining sequence or a part of it.
        text = "".join(self._typed[-count:])
        if count > len(self._typed) or any(
            unicodedata.category(c) in ("Mn", "Mc", "Cf") for c in text
        ):
            log.warning("Nothing was erased: the text before the caret may not be what was typed.")
            self._pending_removal_count = 0
            self._typed.clear()
            return
        count = min(count, self._keyboard.batch_size)
        if keystroke_count := len("".join(self._typed[-count:])):
            self._keyboard.press_backspace(keystroke_count)
        del self._typed[-count:]
        self._pending_removal_count -= count
        if preceding := next(filter(None, reversed(self._typed)), ""):
            self._needs_space = not preceding.isspace()

    def _type_batch(self) -> None:
        if self._pending_text[0] == "\n" and self._is_enter_allowed():
            self._keyboard.press_enter()
            typed, self._needs_space = ["\n"], False
        else:
            line = self._pending_text[0] + self._pending_text[1:].partition("\n")[0]
            typed = [self._map_character(char) for char in line[: self._keyboard.batch_size]]
            if text := "".join(typed):
                self._keyboard.type_text(text)
        self._typed += typed
        self._pending_text = self._pending_text[len(typed) :]

    def _map_character(self, character: str) -> str:
        """Control characters become a space, which is dropped if there is nothing to separate."""
        if character == " " or unicodedata.category(character) in ("Cc", "Zl", "Zp"):
            character = " " if self._needs_space else ""
        self._needs_space = bool(character.strip(" "))
        return character

    def _is_enter_allowed(self) -> bool:
        application = self._window.application if self._window else ""
        if self._line_breaks or _DOCUMENT_EDITORS.fullmatch(application):
            return True
        if not self._has_explained_line_breaks:
            log.warning(
                "A line break was typed as a space, because Enter may run a command or send a "
                "message in this application. --line-breaks presses Enter everywhere."
            )
        self._has_explained_line_breaks = True
        return False

    def _save_pending_text(self, cause: str) -> None:
        text, self._pending_text, self._pending_removal_count = self._pending_text, "", 0
        self._typed.clear()
        try:
            with open_private(self._recovery_path, "a", encoding="utf-8") as file:
                file.write(text + "\n" if text else "")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            log.warning(
                "Typing failed: %s Saving failed too (%s). The text: %s", cause, error, text
            )
        else:
            log.warning("Typing failed: %s The text is in %s.", cause, self._recovery_path)
