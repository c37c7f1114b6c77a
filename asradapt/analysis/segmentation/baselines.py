"""Baselines: candidate detection followed by selection (Bigi 2000, chapter V).

A boundary is the index of the sentence that it precedes. Sentences are arrays of term ids.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import exp, log

import numpy as np

from asradapt.topics.keyword_cache import BETA, FLOOR
from asradapt.topics.model import TopicModel
from asradapt.topics.terms import FIRST_TERM, Ids
from asradapt.topics.text_batch import TextBatch

DISTANCE_RISE = 0.002  # theta, table V.1
PERIOD_SENTENCES = 5
BIGRAM_KEYWORDS = 4000
MAX_BIGRAM_DISTANCE = 50
HISTORY_SEGMENTS = 4
CONTINUITY = 3  # alpha, table V.5
# The thesis gives no value for these two. They were chosen on texts joined from news articles.
MIN_ASSOCIATION = 0.4
MIN_LABELLED_KEYWORDS = 20


def find_periodic_candidates(sentences: Sequence[Ids]) -> list[int]:
    return list(range(PERIOD_SENTENCES, len(sentences), PERIOD_SENTENCES))


def find_cache_candidates(sentences: Sequence[Ids], model: TopicModel) -> list[int]:
    """Find sentences that increase the cache's distance to its nearest topic (section 2.1)."""
    distances, _ = model.cache.compute_running_distances(np.concatenate(sentences))
    ends = np.cumsum([len(sentence) for sentence in sentences])
    at_ends = np.vstack([np.ones(len(model.topics)), distances])[ends]
    nearest = at_ends[:-1].argmin(axis=1)
    rises = np.diff(at_ends, axis=0)[np.arange(len(nearest)), nearest]
    return (1 + np.flatnonzero(rises > DISTANCE_RISE)).tolist()


class DistanceBigrams:
    """How often each keyword follows each other one within 50 keywords (section 2.2)."""

    def __init__(self, documents: Iterable[Ids], model: TopicModel) -> None:
        totals = model.counts.sum(axis=1) * model.cache.is_keyword
        keyword_ids = np.argsort(-totals, kind="stable")[
            : min(BIGRAM_KEYWORDS, np.count_nonzero(totals))
        ]
        self._padding_row = len(keyword_ids)  # separates documents
        self._row_of_term = np.full(len(totals), -1)
        self._row_of_term[keyword_ids] = np.arange(len(keyword_ids))
        gap = np.full(MAX_BIGRAM_DISTANCE, self._padding_row)
        rows = np.concatenate(
            [gap, *(np.r_[self._get_keyword_rows(ids), gap] for ids in documents)]
        )
        row_count = self._padding_row + 1
        pairs = np.zeros(row_count * row_count, np.float32)
        for distance in range(1, MAX_BIGRAM_DISTANCE + 1):
            np.add.at(pairs, rows[distance:] * row_count + rows[:-distance], np.float32(1))
        counts = pairs.reshape(row_count, row_count)[:-1, :-1]
        self._joint: np.ndarray = counts / max(counts.sum(dtype=np.float64), 1)
        self._marginal = self._joint.sum(axis=1)

    def find_candidates(self, sentences: Sequence[Ids]) -> list[int]:
        """Find sentences with a keyword that seldom follows the recent ones (equation V.3)."""
        candidates = []
        recent = np.empty(0, np.int64)
        for index, rows in enumerate(map(self._get_keyword_rows, sentences)):
            joint_probs = self._joint[np.ix_(rows, recent)].sum(axis=1)
            independent_probs = self._marginal[rows] * self._marginal[recent].sum()
            if (joint_probs < MIN_ASSOCIATION * (joint_probs + independent_probs)).any():
                candidates.append(index)
            recent = np.r_[recent, rows][-MAX_BIGRAM_DISTANCE:]
        return candidates

    def _get_keyword_rows(self, ids: Ids) -> Ids:
        rows = self._row_of_term[ids]
        return rows[rows >= 0]


def select_by_topic(
    sentences: Sequence[Ids], candidates: Sequence[int], model: TopicModel
) -> list[int]:
    """The candidates whose two sides are nearest to different topics (section 3.1)."""
    keywords = [model.cache.filter_keywords(sentence) for sentence in sentences]
    offsets = np.cumsum([0, *map(len, keywords)])
    offset_indices = [0]
    for index in candidates:
        before, after = offsets[index] - offsets[offset_indices[-1]], offsets[-1] - offsets[index]
        if min(before, after) >= MIN_LABELLED_KEYWORDS:
            offset_indices.append(index)
    spans = TextBatch(np.concatenate(keywords), np.diff(offsets[[*offset_indices, -1]]))
    labels = model.cache.compute_distances(spans.count_terms(len(model.terms))).argmin(axis=1)
    return [offset_indices[span_index + 1] for span_index in np.flatnonzero(np.diff(labels))]


def select_by_history(sentences: Sequence[Ids], candidates: Sequence[int]) -> list[int]:
    """Select the most probable candidates without a topic model (section 3.2).

    The state is the number of spans since the last boundary. The thesis prints the continuation
    probability as alpha / (1 + exp(-rise)); it must fall as the distance rises, so the sign is
    reversed.
    """
    spans = [
        Counter(term for ids in sentences[start:end] for term in ids[ids >= FIRST_TERM].tolist())
        for start, end in pairwise([0, *candidates, len(sentences)])
    ]
    # For each state: its best path's log probability, last distance and boundaries (a linked list).
    paths: dict[int, tuple[float, float | None, tuple]] = {1: (0.0, None, ())}
    for number, index in enumerate(candidates, 1):
        transitions = []
        for span_count, (score, previous, cuts) in paths.items():
            distance = _compute_divergence(
                sum(spans[number - span_count : number], Counter()), spans[number]
            )
            rise = 0 if previous is None else distance - previous
            continuation_prob = min(CONTINUITY / (1 + exp(rise)), 1 - FLOOR)
            transitions.append(
                (
                    min(span_count + 1, HISTORY_SEGMENTS),
                    score + log(continuation_prob),
                    distance,
                    cuts,
                )
            )
            transitions.append((1, score + log(1 - continuation_prob), distance, (index, cuts)))
        transitions.sort(key=lambda transition: transition[1])
        paths = {
            span_count: (score, distance, cuts) for span_count, score, distance, cuts in transitions
        }
    cuts = max(paths.values(), key=lambda path: path[0])[2]
    selected = []
    while cuts:
        index, cuts = cuts
        selected.append(index)
    return selected[::-1]


def _compute_divergence(left: Counter[int], right: Counter[int]) -> float:
    """The symmetric Kullback-Leibler distance, with the cache's floor for absent words."""
    terms = list(left.keys() | right.keys())
    counts = np.array([[side[term] for term in terms] for side in (left, right)], np.float64)
    p, q = np.maximum(BETA * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), FLOOR)
    return float(((p - q) * np.log(p / q)).sum())
