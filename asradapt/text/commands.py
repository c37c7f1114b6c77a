"""Finds the spoken commands in one utterance."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from asradapt.text.command_context import CONTEXT_WORD_COUNT, Context, is_literal_use
from asradapt.text.forms import WrittenForms
from asradapt.text.languages.rules import get_language_rules, parse_pairs, parse_word_set
from asradapt.text.number_parser import get_number_parser
from asradapt.text.written import find_number_spans
from asradapt.text.written_tokens import SENTENCE_END_PUNCTUATION, Token, split_clauses

CLAUSE_PUNCTUATION = (".", ",", "?", "!", ":", ";", "...")
SENTENCE_ENDS = (".", "?", "!", "\n", "\n\n")
_BOUNDARY_PAUSE_S = 0.4  # words on the two sides of such a pause are not one phrase
_MAX_PAUSE_IN_COMMAND_S = 1.0
_MIN_SPELLED_CHARACTERS = 2
_NATO_ALPHABET = parse_word_set("""alpha alfa bravo charlie delta echo foxtrot golf hotel india
    juliet juliett kilo lima mike november oscar papa quebec romeo sierra tango uniform victor
    whiskey whisky yankee zulu""")
# What recognizers output for the names of letters. These count only before another letter.
_LETTER_HOMOPHONES = parse_pairs("""be=b, bee=b, see=c, sea=c, gee=g, eye=i, jay=j, kay=k, oh=o,
    pee=p, cue=q, queue=q, are=r, tea=t, tee=t, you=u, ex=x, why=y, elle=l, aime=m, et=e, à=a""")
_CAPITAL_PREFIXES = ("capital", "cap", "majuscule")


class Command(NamedTuple):
    start: int
    end: int
    action: str  # a value of `LanguageRules.commands`, or "snippet"
    text: str = ""  # the text to insert, for "spell" and "snippet"


class CommandParser:
    def __init__(self, tokens: Sequence[Token], forms: WrittenForms, lang: str) -> None:
        self._tokens, self._forms, self._rules = tokens, forms, get_language_rules(lang)
        self._words = [" ".join(token.spoken) for token in tokens]
        self._inside_number: set[int] = set()  # gaps, as in "trois virgule cinq"
        offset = 0
        for clause in split_clauses(tokens):
            for span in find_number_spans(clause, lang):
                self._inside_number.update(range(offset + span.start + 1, offset + span.end))
            offset += len(clause)

    def _get_pause_s(self, index: int) -> float:
        return self._tokens[index].word.start_s - self._tokens[index - 1].word.end_s

    def _is_boundary(self, index: int) -> bool:
        """Whether a pause, punctuation or the utterance's edge precedes the token at `index`."""
        if not 0 < index < len(self._tokens):
            return True
        return bool(self._tokens[index - 1].suffix) or self._get_pause_s(index) >= _BOUNDARY_PAUSE_S

    def _match_phrase(self, start: int, phrases: dict[str, str]) -> tuple[str, int]:
        """Return the longest key of `phrases` at `start` and its end, or ("", start)."""
        longest, phrase = ("", start), ""
        max_length = max(map(len, phrases), default=0)
        for index in range(start, len(self._tokens)):
            phrase = f"{phrase} {self._words[index]}".lstrip()
            if len(phrase) > max_length or (index > start and self._ends_phrase(index)):
                break
            if phrase in phrases:
                longest = phrase, index + 1
        return longest

    def _ends_phrase(self, index: int) -> bool:
        is_sentence_end = not SENTENCE_END_PUNCTUATION.isdisjoint(self._tokens[index - 1].suffix)
        return is_sentence_end or self._get_pause_s(index) > _MAX_PAUSE_IN_COMMAND_S

    def _collect_context(self, indexes: Iterable[int], gap_offset: int) -> list[str]:
        words: list[str] = []
        for index in indexes:
            if len(words) >= CONTEXT_WORD_COUNT or self._is_boundary(index + gap_offset):
                break
            words += self._tokens[index].spoken[:: -1 if gap_offset else 1]
        return (words + [""] * CONTEXT_WORD_COUNT)[:CONTEXT_WORD_COUNT]

    def _parse_letters(self, start: int) -> tuple[str, int]:
        """Return the characters spelled out from `start`, and their end."""
        parser = get_number_parser(self._rules.code)
        text, result, modifier = "", ("", start), ""
        for index in range(start, len(self._tokens)):
            token, word = self._tokens[index], self._words[index]
            if index > start and self._get_pause_s(index) > _MAX_PAUSE_IN_COMMAND_S:
                break
            if word in (*_CAPITAL_PREFIXES, "double"):
                modifier = word
                continue
            digit = parser.parse_below_100([word], 0)
            if token.word.text.isupper() or token.word.text.isdigit():  # the engine wrote "A-B-C"
                letters = "".join(filter(str.isalnum, token.word.text)).lower()
            elif all(len(part) == 1 for part in token.spoken):
                letters = "".join(token.spoken)
            elif word in _NATO_ALPHABET or word == "x ray":
                letters = word[0]
            elif digit and digit.value < 10:
                letters = str(digit.value)
            elif word in _LETTER_HOMOPHONES:
                letters = _LETTER_HOMOPHONES[word]
            else:
                break
            if modifier:
                letters = letters[0] + letters if modifier == "double" else letters.capitalize()
            text, modifier = text + letters, ""
            if word not in _LETTER_HOMOPHONES:
                result = text, index + 1
        return result

    def _parse_snippet(self, start: int, previous_end: int) -> Command | None:
        """A snippet's phrase must stand alone: "my address", but not "my address has changed"."""
        if start > previous_end and not self._is_boundary(start):
            return None
        phrase, end = self._match_phrase(start, self._forms.snippets)
        if phrase and (self._is_boundary(end) or self._match_phrase(end, self._rules.commands)[0]):
            return Command(start, end, "snippet", self._forms.snippets[phrase])
        return None

    def _parse_command(
        self, start: int, previous_end: int, follows_sentence_end: bool
    ) -> tuple[Command | None, int]:
        """Return the command at `start`, if any, and the index at which to continue."""
        commands = self._rules.commands
        phrase, end = self._match_phrase(start, commands)
        if not phrase:
            return None, start + 1
        if start in self._inside_number and not (
            self._is_boundary(start) or self._is_boundary(start + 1)
        ):
            return None, start + 1
        action = commands[phrase]
        next_phrase, next_end = self._match_phrase(end, commands)
        context = Context(
            self._collect_context(range(start - 1, previous_end - 1, -1), 1),
            self._collect_context(range(end, end if next_phrase else len(self._tokens)), 0),
            follows_sentence_end and start == previous_end,
            commands.get(next_phrase) in CLAUSE_PUNCTUATION and not self._is_boundary(end),
        )
        if is_literal_use(phrase, context, self._rules, self._forms.ordinary_uses):
            return None, start + 1 if phrase == "point virgule" else end  # "ce point, ..."
        if action == "literal":
            literal_end = max(next_end, self._match_phrase(end, self._forms.snippets)[1])
            return (Command(start, end, action) if literal_end > end else None), literal_end
        if action == "spell":
            text, letters_end = self._parse_letters(end)
            if len(text) < _MIN_SPELLED_CHARACTERS:
                return None, end
            return Command(start, letters_end, action, text), letters_end
        has_no_operand = not context.right[0] and (context.left[0] or next_phrase)
        if action in ("capitalize", "uppercase") and has_no_operand:
            return None, end
        return Command(start, end, action), end

    def find_commands(self, follows_sentence_end: bool) -> Iterator[Command]:
        """`follows_sentence_end`: whether the text is empty, or ends in a spoken sentence end."""
        index = previous_end = 0
        while index < len(self._tokens):
            if command := self._parse_snippet(index, previous_end):
                index = command.end
            else:
                command, index = self._parse_command(index, previous_end, follows_sentence_end)
            if command:
                previous_end, follows_sentence_end = command.end, command.action in SENTENCE_ENDS
                yield command
