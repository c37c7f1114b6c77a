"""Unigram rescaling: P(w | h) x factor(w), normalized to sum to 1.

The factors model the topic and the n-gram model the local context. Normalization is exact, by a sum
over the explicit n-grams of each history.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from asradapt.ngram.backoff_weights import exp10
from asradapt.ngram.model import NgramModel
from asradapt.ngram.ragged import compute_offsets
from asradapt.ngram.sorting import find_keys


@dataclass(frozen=True)
class Rescaler:
    """A model in the form P(w | h) = excess(h, w) + backoff(h) x P(w | h without its oldest word).

    History ids are the word ids, then the longer n-grams in the order of `keys`, and last one id
    for all unseen histories.
    """

    unigrams: NDArray[np.float32]
    keys: NDArray[np.int64]  # history x vocabulary size + word, for each entry of `excess`
    excess: sparse.csr_array
    backoffs: NDArray[np.float32]

    @classmethod
    def from_model(cls, model: NgramModel) -> Rescaler:
        word_count, tables = len(model.words), model.tables
        level_offsets = np.cumsum([0, *model.counts])
        probs = [exp10(table.log10_prob).astype(np.float32) for table in tables]
        log10_backoffs = [table.log10_backoff for table in tables[:-1]] + [np.zeros(1, np.float32)]
        backoffs = exp10(np.concatenate(log10_backoffs)).astype(np.float32)
        keys = np.empty(level_offsets[-1] - word_count, np.int64)
        excess, words = np.empty(len(keys), np.float32), np.empty(len(keys), np.int32)
        for index, suffixes in enumerate(model.find_suffix_rows()[1:], 1):
            level = slice(level_offsets[index] - word_count, level_offsets[index + 1] - word_count)
            keys[level] = tables[index].keys + level_offsets[index - 1] * word_count
            histories, words[level] = np.divmod(keys[level], word_count)
            excess[level] = probs[index] - backoffs[histories] * probs[index - 1][suffixes]
        offsets = compute_offsets(keys // word_count, len(backoffs)).astype(np.int32)
        matrix = sparse.csr_array((excess, words, offsets), (len(backoffs), word_count))
        return cls(probs[0], keys, matrix, backoffs)

    def find_entries(self, histories: NDArray, words: NDArray) -> NDArray[np.int64]:
        """Return the index in `keys` of each history and word; -1 if the n-gram is absent."""
        return find_keys(self.keys, histories * len(self.unigrams) + words)

    def find_histories(self, words: NDArray) -> NDArray[np.int64]:
        """Return the history id of each row of `words`; -1 if it is unseen."""
        history_ids = words[:, 0].astype(np.int64)
        for column in words.T[1:]:
            entries = self.find_entries(history_ids, column)
            history_ids = np.where(entries < 0, -1, entries + len(self.unigrams))
        return history_ids


@dataclass(frozen=True)
class ScalingFactors:
    """Columns of constant factors, with their normalizers after each one-word history."""

    values: NDArray[np.float32]
    sums: NDArray[np.float32]

    @classmethod
    def from_values(cls, rescaler: Rescaler, values: NDArray[np.float32]) -> ScalingFactors:
        sums = np.tile(rescaler.unigrams @ values, (len(values), 1))
        if len(rescaler.keys):
            words = slice(len(values))
            sums = rescaler.excess[words] @ values + rescaler.backoffs[words, None] * sums
        return cls(values, sums)


class Histories:
    """A batch of n-grams, prepared for rescaling by any factors. `order` is the model's."""

    def __init__(self, rescaler: Rescaler, order: int, ngrams: NDArray) -> None:
        self.ngrams, self.words, self._unigrams = ngrams, ngrams[:, -1], rescaler.unigrams
        self.probs = rescaler.unigrams[self.words].astype(np.float64)
        self.backoffs = np.ones((len(ngrams), 2))  # of the last word, and of the longer histories
        self._levels = []
        for length in range(1, order):
            histories = rescaler.find_histories(ngrams[:, -1 - length : -1])
            backoffs, entries = (
                rescaler.backoffs[histories],
                rescaler.find_entries(histories, self.words),
            )
            self.backoffs[:, min(length - 1, 1)] *= backoffs
            self.probs *= backoffs
            self.probs[entries >= 0] += rescaler.excess.data[entries[entries >= 0]]
            distinct, rows = np.unique(histories, return_inverse=True)
            self._levels.append((rescaler.excess[distinct], rows, backoffs))

    def interpolate_rescaled(
        self, factors: ScalingFactors, weights: NDArray
    ) -> NDArray[np.float64]:
        """Rescale by each column of `factors`, and interpolate by each n-gram's `weights`."""
        sums = factors.sums[self.ngrams[:, -2]]
        for excess, rows, backoffs in self._levels[1:]:
            sums = (excess @ factors.values)[rows] + backoffs[:, None] * sums
        return self.probs * np.einsum("...j,...j", weights, factors.values[self.words] / sums)

    def compute_products(
        self, values: NDArray[np.float32], columns: NDArray
    ) -> tuple[NDArray, NDArray]:
        """Return each n-gram's unnormalized probability and normalizer, for its column."""
        sums = (self._unigrams @ values)[columns]
        for excess, rows, backoffs in self._levels:
            sums = (excess @ values)[rows, columns] + backoffs * sums
        return self.probs * values[self.words, columns], sums
