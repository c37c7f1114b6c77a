"""Selecting and applying edits that move words from one hypothesis into another."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from asradapt.text.word import Word


class Span(Protocol):
    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


def select_disjoint_spans[SpanType: Span](spans: Iterable[SpanType]) -> list[SpanType]:
    """Return the `spans`, given best first, that neither overlap nor touch a selected one."""
    selected: list[SpanType] = []
    for span in spans:
        if all(span.end < other.start or other.end < span.start for other in selected):
            selected.append(span)
    return selected


def clip_word_times(
    words: Sequence[Word], preceding: Sequence[Word], following: Sequence[Word]
) -> list[Word]:
    """Clip the times of `words` to the gap between their new neighbors."""
    min_s = preceding[-1].end_s if preceding else 0.0
    max_s = following[0].start_s if following else float("inf")
    return [
        word._replace(
            start_s=min(max(word.start_s, min_s), max_s), end_s=min(max(word.end_s, min_s), max_s)
        )
        for word in words
    ]
