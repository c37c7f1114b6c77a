"""Joining words that are hyphenated across a line break."""

import io
import re
from collections.abc import Iterator

from asradapt.text.readers.files import iterate_lines

_HYPHEN_AT_LINE_END = re.compile(r"[-\xad](?<=\w.) ?\n")
_HYPHENATED_WORD = re.compile(r"\b(\w++)([-\xad]) ?\n *(\w+)")
_MAX_FRAGMENT_CHARS = 80


def dehyphenate_text(text: str) -> str:
    """Join "exam-" and "ple". The words in the rest of `text` show that "well-known" stays."""
    if not _HYPHEN_AT_LINE_END.search(text):
        return text
    tokens: set[str] = set()
    for intact_text, _ in _split_at_hyphenated_words(text):
        for line in iterate_lines(intact_text):
            tokens.update(line.split())
    vocabulary = set(re.findall(r"\w+(?:-\w+)?", " ".join(tokens).lower()))
    output = io.StringIO()
    for intact_text, match in _split_at_hyphenated_words(text):
        output.write(intact_text)
        if match:
            output.write(_join_fragments(match, vocabulary))
    return output.getvalue()


def _join_fragments(match: re.Match[str], vocabulary: set[str]) -> str:
    head, hyphen, tail = match.groups()
    if hyphen != "-" or (head + tail).lower() in vocabulary:
        return head + tail
    is_compound = (
        f"{head}-{tail}".lower() in vocabulary
        or ((head.lower() in vocabulary or len(head) > 3) and tail in vocabulary)
        or not (tail.isalpha() and tail.islower())
    )
    return f"{head}-{tail}" if is_compound else head + tail


def _split_at_hyphenated_words(text: str) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Yield each stretch of text and the hyphenated word after it; None after the last."""
    offset = 0
    # Searching only near each hyphen is much faster than trying every word.
    for hyphen in _HYPHEN_AT_LINE_END.finditer(text):
        start = max(offset, hyphen.start() - _MAX_FRAGMENT_CHARS)
        match = _HYPHENATED_WORD.search(text, start, hyphen.end() + _MAX_FRAGMENT_CHARS)
        if match and match.start(2) == hyphen.start():
            yield text[offset : match.start()], match
            offset = match.end()
    yield text[offset:], None
