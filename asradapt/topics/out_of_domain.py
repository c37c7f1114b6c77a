"""Out-of-domain detection: whether a text is about none of the topics.

Topic probabilities sum to 1, so two other features are used. Vocabulary coverage detects another
field or language, and the best regression score detects a related topic. Both are compared with
those of held-out texts of the same length.
"""

import msgspec
import numpy as np
from numpy.typing import NDArray

from asradapt.topics.calibration import Floats, StoredFloat
from asradapt.topics.terms import STOP
from asradapt.topics.text_batch import Indices, TextBatch
from asradapt.topics.unigram import Unigrams

MIN_TEXTS = 20  # held-out texts in a length band needed to estimate its standard deviation
LENGTH_BANDS = [0, 3, 7, 20, 60, 180]  # in terms
FALSE_ALARM_RATE = 0.0003  # of held-out texts: in most profiles, about the lowest one
MIN_DEVIATIONS = 3.0
# A small profile's standard deviations are too large to reject much, so a text is also rejected
# below this fraction of the mean coverage.
MIN_COVERAGE_RATIO = 0.45
MIN_TERMS_FOR_COVERAGE = 20


def compute_domain_features(texts: TextBatch, unigrams: Unigrams, ridge_scores: Floats) -> Floats:
    """[text, 2]: coverage and best regression score. Both are higher for in-domain text."""
    content = texts.filter_ids(texts.ids != STOP)
    row_indices = np.repeat(np.arange(len(texts)), content.lengths)
    coverage = np.bincount(row_indices, unigrams.coverage[content.ids], len(texts))
    return np.column_stack([coverage / np.maximum(content.lengths, 1), ridge_scores.max(axis=1)])


class OutOfDomainDetector(msgspec.Struct, frozen=True):
    """Per length band: feature means, standard deviations and the minimum sum of z-scores."""

    lengths: list[StoredFloat]
    means: list[tuple[StoredFloat, StoredFloat]]
    deviations: list[tuple[StoredFloat, StoredFloat]] = msgspec.field(name="spreads")
    thresholds: list[StoredFloat] = msgspec.field(name="limits")

    def __post_init__(self) -> None:
        if len(set(map(len, msgspec.structs.astuple(self)))) > 1:
            raise ValueError("the length bands do not match")

    @classmethod
    def fit_thresholds(cls, features: Floats, lengths: Indices) -> OutOfDomainDetector:
        detector = cls([], [], [], [])
        bands = np.searchsorted(LENGTH_BANDS, lengths)
        for band in range(1, len(LENGTH_BANDS) + 1):
            values = features[bands == band]
            if len(values) < MIN_TEXTS:
                continue
            # Without the floor, very repetitive training text would reject every other text.
            mean = values.mean(axis=0)
            deviation = np.maximum(values.std(axis=0), 0.05 * np.abs(mean) + 1e-6)
            sums = ((values - mean) / deviation).sum(axis=1)
            lowest = min(np.quantile(sums, FALSE_ALARM_RATE), -MIN_DEVIATIONS * max(sums.std(), 1))
            detector.lengths.append(float(np.median(lengths[bands == band])))
            detector.means.append(tuple(mean.tolist()))
            detector.deviations.append(tuple(deviation.tolist()))
            detector.thresholds.append(float(lowest))
        return detector

    def is_in_domain(self, features: Floats, lengths: Indices) -> NDArray[np.bool_]:
        if not self.lengths:
            return np.ones(len(lengths), bool)

        def interpolate_by_length(values: Floats | list[float]) -> Floats:
            return np.interp(np.log(np.maximum(lengths, 1)), np.log(self.lengths), values)

        means = np.column_stack(
            [interpolate_by_length(column) for column in np.transpose(self.means)]
        )
        deviations = np.column_stack(
            [interpolate_by_length(column) for column in np.transpose(self.deviations)]
        )
        coverage, regression = ((features - means) / deviations).T
        # A topic trained on one long document gives low regression scores to any other, so that
        # feature alone never rejects a text.
        sums = coverage + np.maximum(regression, -MIN_DEVIATIONS)
        has_low_coverage = (features[:, 0] < MIN_COVERAGE_RATIO * means[:, 0]) & (
            lengths >= MIN_TERMS_FOR_COVERAGE
        )
        return (sums >= interpolate_by_length(self.thresholds)) & ~has_low_coverage
