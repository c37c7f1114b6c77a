"""Back-off weights that make every history's probabilities sum to 1."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.model import BOS, LOG10_ZERO, NgramModel, NgramTable

MIN_UNSEEN_MASS = 1e-7  # the least probability that a history reserves for unseen words
MIN_BACKOFF_MASS = 1e-5  # a remainder below this is mostly the rounding of 32-bit logarithms


def exp10(log10_values: NDArray) -> NDArray[np.float64]:
    """Return `10 ** log10_values`, several times faster than that operator."""
    return np.exp(log10_values * np.log(np.float64(10)))


def _compute_log10(values: NDArray[np.float64]) -> NDArray[np.float32]:
    return np.log10(np.maximum(values, 10**LOG10_ZERO)).astype(np.float32)


def build_normalized_model(
    words: list[str],
    keys: Sequence[NDArray[np.int64]],
    probs: Sequence[NDArray[np.float64]],
    suffixes: Sequence[NDArray[np.int64]],
) -> NgramModel:
    """Build a model that gives the n-grams `keys` the `probs`, and backs off for the rest.

    Where a history's probabilities cannot be made to sum to 1 that way, they are scaled.
    """
    vocabulary_size = len(words)
    unigrams = np.maximum(probs[0], 10**LOG10_ZERO) * (np.arange(vocabulary_size) != BOS)
    log10_probs, log10_backoffs = [_compute_log10(unigrams / unigrams.sum())], []
    for index in range(1, len(keys)):
        lower = exp10(log10_probs[-1])
        histories, last_words = np.divmod(keys[index], vocabulary_size)
        explicit_probs = probs[index] * (last_words != BOS)
        totals = np.bincount(histories, explicit_probs, len(lower))
        backoff_mass = np.maximum(1 - np.bincount(histories, lower[suffixes[index]], len(lower)), 0)
        backoffs = np.maximum(1 - totals, MIN_UNSEEN_MASS) / np.maximum(
            backoff_mass, MIN_BACKOFF_MASS
        )
        backoffs = np.where(backoff_mass < MIN_BACKOFF_MASS, np.minimum(backoffs, 1), backoffs)
        sums = totals + backoffs * backoff_mass
        log10_probs.append(_compute_log10(explicit_probs / sums[histories]))
        log10_backoffs.append(_compute_log10(backoffs / sums))
    log10_backoffs.append(np.zeros(len(keys[-1]), np.float32))
    return NgramModel(words, list(map(NgramTable, keys, log10_probs, log10_backoffs, strict=True)))
