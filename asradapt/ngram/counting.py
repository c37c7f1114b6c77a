"""Counting the n-grams of a corpus.

An n-gram is its first word plus its suffix, the (n-1)-gram that follows. Sorting those pairs puts
the n-grams in the order of `NgramTable`. It is done for one range of first words at a time, so
that the sort needs little memory whatever the size of the text.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.batches import split_batches
from asradapt.ngram.corpus import count_ids
from asradapt.ngram.model import EOS
from asradapt.ngram.sorting import find_keys, mark_run_starts, sort_keys
from asradapt.system.parallel import map_in_threads

SHARD_TOKENS = 1 << 20
MAX_SHARDS = 64  # each shard scans the whole text


@dataclass(frozen=True)
class NgramCounts:
    """The n-grams of one order. `keys` are those of `NgramTable`."""

    keys: NDArray[np.int64]
    counts: NDArray[np.int32]
    suffixes: NDArray[np.int32]  # rows one order down, without the first word
    first_word_rows: NDArray[np.int64]  # word w begins rows [first_word_rows[w], [w + 1])


def count_ngrams(ids: NDArray[np.int32], vocabulary_size: int, order: int) -> list[NgramCounts]:
    """Return the counts of each order, for sentences of ids below `vocabulary_size`."""
    word_counts = count_ids(ids, vocabulary_size)
    unigrams = NgramCounts(
        np.arange(vocabulary_size),
        word_counts.astype(np.int32),
        np.zeros(vocabulary_size, np.int32),
        np.arange(vocabulary_size + 1),
    )
    levels = [unigrams]
    shards = _split_word_ranges(word_counts)
    rows = ids
    for length in range(2, order + 1):
        level, rows = _count_next_order(ids, rows, levels[-1], shards, with_rows=length < order)
        levels.append(level)
    return levels


def add_counts(total: list[NgramCounts], part: list[NgramCounts]) -> list[NgramCounts]:
    """Return the sum of two texts' counts. Both lists are emptied, to free memory early."""
    levels = [total.pop(0)]
    levels[0].counts[:] += part.pop(0).counts
    vocabulary_size = len(levels[0].keys)
    old_rows = new_rows = levels[0].keys  # the merged rows of each text's lower order
    while total:
        old = _renumber_rows(total.pop(0), old_rows, vocabulary_size)
        new = _renumber_rows(part.pop(0), new_rows, vocabulary_size)
        existing_rows = find_keys(old.keys, new.keys)
        old.counts[existing_rows[existing_rows >= 0]] += new.counts[existing_rows >= 0]
        added_rows = np.flatnonzero(existing_rows < 0)
        indices = np.searchsorted(old.keys, new.keys[added_rows])
        keys = np.insert(old.keys, indices, new.keys[added_rows])
        if total:
            old_rows, new_rows = np.searchsorted(keys, old.keys), np.searchsorted(keys, new.keys)
        counts, suffixes = old.counts, old.suffixes
        del old
        counts = np.insert(counts, indices, new.counts[added_rows])
        suffixes = np.insert(suffixes, indices, new.suffixes[added_rows])
        first_word_rows = np.searchsorted(keys, levels[-1].first_word_rows * vocabulary_size)
        levels.append(NgramCounts(keys, counts, suffixes, first_word_rows))
    return levels


def _renumber_rows(
    level: NgramCounts, lower_rows: NDArray[np.int64], vocabulary_size: int
) -> NgramCounts:
    """Update the keys and suffixes of `level` in place to the new rows of the order below."""
    for batch in split_batches(len(level.keys)):
        histories = level.keys[batch] // vocabulary_size
        level.keys[batch] += (lower_rows[histories] - histories) * vocabulary_size
        level.suffixes[batch] = lower_rows[level.suffixes[batch]]
    return level


def _split_word_ranges(word_counts: NDArray[np.int64]) -> list[range]:
    """Split the word ids into ranges that cover about equal fractions of the text."""
    totals = np.cumsum(word_counts)
    token_count = int(totals[-1])
    step = max(SHARD_TOKENS, token_count // MAX_SHARDS)
    split_points = np.searchsorted(totals, np.arange(step, token_count, step)).tolist()
    return [range(*ends) for ends in pairwise(sorted({0, *split_points, len(word_counts)}))]


def _find_positions(ids: NDArray[np.int32], words: range) -> NDArray[np.int64]:
    """Return the indices in `ids` of the word ids in `words`, except EOS."""
    position_batches = [np.empty(0, np.int64)]
    for batch in split_batches(len(ids), 1 << 18):
        part = ids[batch]
        is_in_range = (part - words.start).view(np.uint32) < len(words)  # lower ids wrap around
        if EOS in words:
            is_in_range &= part != EOS
        position_batches.append(np.flatnonzero(is_in_range) + batch.start)
    return np.concatenate(position_batches)


def _count_next_order(
    ids: NDArray[np.int32],
    lower_rows: NDArray[np.int32],
    lower: NgramCounts,
    shards: list[range],
    *,
    with_rows: bool,
) -> tuple[NgramCounts, NDArray[np.int32]]:
    """Count the n-grams one word longer than `lower`.

    `lower_rows` gives the row of the n-gram that starts at each index in the text, or -1 where
    the sentence ends too soon. The same is returned for the new order if `with_rows` is set.
    """
    vocabulary_size = len(lower.first_word_rows) - 1
    suffix_bits = len(lower.keys).bit_length()

    def count_shard(words: range) -> tuple[NDArray, ...]:
        positions = _find_positions(ids, words)
        suffixes: NDArray = lower_rows[1:][positions]
        positions, suffixes = positions[suffixes >= 0], suffixes[suffixes >= 0]
        pairs = (ids[positions] - np.int64(words.start)) << suffix_bits | suffixes
        if with_rows:
            pairs, indices = sort_keys(pairs)
            positions = positions[indices]
        else:
            pairs.sort()
        starts = np.flatnonzero(mark_run_starts(pairs))
        counts = np.diff(starts, append=len(pairs))
        pairs = pairs[starts]
        first_words, suffixes = pairs >> suffix_bits, pairs & ((1 << suffix_bits) - 1)

        suffix_keys = lower.keys[suffixes]
        middles = suffix_keys // vocabulary_size
        # Every shorter n-gram is a history unless it ends a sentence, and their order is kept.
        low, high = lower.first_word_rows[[words.start, words.stop]]
        histories = np.flatnonzero(lower.keys[low:high] % vocabulary_size != EOS) + low
        histories = histories[lower.counts[histories] > 0]
        new_history = mark_run_starts(first_words) | mark_run_starts(middles)
        keys = (histories[np.cumsum(new_history) - 1] - middles) * vocabulary_size + suffix_keys
        return keys, counts, suffixes, np.bincount(first_words, minlength=len(words)), positions

    # Allocate for the worst case. Pages that are never written use no memory.
    keys = np.empty(len(ids), np.int64)
    counts, suffixes = np.empty(len(ids), np.int32), np.empty(len(ids), np.int32)
    rows = np.full(len(ids) if with_rows else 0, -1, np.int32)
    per_first_word, end = [np.zeros(1, np.int64)], 0
    for *columns, per_word, positions in map_in_threads(count_shard, shards):
        start, end = end, end + len(columns[0])
        keys[start:end], counts[start:end], suffixes[start:end] = columns
        per_first_word.append(per_word)
        if with_rows:
            rows[positions] = np.repeat(np.arange(start, end, dtype=np.int32), counts[start:end])
    first_word_rows = np.cumsum(np.concatenate(per_first_word))
    return NgramCounts(keys[:end], counts[:end], suffixes[:end], first_word_rows), rows
