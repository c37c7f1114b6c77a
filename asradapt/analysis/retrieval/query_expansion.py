"""Query expansion by pseudo-relevance feedback (Bigi 2000, chapter VI)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from asradapt.errors import AsradaptError
from asradapt.topics.calibration import Floats


@dataclass(frozen=True)
class FeedbackStatistics:
    """Statistics of each term in the top-ranked documents."""

    weight: Floats  # the sum of its BM25 weights in them
    feedback_prob: Floats  # its relative frequency in them, P_R
    collection_prob: Floats  # its relative frequency in the collection, P_C


def score_rocchio(statistics: FeedbackStatistics) -> Floats:
    return statistics.weight  # equation VI.6


def score_selection_value(statistics: FeedbackStatistics) -> Floats:
    return statistics.weight * statistics.feedback_prob  # VI.7


def score_chi2(statistics: FeedbackStatistics) -> Floats:
    return (
        statistics.feedback_prob - statistics.collection_prob
    ) ** 2 / statistics.collection_prob  # VI.8


def score_chi1(statistics: FeedbackStatistics) -> Floats:
    return (
        statistics.feedback_prob - statistics.collection_prob
    ) / statistics.collection_prob  # VI.9


def score_divergence(statistics: FeedbackStatistics) -> Floats:
    return statistics.feedback_prob * np.log(
        statistics.feedback_prob / statistics.collection_prob
    )  # VI.10


@dataclass(frozen=True)
class ExpansionMethod:
    """The defaults are the thesis's settings."""

    term_score: Callable[[FeedbackStatistics], Floats] | None
    k1: float = 1.2
    b: float = 0.75
    k3: float = 1000
    documents: int = 10
    terms: int = 40
    added_weight: float = 1  # total weight of the added terms; the query's terms sum to 1
    # The rest is not in the thesis.
    score_power: float = 0  # above 0, documents are weighted by score instead of length
    min_documents: int = 1  # minimum number of top documents that contain an added term
    idf_power: float = 0  # of the inverse document frequency, in an added term's weight
    burstiness_power: float = 0  # favors query terms that documents tend to repeat
    regularization_weight: float = 0  # the part of a score that comes from similar documents


METHODS = {
    # Chosen on the odd-numbered queries of Cranfield, CISI and NPL together.
    "kld": ExpansionMethod(
        score_divergence,
        k1=0.9,
        b=0.6,
        k3=8,
        documents=40,
        added_weight=0.8,
        score_power=6,
        min_documents=3,
        idf_power=1,
        burstiness_power=0.7,
        regularization_weight=0.5,
    ),
    "kld-thesis": ExpansionMethod(score_divergence),
    "rocchio": ExpansionMethod(score_rocchio),
    "rsv": ExpansionMethod(score_selection_value),
    "chi1": ExpansionMethod(score_chi1),
    "chi2": ExpansionMethod(score_chi2),
    "none": ExpansionMethod(None),
}


def get_expansion_method(name: str) -> ExpansionMethod:
    if name not in METHODS:
        raise AsradaptError(f"no query expansion named {name!r}. Use one of {', '.join(METHODS)}.")
    return METHODS[name]
