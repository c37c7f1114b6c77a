"""k-means over distributions, with Kullback-Leibler divergence as the distance."""

from __future__ import annotations

import numpy as np
import scipy
from numpy.typing import NDArray

from asradapt.ngram.batches import split_batches

PRIOR_COUNT = 0.01  # keeps every probability above zero


def count_pairs(
    rows: NDArray, columns: NDArray, shape: tuple[int, int], weights: NDArray | None = None
) -> scipy.sparse.csr_array:
    weights = np.ones(len(rows), np.float32) if weights is None else weights
    return scipy.sparse.csr_array((weights, (rows, columns)), shape=shape)


def compute_class_distributions(
    counts: scipy.sparse.csr_array, classes: NDArray, class_count: int
) -> NDArray:
    """Return [class, outcome]: the pooled distribution of each class's rows."""
    members = count_pairs(classes, np.arange(len(classes)), (class_count, len(classes)))
    pooled = (members @ counts).toarray() + PRIOR_COUNT
    return pooled / pooled.sum(axis=1, keepdims=True)


def cluster_rows(
    counts: scipy.sparse.csr_array, class_count: int, iteration_count: int
) -> NDArray[np.int32]:
    """Return a class for each row of outcome counts. The result is deterministic."""
    ranks = np.argsort(np.argsort(-counts.sum(axis=1), kind="stable"))
    classes = (ranks % class_count).astype(np.int32)
    for _ in range(iteration_count):
        log_probs = np.log(compute_class_distributions(counts, classes, class_count)).T.copy()
        # A row's own entropy is the same for every class, so the nearest is the likeliest.
        for batch in split_batches(len(classes), 1 << 13):
            classes[batch] = (counts[batch] @ log_probs).argmax(axis=1)
    return classes
