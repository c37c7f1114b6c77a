"""The retrieval LM: counts from the training passages most similar to the recent words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.passage_index import RETRIEVED_PASSAGE_COUNT, PassageIndex
from asradapt.adapt.unigram_rescaling import Histories
from asradapt.ngram.ragged import expand_rows

QUERY_TOKENS = 400
FIRST_SEARCH_TOKENS = 4  # the search interval then doubles
MAX_SEARCH_INTERVAL_TOKENS = 128
SIMILARITY_EXPONENT = 2.0  # a passage's weight is its relative similarity to this power
NGRAM_PASSAGE_COUNT = 8  # the top passages, whose bigrams and trigrams are counted
RECENT_WEIGHT = 0.8  # of each recent word; the passages' weights sum to 1


class RetrievalCounts(NamedTuple):
    """A row per token, with columns for the rescaled LM, passage bigrams and passage trigrams."""

    hits: NDArray[np.float64]
    totals: NDArray[np.float64]
    similarity: NDArray[np.float64]  # of the best passage


class _SearchResults(NamedTuple):
    passages: NDArray[np.intp]  # a row per search
    similarities: NDArray[np.float64]
    words: NDArray[np.int64]
    counts: NDArray[np.float32]  # [word, search]: occurrences in the query


class RetrievalLm:
    """One stream's retrieved passages. Pass at most a few thousand tokens per call."""

    def __init__(self, index: PassageIndex) -> None:
        self._index = index
        self._recent_ids = np.empty(0, np.int64)
        self._search_interval = self._next_search_offset = FIRST_SEARCH_TOKENS
        shape = (1, RETRIEVED_PASSAGE_COUNT)
        self._latest_search = _SearchResults(
            np.zeros(shape, np.intp),
            np.zeros(shape),
            self._recent_ids,
            np.zeros((0, 1), np.float32),
        )

    def get_counts(self, histories: Histories) -> RetrievalCounts:
        """Return the current counts, without updating the state."""
        return self._compute_counts(
            histories, self._latest_search, np.zeros(len(histories.words), np.intp)
        )

    def observe_tokens(self, histories: Histories) -> RetrievalCounts:
        """Update the state with the tokens, and return the counts before each."""
        ngrams, ends = histories.ngrams, []
        while self._next_search_offset <= len(ngrams):
            ends.append(self._next_search_offset)
            self._search_interval = min(2 * self._search_interval, MAX_SEARCH_INTERVAL_TOKENS)
            self._next_search_offset += self._search_interval
        self._next_search_offset -= len(ngrams)
        text = np.concatenate([self._recent_ids, ngrams[:, -1]])
        searches = (
            self._search_passages(text, np.array(ends) + len(self._recent_ids))
            if ends
            else self._latest_search
        )
        passages, similarities, words, counts = searches
        self._latest_search = _SearchResults(
            passages[-1:], similarities[-1:], words, counts[:, -1:]
        )
        self._recent_ids = text[-QUERY_TOKENS:]
        search_indices = np.searchsorted(ends, np.arange(len(ngrams)), side="right")
        return self._compute_counts(histories, searches, search_indices)

    def _search_passages(self, text: NDArray, ends: NDArray) -> _SearchResults:
        """Return the latest search, followed by one for the words before each of `ends`."""
        previous_search = self._latest_search
        retained = np.flatnonzero(previous_search.counts)
        words, rows = np.unique(
            np.concatenate([text, previous_search.words[retained]]), return_inverse=True
        )
        counts = np.zeros((len(words), 1 + len(ends)), np.float32)
        counts[rows[len(text) :], 0] = previous_search.counts[retained, 0]
        for column, end in enumerate(ends.tolist(), 1):
            counts[:, column] = np.bincount(
                rows[max(end - QUERY_TOKENS, 0) : end], None, len(words)
            )
        passages, similarities = self._index.find_nearest(words, counts[:, 1:])
        passages = np.concatenate([previous_search.passages, passages])
        return _SearchResults(
            passages, np.concatenate([previous_search.similarities, similarities]), words, counts
        )

    def _compute_counts(
        self, histories: Histories, searches: _SearchResults, search_indices: NDArray
    ) -> RetrievalCounts:
        ngrams, best = histories.ngrams, searches.similarities[:, :1]
        weights = (searches.similarities / np.maximum(best, 1e-9)) ** SIMILARITY_EXPONENT
        normalized = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)
        factors = self._index.compute_scaling_factors(
            *_group_by_passage(searches.passages, normalized),
            searches.words,
            RECENT_WEIGHT * searches.counts,
        )
        hits, totals = np.empty((2, len(ngrams), 3))
        hits[:, 0], totals[:, 0] = histories.compute_products(factors, search_indices)
        top_passages = _group_by_passage(
            searches.passages[:, :NGRAM_PASSAGE_COUNT], weights[:, :NGRAM_PASSAGE_COUNT]
        )
        hits[:, 1], hits[:, 2], totals[:, 1], totals[:, 2] = self._count_passage_ngrams(
            ngrams, *top_passages, search_indices
        )
        return RetrievalCounts(hits, totals, best[search_indices, 0])

    def _count_passage_ngrams(
        self, ngrams: NDArray, passages: NDArray, masses: NDArray, search_indices: NDArray
    ) -> tuple[NDArray, ...]:
        """Return weighted counts of each token's bigram, its trigram, and the history of each."""
        index = self._index
        passage_rows, positions = expand_rows(index.offsets, passages)
        text = index.ids[positions]

        def sum_counts(
            local_ids: NDArray, offsets: NDArray | slice, *queries: NDArray
        ) -> list[NDArray]:
            id_count = max(query.max() for query in queries) + 1
            table = np.bincount(
                passage_rows[offsets] * id_count + local_ids, None, len(passages) * id_count
            )
            weighted = masses.T @ table.reshape(len(passages), id_count).astype(np.float32)
            return [weighted[search_indices, query] for query in queries]

        # Renumber the queried words, bigrams and trigrams from 1. All others are 0.
        queries, text, id_count = _renumber_values(ngrams[:, -3:], text, len(index.salience))
        older, previous, word = queries.T
        unigram_counts, _, _ = sum_counts(
            text, slice(None), previous, older, word
        )  # the extra queries size the table
        bigrams = np.stack([previous * id_count + word, older * id_count + previous])
        bigrams, text_bigrams, _ = _renumber_values(
            bigrams, text[:-1] * id_count + text[1:], id_count * id_count
        )
        offsets = np.flatnonzero(text_bigrams)
        bigram_counts = sum_counts(text_bigrams[offsets], offsets, *bigrams)
        offsets = offsets[offsets < len(text) - 2]
        trigrams, text_trigrams, _ = _renumber_values(
            bigrams[1] * id_count + word,
            text_bigrams[offsets].astype(np.intp) * id_count + text[offsets + 2],
            (bigrams.size + 1) * id_count,
        )
        [trigram_counts] = sum_counts(text_trigrams, offsets, trigrams)
        return bigram_counts[0], trigram_counts, unigram_counts, bigram_counts[1]


def _group_by_passage(passages: NDArray, weights: NDArray) -> tuple[NDArray, NDArray[np.float32]]:
    """Return the passages with nonzero weight, and their weights as [passage, search]."""
    searches, ranks = np.nonzero(weights)
    distinct, rows = np.unique(passages[searches, ranks], return_inverse=True)
    masses = np.zeros((len(distinct), len(weights)), np.float32)
    masses[rows, searches] = weights[searches, ranks]
    return distinct, masses


def _renumber_values(queries: NDArray, text: NDArray, limit: int) -> tuple[NDArray, NDArray, int]:
    """Renumber the values of `queries` from 1, and others in `text` to 0. Add the id count."""
    values, local_ids = np.unique(queries, return_inverse=True)
    table = np.zeros(limit, np.int16)
    table[values] = np.arange(1, len(values) + 1)
    return local_ids.reshape(queries.shape) + 1, table.take(text).astype(np.int32), len(values) + 1
