"""Spherical k-means on text chunks, with the cluster count selected by held-out likelihood."""

import numpy as np
import scipy
from numpy.typing import NDArray

from asradapt.topics.calibration import Floats
from asradapt.topics.linear import compute_idf, compute_tfidf_vectors
from asradapt.topics.text_batch import Indices, sum_rows_by_group
from asradapt.topics.unigram import compute_log_ratios

CLUSTER_COUNTS = (*range(2, 13), 14, 17, 20, 24)
MAX_SAMPLE = 4000  # chunks that are clustered; the rest are assigned by likelihood
HELD_OUT_EVERY = 4
DIMENSIONS = 48
RESTARTS = 4
# Held-out log likelihood, in nats per term, that doubling the cluster count must add.
GAIN_PER_DOUBLING = 0.05


def cluster_rows(term_counts: scipy.sparse.csr_array) -> Indices:
    """Return a cluster index for each row of `term_counts`; all 0 if one cluster is best."""
    rng = np.random.default_rng(0)
    sample = term_counts[rng.permutation(term_counts.shape[0])[:MAX_SAMPLE]]
    # A term that occurs in one chunk only carries no information on similarity.
    is_shared = np.bincount(sample.indices, minlength=term_counts.shape[1]) > 1
    sample = sample[:, is_shared]
    # With few chunks, each document would become a separate cluster.
    cluster_counts = [
        cluster_count for cluster_count in CLUSTER_COUNTS if 2 * cluster_count**2 <= sample.shape[0]
    ]
    if not cluster_counts or not sample.nnz:
        return np.zeros(term_counts.shape[0], np.int64)
    points = _embed_rows(sample, rng)
    held_out = np.arange(len(points)) % HELD_OUT_EVERY == 0
    training, testing = sample[~held_out], sample[held_out]
    clusterings = [np.zeros(training.shape[0], np.int64)]
    clusterings += [
        _run_k_means(points[~held_out], cluster_count, rng) for cluster_count in cluster_counts
    ]

    def score_clustering(assignments: Indices) -> float:
        scores = _compute_log_likelihoods(testing, training, assignments)
        per_term = scipy.special.logsumexp(scores, axis=1).sum() / max(testing.sum(), 1)
        return per_term - GAIN_PER_DOUBLING * np.log2(scores.shape[1])

    best = max(clusterings, key=score_clustering)
    assignments = _compute_log_likelihoods(term_counts[:, is_shared], training, best).argmax(axis=1)
    return np.unique(assignments, return_inverse=True)[1]


def _compute_log_likelihoods(
    term_counts: scipy.sparse.csr_array,
    training_counts: scipy.sparse.csr_array,
    assignments: Indices,
) -> Floats:
    """[chunk, cluster]: log P(cluster, chunk) up to a constant, under the clusters' unigrams."""
    member_counts = np.bincount(assignments)
    return term_counts @ compute_log_ratios(
        sum_rows_by_group(training_counts, assignments, len(member_counts))
    ) + np.log(member_counts / len(assignments))


def _normalize_rows(rows: NDArray) -> NDArray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def _embed_rows(term_counts: scipy.sparse.csr_array, rng: np.random.Generator) -> NDArray:
    """Project TF-IDF rows on their top singular vectors (subspace iteration), and normalize."""
    damped = term_counts.copy()
    damped.data = 1 + np.log(damped.data)
    vectors = compute_tfidf_vectors(damped, compute_idf(damped))
    basis = rng.standard_normal((vectors.shape[0], DIMENSIONS), dtype=np.float32)
    for _ in range(5):
        basis, _ = np.linalg.qr(vectors @ (vectors.T @ basis))
    projected = vectors.T @ basis
    variances, axes = np.linalg.eigh(projected.T @ projected)
    return _normalize_rows(basis @ axes * np.sqrt(np.maximum(variances, 0)))


def _run_k_means(points: NDArray, cluster_count: int, rng: np.random.Generator) -> Indices:
    """Return the best of RESTARTS runs of spherical k-means, with consecutive cluster indices."""
    runs = []
    for _ in range(RESTARTS):
        centroids = _initialize_centroids(points, cluster_count, rng)
        assignments = np.full(len(points), -1)
        for _ in range(30):
            similarities = points @ centroids.T
            assignments, previous = similarities.argmax(axis=1), assignments
            if (assignments == previous).all():
                break
            centroids = _normalize_rows(
                np.eye(cluster_count, dtype=points.dtype)[assignments].T @ points
            )
        runs.append((similarities.max(axis=1).sum(), assignments))
    return np.unique(max(runs, key=lambda run: run[0])[1], return_inverse=True)[1]


def _initialize_centroids(points: NDArray, cluster_count: int, rng: np.random.Generator) -> NDArray:
    """Greedy k-means++: of 8 sampled candidates, take the one with the least total distance."""
    distances = np.full(len(points), 2.0)
    centroids = []
    for _ in range(cluster_count):
        candidates = points[rng.choice(len(points), 8, p=distances / distances.sum())]
        candidate_distances = np.clip(1 - candidates @ points.T, 1e-9, distances)
        best = candidate_distances.sum(axis=1).argmin()
        centroids.append(candidates[best])
        distances = candidate_distances[best]
    return np.array(centroids)
