"""The default classifier: ridge regression and naive Bayes on the same TF-IDF vectors.

Ridge regression is the better of the two on whole documents, naive Bayes on a few words and on
small topics. Their scores are weighted by text length in calibration.py.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy
from numpy.typing import NDArray

from asradapt.system.parallel import map_in_threads
from asradapt.topics.terms import FIRST_TERM, TermVocabulary
from asradapt.topics.text_batch import Indices, TextBatch, sum_rows_by_group
from asradapt.topics.unigram import compute_log_ratios

Table = NDArray[np.float32]

# Opening words predict the topic best: the first has weight 3, decaying over about 30 words.
OPENING_BONUS = 2.0
OPENING_WORDS = 30
RIDGE = 0.5
SOLVER_STEPS = 10
TOPICS_PER_SOLVE = 16  # topics; their weights then stay in the processor's cache
MAX_WEIGHTS = 10_000_000  # features times topics
SMALL_TOPIC_FRACTION = 0.05  # of the largest topic's words


def extract_features(texts: TextBatch, terms: TermVocabulary) -> scipy.sparse.csr_array:
    """[text, form id]: damped counts of the stems and of the words themselves."""
    position_weights = 1 + OPENING_BONUS * np.exp(-np.arange(10 * OPENING_WORDS) / OPENING_WORDS)
    form_count = len(terms.term_of_form)
    forms = texts.count_terms(form_count, position_weights.take(texts.get_positions(), mode="clip"))
    form = np.arange(form_count, dtype=np.int32)
    as_word, as_term = form[len(terms) :], form[terms.term_of_form >= FIRST_TERM]
    links = (np.r_[as_word, as_term], np.r_[as_word, terms.term_of_form[as_term]])
    projection = scipy.sparse.csr_array(
        (np.ones(len(links[0]), np.float32), links), (form_count, form_count)
    )
    counts = forms @ projection
    counts.data = 1 + np.log(counts.data)
    return counts


def compute_tfidf_vectors(counts: scipy.sparse.csr_array, idf: Table) -> scipy.sparse.csr_array:
    """Rows weighted by `idf` and scaled to length 1, over the columns whose idf is not zero."""
    used = np.flatnonzero(idf)
    vectors = counts[:, used]
    vectors.data *= idf[used][vectors.indices]
    squares = scipy.sparse.csr_array(
        (vectors.data**2, vectors.indices, vectors.indptr), vectors.shape
    )
    vectors.data /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(vectors.indptr))
    return vectors


def compute_idf(counts: scipy.sparse.csr_array) -> Table:
    """Each column's inverse document frequency, or zero if no row has it."""
    document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    idf = 1 + np.log((1 + counts.shape[0]) / (1 + document_frequencies))
    return (idf * (document_frequencies > 0)).astype(np.float32)


def _compute_concentration_weights(sums: Table) -> Table:
    """Return weights that favor features concentrated in few topics. `sums`: [feature, topic]."""
    relative_frequencies = sums / np.maximum(sums.sum(axis=0), 1) + 1e-7
    relative_frequencies /= relative_frequencies.sum(axis=1, keepdims=True)
    information = (relative_frequencies * np.log(relative_frequencies * sums.shape[1])).sum(axis=1)
    return (information + 0.05) ** 0.25


def _solve_ridge(
    vectors: scipy.sparse.csr_array, labels: Indices, topics: Indices
) -> tuple[Table, Table]:
    """Weights and intercepts of some topics, by conjugate gradients on the dual."""
    targets = (labels[:, None] == topics).astype(np.float32)
    mean = targets.mean(axis=0)
    residual = targets - mean
    direction, dual = residual.copy(), np.zeros_like(targets)
    error = (residual**2).sum(axis=0)
    epsilon = np.float32(1e-12)
    for _ in range(SOLVER_STEPS):
        image = vectors @ (vectors.T @ direction)
        image += RIDGE * direction - image.mean(axis=0)
        step = error / ((direction * image).sum(axis=0) + epsilon)
        dual += step * direction
        residual -= step * image
        error, previous = (residual**2).sum(axis=0), error
        direction = residual + error / (previous + epsilon) * direction
    weights = vectors.T @ dual
    return weights, mean - vectors.mean(axis=0) @ weights


@dataclass(frozen=True, eq=False)
class LinearClassifier:
    idf: Table  # [form id]; zero for a feature that is not used
    ridge: Table  # [used feature, topic]
    intercepts: Table  # [topic]
    bayes: Table  # [used feature, topic]
    ridge_reliability: Table  # [topic]: 0 to 1; below 1 for topics too small for regression

    @classmethod
    def train(
        cls, counts: scipy.sparse.csr_array, labels: Indices, topic_count: int
    ) -> LinearClassifier:
        """Train on rows of `extract_features`, whose `labels` are below `topic_count`."""
        idf = compute_idf(counts)
        topic_sizes = np.bincount(labels, np.diff(counts.indptr), topic_count)
        if np.count_nonzero(idf) * topic_count > MAX_WEIGHTS:
            # Relative frequencies, so that pruning keeps the words of a small topic.
            relative_frequencies = counts.T @ (1 / np.maximum(topic_sizes, 1))[labels]
            idf[np.argsort(-relative_frequencies, kind="stable")[MAX_WEIGHTS // topic_count :]] = 0
        vectors = compute_tfidf_vectors(counts, idf)
        if not vectors.nnz:
            no_weights, zeros = (
                np.zeros((0, topic_count), np.float32),
                np.zeros(topic_count, np.float32),
            )
            return cls(idf, no_weights, zeros, no_weights, zeros)
        idf[idf > 0] *= _compute_concentration_weights(
            sum_rows_by_group(vectors, labels, topic_count)
        )
        vectors = compute_tfidf_vectors(counts, idf)
        groups = np.split(
            np.arange(topic_count), range(TOPICS_PER_SOLVE, topic_count, TOPICS_PER_SOLVE)
        )
        solved = map_in_threads(partial(_solve_ridge, vectors, labels), groups)
        ridge, intercepts = map(np.hstack, zip(*solved, strict=True))
        bayes = compute_log_ratios(
            sum_rows_by_group(vectors, labels, topic_count), float(vectors.data.mean())
        )
        reliability = np.minimum(1, topic_sizes / (SMALL_TOPIC_FRACTION * topic_sizes.max()))
        return cls(idf, ridge, intercepts.astype(np.float32), bayes, reliability.astype(np.float32))

    def compute_scores(self, counts: scipy.sparse.csr_array) -> NDArray[np.float64]:
        """[classifier, text, topic]: ridge regression's scores, then naive Bayes's."""
        vectors = compute_tfidf_vectors(counts, self.idf)
        ridge = vectors @ self.ridge + self.intercepts
        # Regression always scores a very small topic low, so its score is raised to the maximum.
        ridge += (1 - self.ridge_reliability) * (ridge.max(axis=1, keepdims=True) - ridge)
        bayes = vectors @ self.bayes / np.maximum(vectors.sum(axis=1), 1)[:, None]
        return np.stack([ridge, bayes]).astype(np.float64)
