"""A batch of texts as one ragged array of ids."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from asradapt.topics.terms import Ids

Indices = NDArray[np.int64]


def _compute_positions(lengths: Indices) -> Indices:
    """[2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


@dataclass(frozen=True, eq=False)
class TextBatch:
    ids: Ids  # concatenated
    lengths: Indices

    @classmethod
    def from_ids(cls, ids: Ids, texts: Sequence[Sequence[str]]) -> TextBatch:
        return cls(ids, np.array([len(text) for text in texts], np.int64))

    def __len__(self) -> int:
        return len(self.lengths)

    def get_positions(self) -> Indices:
        """For each id, how many come before it in its text."""
        return _compute_positions(self.lengths)

    def split_ids(self) -> list[Ids]:
        return np.split(self.ids, self.lengths.cumsum())[:-1]

    def map_ids(self, table: Ids) -> TextBatch:
        return TextBatch(table[self.ids], self.lengths)

    def count_flagged(self, flags: NDArray[np.bool_]) -> Indices:
        """For each text, how many of its ids are flagged."""
        ends = self.lengths.cumsum()
        return np.diff(np.searchsorted(flags.nonzero()[0], ends), prepend=0)

    def filter_ids(self, keep: NDArray[np.bool_]) -> TextBatch:
        """The same texts with only the flagged ids."""
        return TextBatch(self.ids[keep], self.count_flagged(keep))

    def take_suffixes(self, limit: int) -> TextBatch:
        return self.filter_ids(
            np.repeat(self.lengths, self.lengths) - self.get_positions() <= limit
        )

    def take_texts(self, indices: Indices, limits: Indices | int | None = None) -> TextBatch:
        """Return the texts at `indices`, truncated to `limits` ids."""
        starts = (self.lengths.cumsum() - self.lengths)[indices]
        lengths = self.lengths[indices]
        if limits is not None:
            lengths = np.minimum(lengths, limits)
        return TextBatch(
            self.ids[np.repeat(starts, lengths) + _compute_positions(lengths)], lengths
        )

    def split_chunks(self, limits: Indices | int) -> tuple[TextBatch, Indices]:
        """Return equal chunks of at most `limits` ids, and each chunk's text index."""
        chunk_counts = -(-self.lengths // limits)
        source = np.repeat(np.arange(len(self)), chunk_counts)
        shortest, longer = np.divmod(self.lengths[source], chunk_counts[source])
        return TextBatch(self.ids, shortest + (_compute_positions(chunk_counts) < longer)), source

    def count_terms(
        self, vocabulary_size: int, weights: NDArray | None = None
    ) -> scipy.sparse.csr_array:
        """[text, id]: how often each id occurs, or the sum of its weights."""
        values = np.ones(len(self.ids)) if weights is None else weights
        indptr = np.concatenate([[0], self.lengths.cumsum()]).astype(np.int32)
        rows = (values.astype(np.float32), self.ids, indptr)
        # Transposing sorts in linear time, which is quicker than sorting each row.
        columns = scipy.sparse.csr_array(rows, shape=(len(self), vocabulary_size)).tocsc()
        columns.sum_duplicates()
        return columns.tocsr()


def sum_rows_by_group(
    rows: scipy.sparse.csr_array, groups: Indices, group_count: int
) -> NDArray[np.float32]:
    """[column, group]: the sum of the rows in each group."""
    entries = (np.ones(len(groups), np.float32), (groups, np.arange(len(groups))))
    members = scipy.sparse.csr_array(entries, shape=(group_count, len(groups)))
    return (members @ rows).T.toarray(order="C")
