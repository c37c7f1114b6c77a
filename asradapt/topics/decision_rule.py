"""The unigram classifier, the cache and the rule that picks between them (Bigi 2000, III.5)."""

from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from asradapt.topics.calibration import Calibration, Floats, StoredFloat
from asradapt.topics.keyword_cache import CACHE_WORDS, MIN_CACHE_WORDS, KeywordCache
from asradapt.topics.text_batch import Indices, TextBatch
from asradapt.topics.unigram import Unigrams


@dataclass(frozen=True, eq=False)
class BaselineScores:
    """The scores of the unigram classifier and the keyword cache, with a row per text."""

    log_posteriors: Floats  # [text, topic], up to a constant
    known_terms: Indices
    distances: Floats  # [text, topic]
    cache_sizes: Indices

    @classmethod
    def score_texts(
        cls, texts: TextBatch, unigrams: Unigrams, cache: KeywordCache
    ) -> BaselineScores:
        """Score each text of term ids after its last word."""
        vocabulary_size = len(unigrams.log_ratios)
        known = texts.filter_ids(unigrams.coverage[texts.ids] > 0)
        cached = known.filter_ids(cache.is_keyword[known.ids]).take_suffixes(CACHE_WORDS)
        log_posteriors = (
            known.count_terms(vocabulary_size) @ unigrams.log_ratios + unigrams.log_priors
        )
        return cls(
            log_posteriors,
            known.lengths,
            cache.compute_distances(cached.count_terms(vocabulary_size)),
            cached.lengths,
        )

    def compute_gaps(self) -> Floats:
        """Return the margin between the cache's two smallest distances (equation III.8)."""
        nearest = np.sort(self.distances, axis=1)[:, :2]
        return (nearest[:, -1] - nearest[:, 0]) * (self.cache_sizes >= MIN_CACHE_WORDS)


class DecisionRule(msgspec.Struct, frozen=True):
    """The cache decides if its gap passes `min_gap` and the unigram's best probability is in range.

    The thesis bounds that probability from below only. The upper bound is added here, so that the
    fit can keep the unigram classifier's confident predictions.
    """

    unigram: Calibration
    cache: Calibration
    min_gap: StoredFloat
    min_unigram_probability: StoredFloat
    max_unigram_probability: StoredFloat

    def compute_probabilities(self, scores: BaselineScores, method: str) -> Floats:
        """Return [text, topic] for "unigram", "cache" or "rule"; uniform if the cache abstains."""
        by_unigram = self.unigram.compute_probabilities(
            scores.log_posteriors[None], scores.known_terms
        )
        if method == "unigram":
            return by_unigram
        by_cache = self.cache.compute_probabilities(-scores.distances[None], scores.cache_sizes)
        by_cache[scores.cache_sizes < MIN_CACHE_WORDS] = 1 / by_cache.shape[1]
        if method == "cache":
            return by_cache
        cache_decides = self._is_cache_selected(scores.compute_gaps(), by_unigram.max(axis=1))
        return np.where(cache_decides[:, None], by_cache, by_unigram)

    def _is_cache_selected(self, gaps: Floats, unigram_best: Floats) -> NDArray[np.bool_]:
        return (
            (gaps > self.min_gap)
            & (unigram_best > self.min_unigram_probability)
            & (unigram_best <= self.max_unigram_probability)
        )

    def fit_thresholds(self, scores: BaselineScores, labels: Indices) -> DecisionRule:
        """Return the rule whose thresholds maximize accuracy on held-out texts."""
        has_enough_keywords = scores.cache_sizes >= MIN_CACHE_WORDS
        calibrated = msgspec.structs.replace(
            self,
            unigram=self.unigram.fit_parameters(
                scores.log_posteriors[None], scores.known_terms, labels
            ),
            cache=self.cache.fit_parameters(
                -scores.distances[None, has_enough_keywords],
                scores.cache_sizes[has_enough_keywords],
                labels[has_enough_keywords],
            ),
        )
        by_unigram = calibrated.compute_probabilities(scores, "unigram")
        is_cache_correct = scores.distances.argmin(axis=1) == labels
        accuracy_deltas = is_cache_correct.astype(int) - (by_unigram.argmax(axis=1) == labels)
        gaps, unigram_best = scores.compute_gaps(), by_unigram.max(axis=1)
        thresholds = np.linspace(0, 1, 11).tolist()
        candidates = [calibrated] + [
            DecisionRule(calibrated.unigram, calibrated.cache, gap, low, high)
            for gap in np.quantile(gaps, np.linspace(0, 1, 21) ** 2).tolist()
            for low in thresholds
            for high in thresholds
            if low < high
        ]
        return max(
            candidates,
            key=lambda rule: accuracy_deltas @ rule._is_cache_selected(gaps, unigram_best),
        )


DEFAULT_RULE = DecisionRule(
    unigram=Calibration([0.25], [-0.6]),
    cache=Calibration([25.0], [0.2]),
    min_gap=0.05,
    min_unigram_probability=0.0,
    max_unigram_probability=0.5,
)
