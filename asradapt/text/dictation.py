"""The text of a dictation: formatted utterances, with their spoken commands applied."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from asradapt.text.commands import CLAUSE_PUNCTUATION, SENTENCE_ENDS, Command, CommandParser
from asradapt.text.forms import WrittenForms
from asradapt.text.languages.rules import get_language_rules
from asradapt.text.punctuation import append_punctuation
from asradapt.text.word import Word
from asradapt.text.written import capitalize_first_word, write_tokens
from asradapt.text.written_tokens import SENTENCE_END_PUNCTUATION, Token, tokenize_words

_OPENING = ("(", "[", "{", "“", "«")
_CLOSING = (")", "]", "}", "”", "»")
_TRAILING_PUNCTUATION = re.compile(r"\s*[.,;:!?…]+$")
_SENTENCE_END = re.compile(r"(?:^|[.?!\n])[ )\]}”»(\[{“«]*\Z")
# Matched against the reversed text: trailing punctuation, then the word.
_REVERSED_LAST_WORD = re.compile(r"\W*(?:[^\s(\[{“«]+)?")
_MAX_WORD_CHARS = 500


@dataclass(frozen=True)
class _State:
    """How the next text attaches to the text so far."""

    starts_sentence: bool = True
    needs_space: bool = False
    engine_punctuation: str = ""  # at the end of the text; spoken punctuation replaces it
    next_case: str = ""  # "capitalize" or "uppercase", for one word
    is_uppercase_on: bool = False


class _UndoRecord(NamedTuple):
    """What restores the text as it was before an utterance."""

    kept_length: int
    removed_text: str
    state: _State


class DictatedText:
    """`forms` can be replaced between utterances, to apply a changed word list."""

    def __init__(self, forms: WrittenForms, lang: str) -> None:
        self.forms = forms
        self._lang, self._rules = lang, get_language_rules(lang)
        self._text, self._state = "", _State()
        self._history: list[_UndoRecord] = []
        self._current = self._create_undo_record()

    @property
    def text(self) -> str:
        return self._text

    def add(self, words: Sequence[Word]) -> None:
        """Append one utterance. A command can also change the end of the earlier text."""
        tokens = tokenize_words(words, self._lang)
        follows_sentence_end = self._state.starts_sentence and not self._state.engine_punctuation
        parser = CommandParser(tokens, self.forms, self._lang)
        self._current = self._create_undo_record()
        start = 0
        for command in parser.find_commands(follows_sentence_end):
            self._append_tokens(tokens[start : command.start])
            self._apply_command(command, tokens[command.end - 1].suffix)
            start = command.end
        self._append_tokens(tokens[start:])
        if self._current != self._create_undo_record():
            self._history.append(self._current)

    def _create_undo_record(self) -> _UndoRecord:
        return _UndoRecord(len(self._text), "", self._state)

    def _undo(self) -> None:
        """Revert the current utterance or, if it has changed nothing yet, the previous one."""
        is_unchanged = self._current == self._create_undo_record()
        record = self._history.pop() if is_unchanged and self._history else self._current
        self._text = self._text[: record.kept_length] + record.removed_text
        self._state = record.state
        self._current = self._create_undo_record()

    def _truncate(self, length: int) -> None:
        kept_length, removed_text, state = self._current
        if length < kept_length:
            self._current = _UndoRecord(
                length, self._text[length:kept_length] + removed_text, state
            )
        self._text = self._text[:length]

    def _append_text(self, text: str, engine_suffix: str) -> None:
        """Append `text`, which ends with `engine_suffix`, in the case that the state requires."""
        state = self._state
        if state.is_uppercase_on:
            text = self._rules.to_uppercase(text)
        elif state.next_case:
            first, space, rest = text.partition(" ")
            text = self._get_case_function(state.next_case)(first) + space + rest
        elif state.starts_sentence:
            text = capitalize_first_word(text, self._lang)
        self._text += " " * state.needs_space + text
        punctuation = _TRAILING_PUNCTUATION.search(engine_suffix)
        self._state = _State(
            starts_sentence=not SENTENCE_END_PUNCTUATION.isdisjoint(engine_suffix),
            needs_space=True,
            engine_punctuation=punctuation[0] if punctuation else "",
            is_uppercase_on=state.is_uppercase_on,
        )

    def _get_case_function(self, action: str) -> Callable[[str], str]:
        to_uppercase = self._rules.to_uppercase
        if action.startswith("uppercase"):
            return to_uppercase
        return lambda text: to_uppercase(text[:1]) + text[1:]

    def _append_tokens(self, tokens: Sequence[Token]) -> None:
        if not tokens:
            return
        first = tokens[0]
        if first.starts_sentence and not self._state.starts_sentence and self._is_common(tokens):
            text = self._rules.to_lowercase(first.word.text)
            tokens = [first._replace(word=first.word._replace(text=text)), *tokens[1:]]
        text = " ".join(word.text for word in write_tokens(tokens, self.forms, self._lang))
        suffix = tokens[-1].suffix
        self._append_text(text, suffix)
        if tokens[-1].word.text.endswith(".") and suffix == ".":  # the period of "U.S." must stay
            self._state = replace(self._state, engine_punctuation="")

    def _is_common(self, tokens: Sequence[Token]) -> bool:
        """Whether the first token is capitalized only because the engine began a sentence."""
        first, word = tokens[0], tokens[0].spoken[0]
        if not first.word.text.istitle() or self.forms.get_spelling(word) != word:
            return False
        if word in self._rules.sentence_starters:
            return True
        starts_name = len(tokens) > 1 and not first.suffix and tokens[1].word.text.istitle()
        return not starts_name and not first.word.text.endswith(".")

    def _remove_engine_punctuation(self) -> None:
        if punctuation := self._state.engine_punctuation:
            self._truncate(len(self._text) - len(punctuation))
            self._state = replace(self._state, starts_sentence=False, engine_punctuation="")

    def _find_last_word(self) -> int:
        match = _REVERSED_LAST_WORD.match(self._text[: -_MAX_WORD_CHARS - 1 : -1])
        return len(self._text) - (match.end() if match else 0)

    def _delete_last_word(self) -> None:
        self._truncate(len(self._text[: self._find_last_word()].rstrip(" ")))
        self._state = _State(
            starts_sentence=bool(_SENTENCE_END.search(self._text[-_MAX_WORD_CHARS:])),
            needs_space=self._text[-1:] not in ("", "\n", "(", "[", "{", "“"),
            is_uppercase_on=self._state.is_uppercase_on,
        )

    def _append_punctuation(self, mark: str, engine_suffix: str) -> None:
        is_comma = self._state.engine_punctuation == ","
        if mark in (*CLAUSE_PUNCTUATION, "-", "–") or (is_comma and mark in (*_CLOSING, "(", "[")):
            self._remove_engine_punctuation()
        state = replace(self._state, engine_punctuation="")
        if mark in (*_OPENING, "–"):
            self._text += " " * state.needs_space + mark
            self._state = replace(state, needs_space=mark in ("«", "–"))
            return
        self._text = append_punctuation(self._text, mark, self._lang)
        self._state = replace(
            state,
            starts_sentence=mark in SENTENCE_ENDS or (mark in _CLOSING and state.starts_sentence),
            needs_space=mark != "-" and not mark.isspace(),
        )
        if mark in _CLOSING and engine_suffix == "." and not state.starts_sentence:
            self._text += engine_suffix
            self._state = replace(self._state, starts_sentence=True, engine_punctuation=".")

    def _apply_command(self, command: Command, engine_suffix: str) -> None:
        match command.action:
            case "undo":
                self._undo()
            case "delete_word":
                self._delete_last_word()
            case "literal":
                pass  # the parser leaves the phrase after it as text
            case "capitalize" | "uppercase":
                self._state = replace(self._state, next_case=command.action)
            case "uppercase_on" | "uppercase_off":
                self._state = replace(self._state, is_uppercase_on=command.action == "uppercase_on")
            case "capitalize_last" | "uppercase_last":
                start = self._find_last_word()
                word = self._get_case_function(command.action)(self._text[start:])
                self._truncate(start)
                self._text += word
            case "spell":
                spelling = self.forms.get_profile_spelling(command.text) or command.text
                self._append_text(spelling + engine_suffix, engine_suffix)
            case "snippet":
                self._text += " " * self._state.needs_space + command.text
                self._state = _State(
                    starts_sentence=bool(_SENTENCE_END.search(command.text)),
                    needs_space=not command.text[-1].isspace(),
                    is_uppercase_on=self._state.is_uppercase_on,
                )
            case mark:
                self._append_punctuation(mark, engine_suffix)
