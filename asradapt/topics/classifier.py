"""Topic classification of complete texts, by any of the methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.topics.calibration import Floats
from asradapt.topics.decision_rule import BaselineScores
from asradapt.topics.keyword_cache import MIN_CACHE_WORDS
from asradapt.topics.linear import extract_features
from asradapt.topics.model import TopicModel
from asradapt.topics.out_of_domain import compute_domain_features
from asradapt.topics.terms import FIRST_TERM, STOP
from asradapt.topics.text_batch import TextBatch

METHODS = ("best", "unigram", "cache", "rule")
MIN_RIDGE_RELIABILITY = 0.5


@dataclass(frozen=True, eq=False)
class TopicPredictions:
    probabilities: Floats  # [text, topic], given that the text is about one of the topics
    has_topic: NDArray[np.bool_]  # [text]: False if out of domain, or if the method abstains


def validate_method(method: str) -> None:
    if method not in METHODS:
        raise AsradaptError(f"no method named {method!r}. Choose from: {', '.join(METHODS)}.")


def classify_words(
    model: TopicModel, texts: Sequence[Sequence[str]], method: str = "best"
) -> TopicPredictions:
    """Classify texts of spoken words. A text's result does not depend on the rest of the batch."""
    validate_method(method)
    if not model.topics:
        return TopicPredictions(np.zeros((len(texts), 0)), np.zeros(len(texts), bool))
    forms = TextBatch.from_ids(model.terms.encode_forms(list(chain.from_iterable(texts))), texts)
    terms = forms.map_ids(model.terms.term_of_form)
    known_terms = terms.count_flagged(terms.ids >= FIRST_TERM)
    has_known_terms = known_terms > 0
    if method != "best":
        baseline_scores = BaselineScores.score_texts(terms, model.unigrams, model.cache)
        has_topic = (
            baseline_scores.cache_sizes >= MIN_CACHE_WORDS if method == "cache" else has_known_terms
        )
        return TopicPredictions(
            model.settings.rule.compute_probabilities(baseline_scores, method), has_topic
        )
    scores = model.linear.compute_scores(extract_features(forms, model.terms))
    lengths = terms.count_flagged(terms.ids != STOP)
    probabilities = model.settings.linear.compute_probabilities(scores, known_terms)
    is_in_domain = model.settings.out_of_domain.is_in_domain(
        compute_domain_features(terms, model.unigrams, scores[0]), lengths
    )
    # The out-of-domain detector rejects any text about a very small topic, and out-of-domain text
    # tends to be assigned to that topic. So it must outscore the background model instead.
    best_topics = probabilities.argmax(axis=1)
    beats_background = scores[1, np.arange(len(best_topics)), best_topics] > 0
    has_topic = np.where(
        model.linear.ridge_reliability[best_topics] < MIN_RIDGE_RELIABILITY,
        beats_background,
        is_in_domain,
    )
    return TopicPredictions(probabilities, has_known_terms & has_topic)
