"""The keyword cache and its distance to each topic (Bigi 2000, chapter III, section 4)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import NDArray

from asradapt.topics.calibration import Floats
from asradapt.topics.terms import Ids

# Given a function g of a count and a table [keyword, column], the sum over the cached keywords
# w of g(count of w) * table[w], for each of several caches.
CacheSum = Callable[[Callable[[Floats], Floats], Floats], Floats]

KEYWORDS_PER_TOPIC = 4000
CACHE_WORDS = 100
MIN_CACHE_WORDS = 5
ALPHA = 0.1  # probability mass reserved for words outside a distribution
BETA = 1 - ALPHA
FLOOR = 1e-5


def _compute_log_counts(counts: Floats) -> Floats:
    """The logarithm, or zero for a word that is not cached."""
    return np.log(np.maximum(counts, 1))


class KeywordCache:
    """Symmetric Kullback-Leibler distances between recent keywords and each topic's keywords.

    A distance is divided by its value for an empty cache (equation III.6), so it starts at 1.
    """

    def __init__(self, counts: NDArray[np.int32]) -> None:
        """`counts` is [term, topic], and zero for stop words."""
        is_selected = np.zeros(counts.shape, bool)
        for topic, column in enumerate(counts.T):
            present = np.flatnonzero(column)
            most_frequent = np.argsort(-column[present], kind="stable")[:KEYWORDS_PER_TOPIC]
            is_selected[present[most_frequent], topic] = True
        self.is_keyword: NDArray[np.bool_] = np.count_nonzero(is_selected, axis=1) > 0
        self._row_of_term = np.cumsum(self.is_keyword) - 1
        unigrams = (counts * is_selected)[self.is_keyword] / np.maximum(counts.sum(axis=0), 1)
        mass = np.maximum(unigrams.sum(axis=0), FLOOR)
        gamma = (1 - ALPHA + ALPHA * mass) / mass
        self.floor = ALPHA * unigrams.min(where=unigrams > 0, initial=FLOOR)
        # [keyword, topic], equation III.4
        self.topic_probs = np.where(unigrams > 0, gamma * unigrams, self.floor)
        self._log_ratios = np.log(self.topic_probs / self.floor)
        empty = ((self.topic_probs - self.floor) * self._log_ratios).sum(axis=0)
        self._empty_distances = np.where(empty > 0, empty, 1)  # a topic may have no words

    def filter_keywords(self, ids: Ids) -> Ids:
        """The terms that enter the cache."""
        return ids[self.is_keyword[ids]]

    def compute_distances(self, term_counts: scipy.sparse.csr_array) -> Floats:
        """[cache, topic], for caches given as counts [cache, term]. Other words are ignored."""
        term_counts = term_counts[:, self.is_keyword].astype(np.float64)
        term_counts.sum_duplicates()

        def sum_over_cache(count_function: Callable[[Floats], Floats], table: Floats) -> Floats:
            values = (count_function(term_counts.data), term_counts.indices, term_counts.indptr)
            return scipy.sparse.csr_array(values, shape=term_counts.shape) @ table

        return self._normalize_distances(sum_over_cache, term_counts.sum(axis=1))

    def compute_running_distances(self, ids: Ids) -> tuple[Floats, NDArray[np.int64]]:
        """The distances [word, topic] after each word, and the words in the cache by then.

        Each step adds the change made by the one keyword that enters and the one that leaves.
        """
        rows = self._row_of_term[self.filter_keywords(ids)]
        positions = np.arange(len(rows))
        keys = rows * (len(rows) + CACHE_WORDS) + positions
        in_order = np.sort(keys)
        rank = np.searchsorted(in_order, keys)
        count_on_entry = 1.0 + rank - np.searchsorted(in_order, keys - CACHE_WORDS, side="right")
        count_on_exit = 1.0 * np.searchsorted(in_order, keys + CACHE_WORDS) - rank

        def sum_over_cache(count_function: Callable[[Floats], Floats], table: Floats) -> Floats:
            def compute_increments(counts: Floats) -> Floats:
                return (count_function(counts) - count_function(counts - 1))[:, None] * table[rows]

            changes = np.zeros((len(rows) + 1, table.shape[1]))
            changes[1:] = compute_increments(count_on_entry)
            changes[1 + CACHE_WORDS :] -= compute_increments(count_on_exit)[:-CACHE_WORDS]
            return changes.cumsum(axis=0)

        sizes = np.minimum(np.arange(len(rows) + 1), CACHE_WORDS)
        entered = np.cumsum(self.is_keyword[ids])
        return self._normalize_distances(sum_over_cache, sizes)[entered], sizes[entered]

    def _normalize_distances(self, sum_over_cache: CacheSum, sizes: NDArray) -> Floats:
        """Equation III.7: the distance of the empty cache, corrected for the cached words.

        A word cached n times moves from the floor f to c = n * unit. With t its probability in
        the topic, its term of the sum changes by (c - t) log(c / f) - (c - f) log(t / f).
        Multiplied out, every part is a running sum that does not depend on the cache's size.
        """
        unit = BETA / np.maximum(sizes, 1)[:, None]
        log_unit = np.log(unit / self.floor)
        ones = np.ones((len(self.topic_probs), 1))
        change = (
            unit
            * (
                sum_over_cache(lambda n: n * _compute_log_counts(n), ones)
                + sizes[:, None] * log_unit
            )
            - sum_over_cache(_compute_log_counts, self.topic_probs)
            - sum_over_cache(np.sign, self.topic_probs) * log_unit
            - sum_over_cache(lambda n: n, self._log_ratios) * unit
            + sum_over_cache(np.sign, self._log_ratios) * self.floor
        )
        return 1 + change / self._empty_distances
