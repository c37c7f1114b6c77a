"""Sentences as a batch of n-grams of word ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.model import BOS, EOS, SPECIAL_WORDS, UNK


@dataclass(frozen=True)
class NgramBatch:
    """The tokens to score: every word and sentence end, but no sentence start."""

    ngrams: NDArray[np.int64]  # a row per token, oldest word first, padded with BOS
    sequence: NDArray[np.int64]  # word ids in which each token follows its history
    positions: NDArray[np.intp]  # of each token in `sequence`

    @classmethod
    def from_sentences(
        cls, sentences: Sequence[Sequence[str]], word_ids: Mapping[str, int], width: int
    ) -> NgramBatch:
        words: list[str] = []
        for sentence in sentences:
            words += (SPECIAL_WORDS[BOS], *sentence, SPECIAL_WORDS[EOS])
        sequence = np.fromiter(map(word_ids.get, words, repeat(UNK)), np.int64, len(words))
        lengths = np.array([len(sentence) + 2 for sentence in sentences], np.intp)
        ends = lengths.cumsum()
        sequence[sequence <= EOS] = UNK  # a word spelled like a sentence delimiter is not one
        sequence[ends - lengths], sequence[ends - 1] = BOS, EOS
        positions = np.flatnonzero(sequence != BOS)
        starts = np.repeat(ends - lengths, lengths - 1)
        window = np.maximum(positions[:, None] + np.arange(1 - width, 1), starts[:, None])
        return cls(sequence[window], sequence, positions)

    @property
    def words(self) -> NDArray[np.int64]:
        return self.ngrams[:, -1]

    def select_rows(self, rows: NDArray | slice) -> NgramBatch:
        """Return the batch of `rows`, whose sequence has only those tokens and their histories."""
        positions = self.positions[rows]
        if len(positions) == len(self.positions):
            return self
        start = max(positions[0] - self.ngrams.shape[1], 0)
        is_needed = np.zeros(positions[-1] + 1 - start, bool)
        for distance in range(self.ngrams.shape[1]):
            is_needed[np.maximum(positions - start - distance, 0)] = True
        sequence = self.sequence[start : positions[-1] + 1][is_needed]
        return NgramBatch(self.ngrams[rows], sequence, is_needed.cumsum()[positions - start] - 1)

    def deduplicate_ngrams(self) -> tuple[NgramBatch, NDArray[np.intp]]:
        """Return a batch of the distinct n-grams, and each token's row in it."""
        width = self.ngrams.shape[1]
        rows = np.ascontiguousarray(self.ngrams).view(f"V{self.ngrams.itemsize * width}")
        _, first, inverse = np.unique(rows.ravel(), return_index=True, return_inverse=True)
        ngrams = self.ngrams[first]
        return NgramBatch(ngrams, ngrams.ravel(), np.arange(width - 1, ngrams.size, width)), inverse
