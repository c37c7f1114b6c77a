"""Text spans of a document, with their timestamps."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter

from asradapt.text.documents import Document
from asradapt.text.sentences import find_sentence_spans

# Unpunctuated speech can run on for an hour as one "sentence".
MAX_SENTENCE_CHARS = 1000


@dataclass(frozen=True)
class Passage:
    document: Document
    start: int  # offsets in the document's text
    end: int

    @property
    def text(self) -> str:
        """The text with normalized whitespace."""
        return " ".join(self.document.text[self.start : self.end].split())

    @property
    def start_s(self) -> float | None:
        return self._find_cue(self.start)[1] if self.document.times else None

    @property
    def end_s(self) -> float | None:
        return self._find_cue(self.end - 1)[2] if self.document.times else None

    def extend_to(self, last: Passage) -> Passage:
        return Passage(self.document, self.start, last.end)

    def _find_cue(self, offset: int) -> tuple[int, float, float]:
        times = self.document.times
        return times[max(bisect_right(times, offset, key=itemgetter(0)) - 1, 0)]


def create_document_passage(document: Document) -> Passage:
    return Passage(document, 0, len(document.text))


def split_passage(passage: Passage, lang: str, lines: bool = False) -> list[Passage]:
    """Split into sentences, or into non-blank lines if `lines` or the document has timestamps."""
    document, offset = passage.document, passage.start
    text = document.text[offset : passage.end]
    if lines or document.times:
        spans = _find_line_spans(text)
    else:
        spans = [
            part
            for span in find_sentence_spans(text, lang)
            for part in _split_long_span(text, *span)
        ]
    return [Passage(document, offset + start, offset + end) for start, end in spans]


def _find_line_spans(text: str) -> list[tuple[int, int]]:
    spans, start = [], 0
    for line in text.split("\n"):
        if line.strip():
            spans.append((start, start + len(line)))
        start += len(line) + 1
    return spans


def _split_long_span(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Split a span of over MAX_SENTENCE_CHARS at spaces, into spans of typical sentence length."""
    cuts, step = [start], MAX_SENTENCE_CHARS // 8
    while end - start > MAX_SENTENCE_CHARS and end - cuts[-1] > 2 * step:
        space = text.find(" ", cuts[-1] + step, cuts[-1] + 2 * step)
        cuts.append(space if space >= 0 else cuts[-1] + step)
    return list(pairwise([*cuts, end]))
