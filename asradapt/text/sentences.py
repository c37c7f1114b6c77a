"""Sentence segmentation that does not depend on how the lines were wrapped."""

import re
from collections.abc import Iterator
from itertools import pairwise

from asradapt.text.languages.rules import LanguageRules, get_language_rules

_PARAGRAPH_BREAK = re.compile(r"[\n\f\u2029](?:(?<=\n)\s*\n|(?<!\n))")  # a leading set is faster
_TERMINATORS = ".!?…؟۔।。！？"
_CLOSERS = "\"'”’»)]_*"
_OPENERS = "\"'“‘«([_*-–— \t\n\xa0\u202f"
_SENTENCE_END = re.compile(
    rf"[{_TERMINATORS}](?:[{re.escape(_CLOSERS)}]|\s»|\[\d+\]){{0,4}}(?:(?=\s)|(?<=[。！？]))"
)
_BULLET = re.compile(r"\s*(?:[-*+•◦▪‣#]+|\d{1,2}[.)])\s")
_INITIALS = re.compile(r"(?:[^\W\d]\.-?)*[^\W\d]")
_CONTEXT_CHARS = 24

# A paragraph counts as hard-wrapped only if the length of its longest line is in this range.
_MIN_WRAP_COLUMN, _MAX_WRAP_COLUMN = 45, 135
# In a proportional font, a full line can have this fraction of the longest line's characters.
_FULL_LINE_FRACTION = 0.75
_MAX_LINES_PER_TERMINATOR = 5


def _is_sentence_end(paragraph: str, start: int, end: int, rules: LanguageRules) -> bool:
    """Return whether the terminator at `start`, with closing quotes to `end`, ends a sentence."""
    after = paragraph[end : end + _CONTEXT_CHARS].lstrip(_OPENERS)
    before = paragraph[max(0, start - _CONTEXT_CHARS) : start]
    if paragraph[start] != "." or before.endswith((".", ". ")):
        is_quoted_or_ellipsis = end > start + 1 or paragraph[start] in ".…"
        return not (after[:1].islower() and (is_quoted_or_ellipsis or not before.islower()))
    if not before or before[-1].isspace():
        return True
    previous_word = before.rsplit(None, 1)[-1].lstrip(_OPENERS).lower()
    if previous_word in rules.titles:  # but "me." and "mm." in lower case are ordinary words
        return rules.code == "fr" and previous_word in ("me", "mm") and before[-2].islower()
    if previous_word in rules.abbreviations or _INITIALS.fullmatch(previous_word):
        following = after.split(None, 1)[0].rstrip(",") if after.strip() else ""
        if previous_word in ("no", "art", "fig", "sec"):
            return not following[:1].isdigit()
        return (
            following[:1].isupper() and following.lower().split("'")[0] in rules.sentence_starters
        )
    if (
        previous_word.isdigit() and len(previous_word) <= 2
    ):  # the number of a list item begins its sentence
        line = before.rpartition("\n")[2]
        return line.strip() != previous_word
    return True


def _find_hard_line_breaks(
    paragraph: str, terminator_count: int, rules: LanguageRules
) -> Iterator[int]:
    """Yield the offsets of line breaks that end a heading, list item or unpunctuated sentence."""
    lines = paragraph.split("\n")
    width = max(_MIN_WRAP_COLUMN, max(map(len, lines)))
    ends_with_punctuation = (
        paragraph.rstrip().rstrip(_CLOSERS).endswith((*_TERMINATORS, ":", ";", ","))
    )
    is_unpunctuated = (
        not ends_with_punctuation and terminator_count * _MAX_LINES_PER_TERMINATOR < len(lines)
    )
    offset = -1
    for line, following in pairwise(lines):
        offset += len(line) + 1
        if _BULLET.match(following) and (
            _BULLET.match(line) or len(line) < _FULL_LINE_FRACTION * width
        ):
            yield offset
        elif not line.strip() or line.rstrip().endswith((",", ".")):
            continue
        elif is_unpunctuated:
            yield offset
        elif not following.lstrip(_OPENERS)[:1].islower():
            next_word = following.strip().partition(" ")[0]
            next_word_fits = (
                len(line) + len(next_word) < _FULL_LINE_FRACTION * width or width > _MAX_WRAP_COLUMN
            )
            if next_word_fits and line.rsplit(None, 1)[-1].lower() not in rules.non_final_words:
                yield offset


def _find_boundaries(paragraph: str, rules: LanguageRules) -> list[int]:
    boundaries = [
        match.end()
        for match in _SENTENCE_END.finditer(paragraph)
        if _is_sentence_end(paragraph, match.start(), match.end(), rules)
    ]
    if "\n" in paragraph:
        boundaries = sorted(
            [*boundaries, *_find_hard_line_breaks(paragraph, len(boundaries), rules)]
        )
    return [*boundaries, len(paragraph)]


def _split_paragraphs(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    for separator in _PARAGRAPH_BREAK.finditer(text):
        yield start, text[start : separator.start()]
        start = separator.end()
    yield start, text[start:].rstrip()


def find_sentence_spans(text: str, lang: str) -> list[tuple[int, int]]:
    """Return the start and end offsets of each sentence. Only whitespace is between them."""
    rules = get_language_rules(lang)
    spans = []
    for offset, paragraph in _split_paragraphs(text):
        start = 0
        for end in _find_boundaries(paragraph, rules):
            sentence = paragraph[start:end].lstrip()
            if sentence:
                sentence_start = offset + end - len(sentence)
                spans.append((sentence_start, sentence_start + len(sentence.rstrip())))
            start = end
    return spans


def split_sentences(text: str, lang: str) -> list[str]:
    """Return the sentences in written form, with whitespace collapsed."""
    return [" ".join(text[start:end].split()) for start, end in find_sentence_spans(text, lang)]
