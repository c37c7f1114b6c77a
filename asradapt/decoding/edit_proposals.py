"""Proposing edits to the unbiased hypothesis: from other hypotheses, and from similar spellings."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein

MAX_NEIGHBORS = 3
MIN_NEIGHBOR_SIMILARITY = 0.62
MIN_NEIGHBOR_LENGTH = 4
_MAX_JOINED_PARTS = 2

type SpokenWords = tuple[str, ...]


class Edit(NamedTuple):
    """Replaces the written words from `start` up to `end` with `spoken`. Either may be empty."""

    start: int
    end: int
    spoken: SpokenWords

    def conflicts_with(self, other: Edit) -> bool:
        """Insertions and deletions move punctuation, so they also conflict with adjacent edits."""
        overlap = min(self.end, other.end) - max(self.start, other.start)
        are_substitutions = all(edit.spoken and edit.start < edit.end for edit in (self, other))
        return overlap > 0 or (overlap == 0 and not are_substitutions)


def flatten_words(words: Sequence[SpokenWords]) -> SpokenWords:
    return tuple(chain.from_iterable(words))


def propose_differences(words: Sequence[SpokenWords], other: Sequence[str]) -> Iterator[Edit]:
    """Yield the edits that lead towards `other`. `words` has each written word's spoken form.

    A run of differences is proposed whole, and in the parts that a character alignment separates.
    """
    spoken = flatten_words(words)
    offsets = accumulate(map(len, words), initial=0)
    word_indices = {offset: index for index, offset in enumerate(offsets)} | {0: 0}
    blocks = SequenceMatcher(None, spoken, other, autojunk=False).get_matching_blocks()
    anchors = {(i + step, j + step) for i, j, size in blocks for step in range(size + 1)} | {(0, 0)}
    boundaries = sorted(anchor for anchor in anchors if anchor[0] in word_indices)
    for (start, other_start), (end, other_end) in pairwise(boundaries):
        old, new = spoken[start:end], tuple(other[other_start:other_end])
        if old == new:
            continue
        cuts = [(start + i, other_start + j) for i, j in _find_shared_boundaries(old, new)]
        cuts = [cut for cut in cuts if cut[0] in word_indices]
        spans = [(cuts[0], cuts[-1])]
        for part_count in range(1, _MAX_JOINED_PARTS + 1):
            spans += zip(cuts, cuts[part_count:], strict=False)
        for (i, j), (next_i, next_j) in spans:
            if spoken[i:next_i] != (replacement := tuple(other[j:next_j])):
                yield Edit(word_indices[i], word_indices[next_i], replacement)


def _find_shared_boundaries(old: SpokenWords, new: SpokenWords) -> list[tuple[int, int]]:
    """Return the pairs of word indices whose preceding spaces align, and both ends."""
    old_text, new_text = " ".join(old), " ".join(new)
    inner = [
        (old_text.count(" ", 0, i + step + 1), new_text.count(" ", 0, j + step + 1))
        for i, j, size in Levenshtein.opcodes(old_text, new_text).as_matching_blocks()
        for step in range(size)
        if old_text[i + step] == " "
    ]
    return [(0, 0), *inner, (len(old), len(new))]


class SpellingNeighbors:
    """Finds the profile's terms that are spelled like a word that the profile lacks."""

    def __init__(
        self, terms: Sequence[SpokenWords], hints: Mapping[SpokenWords, SpokenWords] | None = None
    ) -> None:
        """`hints` gives terms a second spelling: words that sound like them."""
        pairs = [(term, term) for term in terms] + list((hints or {}).items())
        pairs = [pair for pair in pairs if len("".join(pair[1])) >= MIN_NEIGHBOR_LENGTH]
        self._terms = [term for term, _ in pairs]
        self._spellings = ["".join(spelling) for _, spelling in pairs]
        self._known_words = set(flatten_words(terms))

    def propose_neighbors(self, words: Sequence[SpokenWords]) -> Iterator[Edit]:
        """An unknown word is also tried together with the word before it, and the word after."""
        spans = {
            (start, end)
            for index, word in enumerate(words)
            if not self._known_words.issuperset(word)
            for start, end in ((index, index + 1), (index - 1, index + 1), (index, index + 2))
            if start >= 0 and end <= len(words)
        }
        for start, end in sorted(spans):
            spoken = flatten_words(words[start:end])
            if len(spelling := "".join(spoken)) < MIN_NEIGHBOR_LENGTH:
                continue
            for _, _, index in process.extract(
                spelling,
                self._spellings,
                scorer=Indel.normalized_similarity,
                limit=MAX_NEIGHBORS if end - start == 1 else 1,
                score_cutoff=MIN_NEIGHBOR_SIMILARITY,
            ):
                term = self._terms[index]
                if term != spoken and term not in words[start:end]:
                    yield Edit(start, end, term)
