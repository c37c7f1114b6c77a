"""Cohesion scores of sentence spans.

A table is [first sentence, last sentence], and is defined on and above its diagonal.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from asradapt.topics.calibration import Floats

_SHIFT_PRIOR_SENTENCES = 6
_MAX_SENTENCE_ITEMS = 300  # bounds the memory for pairs when whole pages are given as lines


@dataclass(frozen=True)
class PolyaUrn:
    """A Pólya urn for each segment: an item that has been drawn is likelier to come again."""

    concentration: float  # how many items the urn starts with
    count_power: float = 1  # an item's base probability is its count to this power...
    unseen_mass: float = 1  # ...divided by the sum of such counts plus this
    repeat_power: float = 1  # above 1, repeated uses count more than in a standard urn

    def score_spans(self, sentence_items: Sequence[Iterable[str]]) -> Floats:
        """The log odds of each span's items under one urn, against independent draws."""
        # A repeat within a sentence says nothing about boundaries.
        indices_by_item: dict[str, list[int]] = {}
        for index, items in enumerate(sentence_items):
            for item in islice(dict.fromkeys(items), _MAX_SENTENCE_ITEMS):
                indices_by_item.setdefault(item, []).append(index)
        counts = np.array([len(indices) for indices in indices_by_item.values()], np.int64)
        sentence = np.array(
            [index for indices in indices_by_item.values() for index in indices], np.int64
        )
        base_weights = counts**self.count_power
        mass = self.concentration
        start_mass = np.repeat(
            mass * base_weights / (base_weights.sum() + self.unseen_mass), counts
        )

        # Pair each use of an item with each earlier use, `lag` uses before it.
        earlier_uses = np.arange(len(sentence)) - np.repeat(counts.cumsum() - counts, counts)
        use = np.repeat(np.arange(len(sentence)), earlier_uses)
        lag = np.cumsum(earlier_uses)[use] - np.arange(len(use))
        sentence_count = len(sentence_items)
        drawn = np.arange(sentence_count + 1.0) ** self.repeat_power
        log_ratios = np.log((drawn[lag] + start_mass[use]) / (drawn[lag - 1] + start_mass[use]))
        pairs = np.bincount(
            sentence[use - lag] * sentence_count + sentence[use],
            log_ratios,
            sentence_count * sentence_count,
        )

        draws = np.arange(len(sentence) + 1)
        log_normalizers = gammaln(draws + mass) - gammaln(mass) - draws * np.log(mass)
        span_draws = compute_span_sums(np.bincount(sentence, minlength=sentence_count))
        return (
            compute_pair_sums(pairs.reshape(sentence_count, sentence_count))
            - log_normalizers[span_draws]
        )


def compute_span_sums(values: NDArray) -> NDArray:
    """[first, last, ...]: the sum of `values[first : last + 1]`, and zero below the diagonal."""
    ends = np.cumsum(values, axis=0)
    sums = ends[None] - (ends - values)[:, None]
    sums[np.tri(len(values), k=-1, dtype=bool)] = 0
    return sums


def compute_pair_sums(pairs: NDArray) -> Floats:
    """For each span, the sum of `pairs[i, j]` over its sentences i < j."""
    return np.triu(pairs, 1)[::-1].cumsum(axis=0, dtype=np.float64)[::-1].cumsum(axis=1)


def score_mean_shifts(values: Floats, weights: Floats) -> Floats:
    """The log odds that a span's values have a mean of their own, under normal distributions."""
    weights = weights / weights.mean()
    deviations = values - np.average(values, weights=weights)
    deviations /= np.sqrt(max(np.mean(weights * deviations**2), 1e-9))
    sizes, sums = compute_span_sums(weights), compute_span_sums(weights * deviations)
    prior = _SHIFT_PRIOR_SENTENCES
    return (sums**2 / (sizes + prior) - np.log1p(sizes / prior)) / 2


def compute_resultant_lengths(vectors: NDArray) -> Floats:
    """The length of the sum of each span's unit vectors: it grows with their similarity."""
    squares = compute_span_sums(np.ones(len(vectors))) + 2 * compute_pair_sums(vectors @ vectors.T)
    return np.sqrt(np.maximum(squares, 0))
