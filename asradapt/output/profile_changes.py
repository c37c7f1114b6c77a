"""The spans that the profile changed, as `Word.unbiased` records them."""

from collections.abc import Sequence
from typing import Any

from asradapt.output.transcript import join_words
from asradapt.text.word import Word


def group_by_change(words: Sequence[Word]) -> list[list[Word]]:
    """Group the words of each changed span. An unchanged word is a group of one."""
    groups: list[list[Word]] = []
    for word in words:
        if word.unbiased == "" and groups and groups[-1][0].unbiased is not None:
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups


def build_change_records(words: Sequence[Word]) -> list[dict[str, Any]]:
    """Return the value of the JSON key `profile_changes`."""
    return [
        {
            "start": round(span[0].start_s, 2),
            "end": round(span[-1].end_s, 2),
            "text": join_words(span),
            "unbiased": span[0].unbiased,
        }
        for span in group_by_change(words)
        if span[0].unbiased is not None
    ]
