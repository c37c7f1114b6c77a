"""Turning a corpus into a smoothed back-off model."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.ngram.batches import BATCH_SIZE
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.counting import NgramCounts, count_ngrams
from asradapt.ngram.model import BOS, LOG10_ZERO, MAX_ORDER, NgramModel, NgramTable
from asradapt.ngram.smoothing import SMOOTHINGS, compute_discounts
from asradapt.ngram.sorting import mark_run_starts
from asradapt.system.parallel import map_in_threads

MIN_KATZ_BACKOFF_MASS = (
    1e-4  # a smaller remainder of the shorter history is too inexact to divide by
)


def validate_estimation_options(order: int, smoothing: str, min_counts: Sequence[int] = ()) -> None:
    if not 1 <= order <= MAX_ORDER:
        raise AsradaptError(f"The order is {order}. Choose one from 1 to {MAX_ORDER}.")
    if smoothing not in SMOOTHINGS:
        raise AsradaptError(f"No smoothing is called {smoothing!r}. Use {', '.join(SMOOTHINGS)}.")
    if len(min_counts) >= order or any(a > b for a, b in pairwise([1, *min_counts])):
        raise AsradaptError(
            f"The minimum counts {list(min_counts)} do not suit order {order}. Give at most one "
            "for each order from 2 up, each 1 or more and none below the one before."
        )


def estimate_model(
    corpus: Corpus,
    order: int = 3,
    smoothing: str = "kneser-ney",
    min_counts: Sequence[int] = (),
) -> NgramModel:
    """Estimate a model of the words that occur in `corpus`, reserving probability for <unk>.

    `min_counts` drops the bigrams, trigrams ... seen fewer times than that; its last number serves
    the higher orders too.
    """
    validate_estimation_options(order, smoothing, min_counts)
    corpus = corpus.drop_unused_words()
    levels = count_ngrams(corpus.ids, len(corpus.words), order)
    return build_smoothed_model(corpus.words, levels, smoothing, min_counts)


def build_smoothed_model(
    words: list[str], levels: list[NgramCounts], smoothing: str, min_counts: Sequence[int]
) -> NgramModel:
    """Build a model from the counts of each order. `levels` is emptied."""
    vocabulary_size, order = len(words), len(levels)
    kept = [np.ones(vocabulary_size, bool)]
    if min_counts:
        thresholds = [*min_counts, *[min_counts[-1]] * order]
        kept += [
            level.counts >= threshold
            for level, threshold in zip(levels[1:], thresholds, strict=False)
        ]
    if smoothing == "kneser-ney":
        for lower, higher in pairwise(levels):
            _count_contexts(lower, higher)
    levels[0].counts[BOS] = 0  # never predicted

    tables: list[NgramTable] = []
    probs = np.full(
        1, 1 / (vocabulary_size - 1), np.float32
    )  # below the unigrams, a uniform distribution
    for index in range(order):
        level = levels.pop(0)  # frees the counts once they are used
        probs, backoffs = _smooth_level(
            level, probs, vocabulary_size, smoothing, kept[index] if min_counts else None
        )
        if tables:
            np.log10(backoffs, out=tables[-1].log10_backoff)
        log10_prob = np.log10(probs, out=None if levels else probs)
        tables.append(NgramTable(level.keys, log10_prob, np.zeros(len(probs), np.float32)))
    tables[0].log10_prob[BOS] = LOG10_ZERO
    model = NgramModel(words, tables)
    return model.filter_ngrams(kept) if min_counts else model


def _count_contexts(lower: NgramCounts, higher: NgramCounts) -> None:
    """Replace each count by the number of different words seen before the n-gram."""
    start, stop = lower.first_word_rows[[BOS, BOS + 1]]
    bos_counts = lower.counts[start:stop].copy()  # nothing can come before these
    lower.counts[:] = 0
    np.add.at(lower.counts, higher.suffixes, np.int32(1))
    lower.counts[start:stop] = bos_counts


def _smooth_level(
    level: NgramCounts,
    lower_probs: NDArray[np.float32],
    vocabulary_size: int,
    smoothing: str,
    kept: NDArray[np.bool_] | None,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the probability of each n-gram, and the back-off weight of each history."""
    discounts = compute_discounts(smoothing, level.counts)
    probs = np.empty(len(level.keys), np.float32)
    backoffs = np.ones(len(lower_probs), np.float32)

    def smooth_batch(batch: slice) -> None:
        histories, counts = level.keys[batch] // vocabulary_size, level.counts[batch]
        starts = mark_run_starts(histories)
        group = np.cumsum(starts) - 1
        totals = np.bincount(group, counts)
        discounted = counts - discounts.take(counts, mode="clip")
        lower = lower_probs[level.suffixes[batch]].astype(np.float64)
        if kept is not None:
            discounted *= kept[batch]
        discounted_totals = np.bincount(group, discounted)
        if smoothing == "witten-bell":
            totals = totals + np.bincount(group, counts > 0)
        totals = totals + (discounted_totals == totals)  # always reserve mass
        unseen_mass = 1 - discounted_totals / totals
        discounted /= totals[group]
        if smoothing == "good-turing" and len(lower_probs) > 1:
            # Katz gives the reserved mass to the unseen words only, where there are any.
            backoff_mass = 1 - np.bincount(group, lower * (discounted > 0))
            backs_off = backoff_mass > MIN_KATZ_BACKOFF_MASS
            unseen_mass[backs_off] /= backoff_mass[backs_off]
            lower[backs_off[group] & (discounted > 0)] = 0
        probs[batch] = discounted + unseen_mass[group] * lower
        backoffs[histories[starts]] = unseen_mass

    # A batch boundary never splits a history.
    split_points = np.searchsorted(
        level.keys, level.keys[::BATCH_SIZE] // vocabulary_size * vocabulary_size
    ).tolist()
    ends = sorted({*split_points, len(level.keys)})
    list(map_in_threads(smooth_batch, [slice(*pair) for pair in pairwise(ends)]))
    return probs, backoffs
