"""Online topic tracking over a stream of words."""

from collections.abc import Sequence

import numpy as np

from asradapt.topics.calibration import Floats
from asradapt.topics.classifier import validate_method
from asradapt.topics.decision_rule import BaselineScores
from asradapt.topics.hmm import HmmFilter
from asradapt.topics.keyword_cache import CACHE_WORDS, MIN_CACHE_WORDS
from asradapt.topics.model import TopicModel
from asradapt.topics.terms import FIRST_TERM, Ids

MAX_CELLS = 500_000  # words times topics in one batch


class TopicTracker:
    """Topic probabilities that depend only on the words so far, however those were chunked."""

    def __init__(self, model: TopicModel, method: str = "best") -> None:
        validate_method(method)
        self.model, self.method = model, method
        topic_count = len(model.topics)
        self.probabilities: Floats = np.full(topic_count, 1 / max(topic_count, 1))
        self._filter = (
            HmmFilter(model.term_log_odds, model.settings.posterior_scale)
            if method == "best"
            else _BaselineFilter(model, method)
        )
        self._missing_term_count = MIN_CACHE_WORDS if method == "cache" else 1

    @property
    def topic(self) -> str | None:
        """The most probable topic, or None until enough known terms have been seen."""
        if self._missing_term_count > 0:
            return None
        return self.model.topics[int(self.probabilities.argmax())]

    def advance(self, words: Sequence[str]) -> Floats:
        """Consume `words`. Row i of the result has the topic probabilities before word i."""
        topic_count = len(self.model.topics)
        ids = self.model.terms.encode_terms(words)
        if self._missing_term_count > 0:
            by_cache = self.method == "cache"
            usable = self.model.cache.is_keyword[ids] if by_cache else ids >= FIRST_TERM
            self._missing_term_count -= int(np.count_nonzero(usable))
        rows = np.ones((len(ids) + 1, topic_count))
        if topic_count > 1:
            rows[0] = self.probabilities
            step = MAX_CELLS // topic_count
            for start in range(0, len(ids), step):
                rows[1 + start : 1 + start + step] = self._filter.filter_terms(
                    ids[start : start + step]
                )
            self.probabilities = rows[-1].copy()
        return rows[:-1]


class _BaselineFilter:
    """The thesis's baselines. The cache keeps 100 keywords; the unigram uses the full history."""

    def __init__(self, model: TopicModel, method: str) -> None:
        self._model, self._method = model, method
        self._log_posteriors = model.unigrams.log_priors
        self._known_terms = 0
        self._cached: Ids = np.zeros(0, np.int32)

    def filter_terms(self, ids: Ids) -> Floats:
        model, cached_count = self._model, len(self._cached)
        ratios = model.unigrams.log_ratios[ids]
        log_posteriors = self._log_posteriors + ratios.cumsum(axis=0, dtype=np.float64)
        known_terms = self._known_terms + np.cumsum(ids >= FIRST_TERM)
        recent = np.concatenate([self._cached, ids])
        distances, sizes = model.cache.compute_running_distances(recent)
        self._log_posteriors, self._known_terms = log_posteriors[-1], int(known_terms[-1])
        self._cached = model.cache.filter_keywords(recent)[-CACHE_WORDS:]
        scores = BaselineScores(
            log_posteriors, known_terms, distances[cached_count:], sizes[cached_count:]
        )
        return model.settings.rule.compute_probabilities(scores, self._method)
