"""A back-off n-gram model held in sorted arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.sorting import find_keys

SPECIAL_WORDS = ("<unk>", "<s>", "</s>")
UNK, BOS, EOS = range(3)
NO_WORD = -1  # pads a history that is shorter than the rest
LOG10_ZERO = -99.0  # ARPA's representation of a probability of zero
MAX_ORDER = 6  # the most that kenlm loads


@dataclass(frozen=True)
class NgramTable:
    """The n-grams of one order.

    A key is `row of the history in the table one order down * vocabulary size + word id`, and
    keys ascend. So every n-gram's history is listed too, and a unigram's row is its word id.
    """

    keys: NDArray[np.int64]
    log10_prob: NDArray[np.float32]
    log10_backoff: NDArray[np.float32]


def decode_rows(keys: Sequence[NDArray[np.int64]], rows: NDArray | slice) -> NDArray[np.int32]:
    """Return the word ids of `rows` of the last table, given the `keys` of each order."""
    vocabulary_size, query_keys = len(keys[0]), keys[-1][rows]
    result = np.empty((len(query_keys), len(keys)), np.int32, order="F")
    for column in reversed(range(1, len(keys))):
        histories = query_keys // vocabulary_size
        result[:, column] = query_keys - histories * vocabulary_size
        query_keys = keys[column - 1][histories]
    result[:, 0] = query_keys
    return result


@dataclass(frozen=True)
class NgramModel:
    """`words` begins with `SPECIAL_WORDS`; `tables[0]` holds the unigrams."""

    words: list[str]
    tables: list[NgramTable]

    @property
    def order(self) -> int:
        return len(self.tables)

    @property
    def counts(self) -> tuple[int, ...]:
        """The n-gram count of each order."""
        return tuple(len(table.keys) for table in self.tables)

    @cached_property
    def word_ids(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @property
    def is_upper_case(self) -> bool:
        """Whether all words are in upper case, as older speech toolkits wrote them."""
        cased = (w for w in self.words if w.lower() != w.upper() and not w.startswith(("<", "[")))
        return next(cased, "").isupper() and all(map(str.isupper, cased))

    def to_lower_case(self) -> NgramModel:
        """Return the model in lower case, unless two words would then collide."""
        words = [word.lower() for word in self.words]
        return NgramModel(words, self.tables) if len(set(words)) == len(words) else self

    def get_ngrams(self, order: int, rows: NDArray | slice = slice(None)) -> NDArray[np.int32]:
        """Return the word ids of table `order`, a row per n-gram, oldest word first."""
        return decode_rows([table.keys for table in self.tables[:order]], rows)

    def find_extensions(
        self, order: int, history_rows: NDArray, words: NDArray
    ) -> NDArray[np.int64]:
        """Return the row in table `order` of each history followed by its word; -1 if absent."""
        query_keys = (
            history_rows.astype(np.int64) * len(self.words) + words
        )  # negative if no history
        return find_keys(self.tables[order - 1].keys, np.where(words >= 0, query_keys, -1))

    def find_rows(self, ngrams: NDArray) -> NDArray[np.int64]:
        """Return the row of each n-gram in its table; -1 if absent."""
        rows = ngrams[:, 0].astype(np.int64)
        for column in range(1, ngrams.shape[1]):
            rows = self.find_extensions(column + 1, rows, ngrams[:, column])
        return rows

    def log10_probs(self, ngrams: NDArray) -> NDArray[np.float64]:
        """Return log10 P(last word | the words before it) for each row, with ARPA back-off."""
        words = ngrams[:, -1]
        result = self.tables[0].log10_prob[words].astype(np.float64)
        for order in range(2, min(self.order, ngrams.shape[1]) + 1):
            histories = self.find_rows(ngrams[:, -order:-1])
            known = np.flatnonzero(histories >= 0)
            result[known] += self.tables[order - 2].log10_backoff[histories[known]]
            rows = self.find_extensions(order, histories[known], words[known])
            result[known[rows >= 0]] = self.tables[order - 1].log10_prob[rows[rows >= 0]]
        return result

    def get_history_rows(self, order: int) -> NDArray[np.int64]:
        """Return each n-gram's row one order down, without its last word."""
        return self.tables[order - 1].keys // len(self.words)

    def find_suffix_rows(self) -> list[NDArray[np.int64]]:
        """Return each n-gram's row one order down, without its first word; -1 if absent."""
        result = [np.zeros(len(self.words), np.int64)]
        for order, table in enumerate(self.tables[1:], 2):
            histories, words = np.divmod(table.keys, len(self.words))
            if order > 2:
                words = self.find_extensions(order - 1, result[-1][histories], words)
            result.append(words)
        return result

    def filter_ngrams(self, kept: Sequence[NDArray[np.bool_]]) -> NgramModel:
        """Return the n-grams in the masks `kept`, which must include all words and histories."""
        tables, vocabulary_size = [self.tables[0]], len(self.words)
        for table, mask, lower_mask in zip(self.tables[1:], kept[1:], kept, strict=False):
            histories, words = np.divmod(table.keys[mask], vocabulary_size)
            keys = (np.cumsum(lower_mask) - 1)[histories] * vocabulary_size + words
            tables.append(NgramTable(keys, table.log10_prob[mask], table.log10_backoff[mask]))
        return NgramModel(self.words, tables)
