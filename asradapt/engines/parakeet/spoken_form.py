"""From the written words of the second pass to the spoken words that a stream takes."""

from collections.abc import Sequence

from asradapt.decoding.edit_proposals import SpokenWords
from asradapt.decoding.word_fusion import list_spoken_forms
from asradapt.decoding.word_timing import to_spoken_words
from asradapt.text.word import Word
from asradapt.text.word_alignment import distribute_time_span

type Numerals = dict[tuple[float, tuple[str, ...]], SpokenWords]  # by start time and usual form


def find_numerals(words: Sequence[Word], spoken: Sequence[SpokenWords], lang: str) -> Numerals:
    """Return the numerals that were not spoken in the usual way: "318" as "three one eight"."""
    return {
        (word.start_s, usual): form
        for word, form in zip(words, spoken, strict=True)
        if form != (usual := list_spoken_forms(word.text, lang)[0])
    }


def verbalize_words(words: Sequence[Word], numerals: Numerals, lang: str) -> tuple[Word, ...]:
    """Convert written words to spoken ones, and carry `unbiased` over to them."""
    groups: list[list[Word]] = []  # the spoken words of one written form
    for word in to_spoken_words(words, lang):
        if word.written or not groups:
            groups.append([])
        groups[-1].append(word)
    result, pending = [], list(reversed(words))
    for group in groups:
        first, written = group[0], group[0].written or ""
        sources: list[Word] = []
        while pending and len(" ".join(word.text for word in sources)) < len(written):
            sources.append(pending.pop())
        if form := numerals.get((first.start_s, tuple(word.text for word in group))):
            group = distribute_time_span(form, first.start_s, group[-1].end_s, first.confidence)
        reading = None
        if any(word.unbiased is not None for word in sources):
            readings = (word.text if word.unbiased is None else word.unbiased for word in sources)
            reading = " ".join(filter(None, readings))
        result.append(group[0]._replace(written=written, unbiased=reading))
        result += (word._replace(written="", unbiased=reading and "") for word in group[1:])
    return tuple(result)
