"""Index arithmetic for ragged arrays, whose rows are concatenated as in the CSR format."""

import numpy as np
from numpy.typing import NDArray


def expand_rows(offsets: NDArray, rows: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """List the items of `rows`, where row i spans `offsets[i]:offsets[i + 1]`.

    Return each item's index in `rows`, and its index in the concatenated array.
    """
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    row_indices = np.repeat(np.arange(len(rows)), lengths)
    return row_indices, np.arange(len(row_indices)) + (starts - lengths.cumsum() + lengths)[
        row_indices
    ]


def compute_offsets(sorted_row_indices: NDArray, row_count: int) -> NDArray[np.int64]:
    """Return the offsets of `row_count` rows, given the row of each item."""
    return np.concatenate([[0], np.bincount(sorted_row_indices, minlength=row_count).cumsum()])


def sort_unique(values: NDArray) -> NDArray:
    """As `np.unique`, whose hashing is several times slower on millions of integers."""
    values = np.sort(values)
    return values[np.diff(values, prepend=values[:1] - 1) != 0]
