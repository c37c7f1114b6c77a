"""Sorting and grouping of integer keys."""

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.batches import split_batches


def sort_keys(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Stably sort non-negative `keys`, and return them with their original indices."""
    index_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + index_bits > 63:
        indices = np.argsort(keys, kind="stable")
        return keys[indices], indices
    # Sorting values is several times faster than argsort, so pack the index in the low bits.
    packed = keys << index_bits
    packed |= np.arange(len(keys))
    packed.sort()
    indices = packed & ((1 << index_bits) - 1)
    packed >>= index_bits
    return packed, indices


def mark_run_starts(values: NDArray) -> NDArray[np.bool_]:
    """Return a mask of the first element of each run of equal values."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def find_unique_keys(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the unique keys in ascending order, and the row among them of each of `keys`."""
    sorted_keys, indices = sort_keys(keys)
    starts = mark_run_starts(sorted_keys)
    sorted_keys = sorted_keys[starts]
    rows = np.empty(len(keys), np.int64)
    rows[indices] = np.cumsum(starts, dtype=np.int32)
    rows -= 1
    return sorted_keys, rows


def find_keys(sorted_keys: NDArray[np.int64], query_keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the row in `sorted_keys` of each of `query_keys`; -1 if absent."""
    if not len(sorted_keys):
        return np.full(len(query_keys), -1, np.int64)
    if len(query_keys) < 4096:
        return _search_sorted(sorted_keys, query_keys)
    rows = np.empty(len(query_keys), np.int64)
    for batch in split_batches(len(query_keys), 1 << 19):  # sorted queries avoid cache misses
        keys, indices = sort_keys(np.maximum(query_keys[batch], 0))
        rows[batch][indices] = _search_sorted(sorted_keys, keys)
    rows[query_keys < 0] = -1
    return rows


def _search_sorted(
    sorted_keys: NDArray[np.int64], query_keys: NDArray[np.int64]
) -> NDArray[np.int64]:
    rows = np.searchsorted(sorted_keys, query_keys)
    return np.where(sorted_keys.take(rows, mode="clip") == query_keys, rows, -1)
