"""The cache LM: unigram, bigram and trigram counts of recent words, with exponential decay."""

import numpy as np
from numpy.typing import NDArray

DECAY_TOKENS = 400  # a count falls to 1/e in this many tokens
MAX_CACHED_TOKENS = 6 * DECAY_TOKENS
_WORD_ID_BITS = 21
_WILDCARD_ID = 2**_WORD_ID_BITS - 1  # no word has this id


class CacheLm:
    """Counts are two arrays of shape [token, order]: of the n-gram, and of its history."""

    def __init__(self, salience: NDArray[np.float64]) -> None:
        """`salience` weights each word in the unigram counts."""
        self._salience = salience
        self._ngrams = np.empty((0, 3), np.int64)

    def get_counts(self, ngrams: NDArray) -> tuple[NDArray, NDArray]:
        """Return the current counts, without updating the cache."""
        return self._compute_counts(
            np.concatenate([self._ngrams, ngrams[:, -3:]]), len(ngrams), False
        )

    def observe_tokens(self, ngrams: NDArray) -> tuple[NDArray, NDArray]:
        """Add the tokens to the cache, and return the counts before each."""
        all_ngrams = np.concatenate([self._ngrams, ngrams[:, -3:]])
        self._ngrams = all_ngrams[-MAX_CACHED_TOKENS:]
        return self._compute_counts(all_ngrams, len(ngrams), True)

    def _compute_counts(
        self, ngrams: NDArray, query_count: int, includes_queries: bool
    ) -> tuple[NDArray, NDArray]:
        """Return the counts before each of the last `query_count` tokens.

        With n-grams sorted by key and then by time, each count is a difference of prefix sums.
        """
        token_count, cached_count = len(ngrams), len(ngrams) - query_count
        times = (
            np.arange(token_count)
            if includes_queries
            else np.minimum(np.arange(token_count), cached_count)
        )
        growth = np.exp(times / DECAY_TOKENS)
        masses = np.tile(growth, (6, 1))
        masses[::3] *= self._salience[ngrams[:, -1]]
        masses[:, cached_count:] *= includes_queries
        keys = _pack_keys(ngrams)
        order = (keys.argsort(kind="stable") + token_count * np.arange(6)[:, None]).ravel()
        sorted_keys, sorted_masses = keys.take(order), masses.take(order)
        prefix_sums = np.zeros(len(order))
        np.cumsum(sorted_masses[:-1], out=prefix_sums[1:])
        is_first = np.ones(len(order), bool)
        np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_first[1:])
        masses.put(order, prefix_sums - np.maximum.accumulate(prefix_sums * is_first))
        counts = (masses[:, cached_count:] / growth[cached_count:]).T
        return counts[:, :3], counts[:, 3:]


def _pack_keys(ngrams: NDArray) -> NDArray[np.int64]:
    """Return a column per token: the key of its n-gram of each order, then of each history."""
    older, previous, word = ngrams.T
    keys = np.empty((6, len(ngrams)), np.int64)
    keys[3] = _WILDCARD_ID << _WORD_ID_BITS | _WILDCARD_ID
    keys[4] = _WILDCARD_ID << _WORD_ID_BITS | previous
    keys[5] = older << _WORD_ID_BITS | previous
    keys[3:] <<= _WORD_ID_BITS
    keys[:3] = keys[3:] | word
    keys[3:] |= _WILDCARD_ID
    return keys
