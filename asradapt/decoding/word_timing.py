"""From an engine's timed written tokens to spoken words, and to an n-best list per sentence."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.text.sentences import find_sentence_spans
from asradapt.text.spoken import verbalize_text
from asradapt.text.word import Word
from asradapt.text.word_alignment import diff_words, distribute_time_span

_verbalize_token = lru_cache(10_000)(verbalize_text)


def align_boundaries(source: Sequence[str], target: Sequence[str]) -> dict[int, int]:
    """Map each word boundary of `source` that is not inside an edit to its index in `target`."""
    boundaries: dict[int, int] = {}
    start = shift = 0
    for edit in diff_words(source, target):
        boundaries |= {index: index + shift for index in range(start, edit.source_start + 1)}
        start, shift = edit.source_end, edit.target_end - edit.source_end
    boundaries |= {index: index + shift for index in range(start, len(source) + 1)}
    return boundaries | {0: 0, len(source): len(target)}


def to_spoken_words(tokens: Sequence[Word], lang: str) -> tuple[Word, ...]:
    """Verbalize `tokens`, whose `text` is written form, and set `Word.written` on the result.

    The spoken words of a token divide its time span and have its confidence. Tokens that are
    verbalized together ("$7 billion") or not spoken at all ("-") join into one written form.
    """
    spoken = verbalize_text(" ".join(token.text for token in tokens), lang)
    if not spoken:
        return ()
    isolated = [_verbalize_token(token.text, lang) for token in tokens]
    boundaries = align_boundaries(list(chain.from_iterable(isolated)), spoken)
    offsets = list(accumulate(map(len, isolated), initial=0))
    # For each spoken word that starts a group, the index of the group's first token.
    starts = {boundaries[offset]: i for i, offset in enumerate(offsets) if offset in boundaries}
    starts |= {0: 0, len(spoken): len(tokens)}
    words = []
    for (start, token_start), (end, token_end) in pairwise(sorted(starts.items())):
        group = tokens[token_start:token_end]
        confidence = min(token.confidence for token in group)
        first, *rest = distribute_time_span(
            spoken[start:end], group[0].start_s, group[-1].end_s, confidence
        )
        words.append(first._replace(written=" ".join(token.text for token in group)))
        words += (word._replace(written="") for word in rest)
    return tuple(words)


def find_sentence_boundaries(texts: Sequence[str], lang: str) -> list[int]:
    """Return the index of each sentence's first written form, and then `len(texts)`."""
    indices = [index for index, text in enumerate(texts) if text]
    offsets = list(accumulate((len(texts[index]) + 1 for index in indices), initial=0))
    indices.append(len(texts))
    spans = find_sentence_spans(" ".join(filter(None, texts)), lang)
    return sorted({0, len(texts), *(indices[bisect_left(offsets, start)] for start, _ in spans)})


def split_nbest_by_sentence(nbest: NBest, lang: str) -> Iterator[NBest]:
    """For each sentence of the first hypothesis, yield the distinct alternatives to it."""
    texts = [[word.written or "" for word in hypothesis.words] for hypothesis in nbest]
    alignments = [align_boundaries(texts[0], other) for other in texts]
    for start, end in pairwise(find_sentence_boundaries(texts[0], lang)):
        alternatives: dict[tuple[str, ...], Hypothesis] = {}
        for hypothesis, boundaries in zip(nbest, alignments, strict=True):
            if start in boundaries and end in boundaries:
                words = hypothesis.words[boundaries[start] : boundaries[end]]
                if words and words[0].written:
                    key = tuple(word.text for word in words)
                    alternatives.setdefault(key, Hypothesis(words, hypothesis.score))
        yield list(alternatives.values())
