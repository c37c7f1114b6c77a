"""Grapheme-to-phone alignment of a lexicon by expectation maximization (EM).

Each grapheme maps to a chunk of zero, one or two phones; the pair is a graphone. With `base` one
more than the highest phone id, the chunk ids are 0, `phone` and `first * base + second`.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

EM_SAMPLE_SIZE = 12_000  # words; a larger sample does not improve the alignment
EM_ITERATIONS = 6
INITIAL_CHUNK_PROBS = (0.3, 1.0, 0.02)  # of a grapheme having 0, 1 and 2 phones


def _batch_by_shape(
    graphemes: NDArray, phones: NDArray
) -> Iterator[tuple[NDArray, NDArray, NDArray]]:
    """Yield the rows, graphemes and phones of alignable words, grouped by both lengths."""
    grapheme_counts, phone_counts = (
        np.count_nonzero(table, axis=1) for table in (graphemes, phones)
    )
    shapes = grapheme_counts * (phones.shape[1] + 1) + phone_counts
    order = np.argsort(shapes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
        height, width = grapheme_counts[rows[0]], phone_counts[rows[0]]
        if 0 < width <= 2 * height:
            yield rows, graphemes[rows, :height].T, phones[rows, :width].T


def _index_graphones(graphemes: NDArray, phones: NDArray, base: int) -> list[NDArray[np.int64]]:
    """Return graphone indices for each chunk size, shaped [grapheme, first phone, word]."""
    phones = phones.astype(np.int64)
    empty_chunks = np.zeros((len(phones) + 1, phones.shape[1]), np.int64)
    offsets = graphemes.astype(np.int64)[:, None] * base**2
    return [
        offsets + chunk_ids for chunk_ids in (empty_chunks, phones, phones[:-1] * base + phones[1:])
    ]


def _accumulate_expected_counts(indices: list[NDArray], probs: NDArray, counts: NDArray) -> None:
    step_probs = [probs[part] for part in indices]
    height, width, word_count = step_probs[0].shape
    forward, backward = np.zeros((2, height + 1, width, word_count))
    forward[0, 0] = backward[-1, -1] = 1
    for forward_index, backward_index in zip(range(height), reversed(range(height)), strict=True):
        for chunk_size, step in enumerate(step_probs):
            forward[forward_index + 1, chunk_size:] += (
                forward[forward_index, : width - chunk_size] * step[forward_index]
            )
            backward[backward_index, : width - chunk_size] += (
                backward[backward_index + 1, chunk_size:] * step[backward_index]
            )
    forward /= np.maximum(forward[-1, -1], 1e-300)
    for chunk_size, step in enumerate(step_probs):
        posteriors = forward[:-1, : width - chunk_size] * step * backward[1:, chunk_size:]
        np.add.at(counts, indices[chunk_size].ravel(), posteriors.ravel())


def _decode_phone_chunks(
    indices: list[NDArray], log_probs: NDArray, base: int
) -> NDArray[np.int64]:
    """Return the chunk ids of each word's Viterbi alignment, shaped [word, grapheme]."""
    height, width, word_count = indices[0].shape
    best = np.full((width, word_count), -np.inf, np.float32)
    best[0] = 0
    chunk_sizes = np.zeros((height, width, word_count), np.int8)
    for position in range(height):
        previous, best = best, best + log_probs[indices[0][position]]
        for chunk_size in 1, 2:
            # The 1e-3 margin breaks ties, as in "ll", the same way in every word.
            scores = previous[:-chunk_size] + log_probs[indices[chunk_size][position]]
            better = scores > best[chunk_size:] + 1e-3
            np.copyto(best[chunk_size:], scores, where=better)
            np.copyto(chunk_sizes[position, chunk_size:], chunk_size, where=better)
    chunk_ids = np.zeros((word_count, height), np.int64)
    columns, phone_indices = np.arange(word_count), np.full(word_count, width - 1)
    for position in reversed(range(height)):
        best_sizes = chunk_sizes[position, phone_indices, columns]
        phone_indices = phone_indices - best_sizes
        for chunk_size in 1, 2:
            matches = np.flatnonzero(best_sizes == chunk_size)
            chunk_ids[matches, position] = (
                indices[chunk_size][position, phone_indices[matches], matches] % base**2
            )
    return chunk_ids


def align_graphemes(graphemes: NDArray, phones: NDArray, base: int) -> NDArray[np.int64]:
    """Return each grapheme's chunk id, or -1 for padding and for unalignable words.

    `graphemes` and `phones` have one row per word, padded with 0.
    """
    probs = np.full((graphemes.max() + 1, base**2), INITIAL_CHUNK_PROBS[2] / base**2)
    probs[:, 0], probs[:, 1:base] = INITIAL_CHUNK_PROBS[0], INITIAL_CHUNK_PROBS[1] / base
    stride = max(1, len(graphemes) // EM_SAMPLE_SIZE)
    sample = [
        _index_graphones(*batch[1:], base)
        for batch in _batch_by_shape(graphemes[::stride], phones[::stride])
    ]
    for _ in range(EM_ITERATIONS):
        counts = probs.ravel() * 1e-3 + 1e-12
        for indices in sample:
            _accumulate_expected_counts(indices, probs.ravel(), counts)
        probs = counts.reshape(probs.shape)
        probs /= probs.sum(axis=1, keepdims=True)

    log_probs = np.log(probs).astype(np.float32).ravel()
    chunk_ids = np.full(graphemes.shape, -1)
    for rows, batch_graphemes, batch_phones in _batch_by_shape(graphemes, phones):
        chunk_ids[rows, : len(batch_graphemes)] = _decode_phone_chunks(
            _index_graphones(batch_graphemes, batch_phones, base), log_probs, base
        )
    return chunk_ids
