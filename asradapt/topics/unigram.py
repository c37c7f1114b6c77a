"""Smoothed topic unigrams, as log-likelihood ratios against the background."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

UNIFORM_WEIGHT = 0.15  # in the background model; reduces the log ratios of rare terms
# Background pseudo-counts added to every topic, as a fraction of the largest topic's size. They let
# a very small topic win where the large ones score no better than the background.
BACKGROUND_PSEUDO_COUNT_RATIO = 0.07
# Compensates for the correlation of adjacent words. Tracking was most accurate near this value on
# news in three languages and on forum posts.
LOG_RATIO_SCALE = 0.55
COVERAGE_REFERENCE_PROB = 1e-5  # a term of lower probability adds little to coverage


def compute_log_ratios(counts: NDArray, unit: float = 1.0) -> NDArray[np.float32]:
    """[term, topic]: log P(term | topic) / P(term), or zero for a term that no topic has.

    Witten-Bell smoothing toward the background: a topic with a high rate of new terms, such as a
    small one, is penalized little for an unseen term. `unit` is the weight of one occurrence.
    """
    totals = counts.sum(axis=1, dtype=np.float64)
    seen = totals > 0
    background = (1 - UNIFORM_WEIGHT) * totals / (totals.sum() or 1) + UNIFORM_WEIGHT / (
        seen.sum() or 1
    )
    sizes = counts.sum(axis=0, dtype=np.float64).astype(np.float32)
    pseudo_counts = (
        unit * (np.count_nonzero(counts, axis=0) + 1)
        + BACKGROUND_PSEUDO_COUNT_RATIO * sizes.max(initial=0)
    ).astype(np.float32)
    ratios = counts.astype(np.float32)
    ratios /= background.astype(np.float32)[:, None]
    ratios += pseudo_counts * (sizes > 0) + 0.1 * (
        sizes == 0
    )  # a topic with no text is never likely
    ratios /= sizes + pseudo_counts
    ratios[~seen] = 1
    return np.log(ratios, out=ratios)


@dataclass(frozen=True, eq=False)
class Unigrams:
    counts: NDArray[np.int32]  # [term, topic]; zero for stop words

    @cached_property
    def log_ratios(self) -> NDArray[np.float32]:
        return compute_log_ratios(self.counts)

    @cached_property
    def term_log_odds(self) -> NDArray[np.float32]:
        return LOG_RATIO_SCALE * compute_log_ratios(self.counts)

    @cached_property
    def log_priors(self) -> NDArray[np.float64]:
        """The log of each topic's fraction of the training text."""
        sizes = self.counts.sum(axis=0) + 1
        return np.log(sizes / sizes.sum())

    @cached_property
    def coverage(self) -> NDArray[np.float32]:
        """[term]: its highest probability in any topic, on a log scale from 0 up."""
        sizes = np.maximum(self.counts.sum(axis=0), 1).astype(np.float32)
        term_probs = np.divide(self.counts, sizes, dtype=np.float32)
        return np.log1p(term_probs.max(axis=1, initial=0) / COVERAGE_REFERENCE_PROB)
