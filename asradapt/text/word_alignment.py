"""Aligning words with a time span, and with another word sequence."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from asradapt.text.word import Word


class WordEdit(NamedTuple):
    """`source[source_start:source_end]` is replaced by `target[target_start:target_end]`."""

    source_start: int
    source_end: int
    target_start: int
    target_end: int


def distribute_time_span(
    texts: Sequence[str], start_s: float, end_s: float, confidence: float = 1.0
) -> list[Word]:
    """Return a word for each of `texts`, in equal consecutive parts of the time span."""
    end_s = max(start_s, end_s)
    times_s = [start_s + (end_s - start_s) * index / len(texts) for index in range(len(texts))]
    times_s.append(end_s)
    return [
        Word(text, times_s[index], times_s[index + 1], confidence)
        for index, text in enumerate(texts)
    ]


def diff_words(source: Sequence[str], target: Sequence[str]) -> list[WordEdit]:
    """Return the spans that differ, in order. An insertion or a deletion has one empty side."""
    opcodes = SequenceMatcher(None, source, target, autojunk=False).get_opcodes()
    return [WordEdit(*offsets) for tag, *offsets in opcodes if tag != "equal"]
