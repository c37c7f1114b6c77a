"""The discounts that each smoothing method subtracts from counts, for unseen words."""

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.batches import split_batches

SMOOTHINGS = ("kneser-ney", "witten-bell", "good-turing")
KATZ_RELIABLE_COUNT = 5  # larger counts are not discounted

# For a text too small to estimate discounts from. They are lmplz's --discount_fallback.
FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


def compute_discounts(smoothing: str, counts: NDArray[np.int32]) -> NDArray[np.float64]:
    """Return the discount of a count of 0, 1, 2 ...; the last applies to all larger counts."""
    if smoothing == "witten-bell":
        return np.zeros(1)  # it enlarges the history's total instead
    if smoothing == "kneser-ney":
        return _compute_kneser_ney_discounts(_compute_counts_of_counts(counts, 4))
    return _compute_good_turing_discounts(
        _compute_counts_of_counts(counts, KATZ_RELIABLE_COUNT + 1)
    )


def _compute_counts_of_counts(counts: NDArray[np.int32], max_count: int) -> NDArray[np.int64]:
    """Return an array whose entry r is the number of n-grams with count r."""
    result = np.zeros(max_count + 1, np.int64)
    for batch in split_batches(len(counts)):
        result[1:] += [np.count_nonzero(counts[batch] == r) for r in range(1, max_count + 1)]
    return result


def _compute_kneser_ney_discounts(n: NDArray[np.int64]) -> NDArray[np.float64]:
    """Chen and Goodman (1998), equation 26."""
    if not n[1:4].all():
        return FALLBACK_DISCOUNTS
    r = np.arange(1, 4)
    discounts = r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r]
    return np.append(0, discounts) if (discounts > 0).all() else FALLBACK_DISCOUNTS


def _compute_good_turing_discounts(n: NDArray[np.int64]) -> NDArray[np.float64]:
    """Katz (1987), with the count threshold lowered until the discount ratios are valid."""
    for limit in range(KATZ_RELIABLE_COUNT, 1, -1):
        if not n[1 : limit + 1].all() or (limit + 1) * n[limit + 1] >= n[1]:
            continue
        r = np.arange(1, limit + 1)
        common = (limit + 1) * n[limit + 1] / n[1]
        ratios = ((r + 1) * n[r + 1] / (r * n[r]) - common) / (1 - common)
        if ((ratios > 0) & (ratios < 1)).all():
            return np.concatenate([[0], r * (1 - ratios), [0]])
    return FALLBACK_DISCOUNTS
