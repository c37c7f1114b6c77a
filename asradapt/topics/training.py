"""Training the topic classifiers, and fitting their settings by cross-validation."""

from __future__ import annotations

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from asradapt.topics.calibration import Calibration, Floats, StoredFloat
from asradapt.topics.decision_rule import DEFAULT_RULE, BaselineScores, DecisionRule
from asradapt.topics.hmm import HmmFilter, fit_posterior_scale
from asradapt.topics.keyword_cache import KeywordCache
from asradapt.topics.linear import LinearClassifier, extract_features
from asradapt.topics.out_of_domain import OutOfDomainDetector, compute_domain_features
from asradapt.topics.terms import FIRST_TERM, STOP, TermVocabulary
from asradapt.topics.text_batch import Indices, TextBatch, sum_rows_by_group
from asradapt.topics.unigram import Unigrams

MIN_CHUNK_WORDS = 30
MAX_CHUNK_WORDS = 1000
CHUNKS_PER_TOPIC = 20  # minimum for a small topic, so that some chunks can be held out
FOLDS = 5
FOLD_BUDGET_WORDS = 2_000_000  # a large text needs only one of the folds
MAX_HELD_OUT = 1500  # chunks per fold
HELD_OUT_WORDS = (4, 10, 25, 80, MAX_CHUNK_WORDS)  # each chunk is scored at these lengths
TRACKED_CHUNKS = 200
TRACKED_CHUNK_WORDS = 400


class TopicSettings(msgspec.Struct, frozen=True):
    """Parameters fitted on held-out text. `name` is a field's key in topics.json."""

    linear: Calibration
    rule: DecisionRule
    out_of_domain: OutOfDomainDetector = msgspec.field(name="novelty")
    posterior_scale: StoredFloat = msgspec.field(name="sharpness")

    def __post_init__(self) -> None:
        classifier_counts = (self.linear, 2), (self.rule.unigram, 1), (self.rule.cache, 1)
        for calibration, count in classifier_counts:
            if not len(calibration.weights) == len(calibration.powers) == count:
                raise ValueError(f"expected a calibration of {count} weights and powers")


# Typical of news and forum text.
DEFAULT_SETTINGS = TopicSettings(
    linear=Calibration([5.5, 3.3], [0.2, 0.25]),
    rule=DEFAULT_RULE,
    out_of_domain=OutOfDomainDetector([], [], [], []),
    posterior_scale=0.9,
)


def train_classifiers(
    documents: TextBatch, labels: Indices, topic_count: int, terms: TermVocabulary
) -> tuple[Unigrams, LinearClassifier, TopicSettings]:
    """Train `topic_count` topics on documents of form ids."""
    topic_words = np.bincount(labels, documents.lengths, topic_count).astype(np.int64)
    limits = np.clip(topic_words // CHUNKS_PER_TOPIC, MIN_CHUNK_WORDS, MAX_CHUNK_WORDS)
    chunks, source = documents.split_chunks(limits[labels])
    training_data = _TrainingData(chunks, labels[source], topic_count, terms)
    return *training_data.train_models(np.arange(len(chunks))), _fit_settings(training_data)


class _TrainingData:
    """Labeled text chunks, with the counts that all folds and classifiers share."""

    def __init__(
        self, chunks: TextBatch, labels: Indices, topic_count: int, terms: TermVocabulary
    ) -> None:
        self.chunks, self.labels, self.topic_count, self.terms = chunks, labels, topic_count, terms
        self._term_counts = chunks.map_ids(terms.term_of_form).count_terms(len(terms))
        self._features = extract_features(chunks, terms)

    def train_models(self, selected: Indices) -> tuple[Unigrams, LinearClassifier]:
        labels = self.labels[selected]
        counts = sum_rows_by_group(self._term_counts[selected], labels, self.topic_count).astype(
            np.int32
        )
        counts[:FIRST_TERM] = 0
        linear = LinearClassifier.train(self._features[selected], labels, self.topic_count)
        return Unigrams(counts), linear

    def assign_folds(self) -> Indices:
        """Return each chunk's fold. Adjacent chunks share one, so a document rarely spans two."""
        folds = np.zeros(len(self.labels), np.int64)
        for topic in range(self.topic_count):
            members = np.flatnonzero(self.labels == topic)
            runs = np.arange(len(members)) * 2 * FOLDS // max(len(members), 1)
            # A topic of under FOLDS chunks is too small to hold any out.
            folds[members] = runs % FOLDS if len(members) >= FOLDS else -1
        return folds


class _ValidationScores(NamedTuple):
    """Classifier outputs on held-out text. Folds concatenate on the first axis."""

    labels: Indices
    lengths: Indices  # in terms
    known_terms: Indices
    scores: Floats  # [text, classifier, topic]
    domain_features: Floats
    log_posteriors: Floats
    distances: Floats
    cache_sizes: Indices
    tracked: Floats  # [word, topic], for a sample of the words
    tracked_labels: Indices


def _fit_settings(training_data: _TrainingData) -> TopicSettings:
    folds, default = training_data.assign_folds(), DEFAULT_SETTINGS
    fold_count = np.clip(FOLD_BUDGET_WORDS // max(len(training_data.chunks.ids), 1), 1, FOLDS)
    fold_scores = [
        _score_fold(training_data, folds == fold)
        for fold in range(fold_count)
        if (folds == fold).any()
    ]
    if not fold_scores:
        return default
    validation = _ValidationScores(*map(np.concatenate, zip(*fold_scores, strict=True)))
    baseline_scores = BaselineScores(
        validation.log_posteriors,
        validation.known_terms,
        validation.distances,
        validation.cache_sizes,
    )
    return TopicSettings(
        default.linear.fit_parameters(
            validation.scores.swapaxes(0, 1), validation.known_terms, validation.labels
        ),
        default.rule.fit_thresholds(baseline_scores, validation.labels),
        OutOfDomainDetector.fit_thresholds(validation.domain_features, validation.lengths),
        fit_posterior_scale(validation.tracked, validation.tracked_labels),
    )


def _score_fold(training_data: _TrainingData, held_out: NDArray[np.bool_]) -> _ValidationScores:
    """Train on the chunks outside `held_out`, and score those in it."""
    unigrams, linear = training_data.train_models(np.flatnonzero(~held_out))
    selected = np.random.default_rng(0).permutation(np.flatnonzero(held_out))[:MAX_HELD_OUT]
    lengths = training_data.chunks.lengths[selected]
    shorter = zip((0, *HELD_OUT_WORDS), HELD_OUT_WORDS, strict=False)
    cuts = [(selected[lengths > previous], limit) for previous, limit in shorter]
    indices = np.concatenate([long_enough for long_enough, _ in cuts])
    limits = np.concatenate([np.full(len(long_enough), limit) for long_enough, limit in cuts])
    forms = training_data.chunks.take_texts(indices, limits)
    texts = forms.map_ids(training_data.terms.term_of_form)
    scores = linear.compute_scores(extract_features(forms, training_data.terms))
    baseline_scores = BaselineScores.score_texts(texts, unigrams, KeywordCache(unigrams.counts))

    streamed = selected[:TRACKED_CHUNKS]
    stream = training_data.chunks.take_texts(streamed, TRACKED_CHUNK_WORDS).map_ids(
        training_data.terms.term_of_form
    )
    tracked = [HmmFilter(unigrams.term_log_odds).filter_terms(ids) for ids in stream.split_ids()]
    return _ValidationScores(
        labels=training_data.labels[indices],
        lengths=texts.count_flagged(texts.ids != STOP),
        scores=scores.swapaxes(0, 1),
        domain_features=compute_domain_features(texts, unigrams, scores[0]),
        tracked=np.concatenate(tracked)[::10],
        tracked_labels=np.repeat(training_data.labels[streamed], stream.lengths)[::10],
        **vars(baseline_scores),
    )
