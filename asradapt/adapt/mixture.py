"""The dynamic mixture P(w | h) = sum of weight_i x P_i(w | h), for one stream of text.

Interpolation has two stages. The topic tracker weights the static models, one of which is rescaled
to each topic. The gating network then weights that result against the cache LM and the retrieval
LM. Online EM adapts the weights of both stages.
"""

from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt import gating_network
from asradapt.adapt.cache_lm import CacheLm
from asradapt.adapt.components import Components
from asradapt.adapt.ngram_batch import NgramBatch
from asradapt.adapt.online_em import OnlineEm
from asradapt.adapt.retrieval_lm import RetrievalCounts, RetrievalLm
from asradapt.adapt.unigram_rescaling import Histories
from asradapt.ngram.model import BOS, EOS, UNK
from asradapt.topics.tracker import TopicTracker

# Fractions of a topic's weight for its LM and for the rescaled LM. The general LM has the rest.
REDUNDANT_GENERAL_WEIGHTS = (0.43, 0.54)
INFORMATIVE_GENERAL_WEIGHTS = (0.3, 0.3)  # the general LM has data beyond the user's n-grams
PREBUILT_ARPA_WEIGHTS = (0.65, 0.0)
MIN_TOPIC_PROBABILITY = 0.03  # the LMs of less probable topics are not evaluated
BLOCK_TOKENS = 1500  # bounds tables of quadratic size, and the exponent in decayed sums


@dataclass(frozen=True)
class TokenProbs:
    """The probability of each token under the unadapted, topic and fully adapted models."""

    general: NDArray[np.float64]  # interpolated with the baseline LM, if there is one
    topic: NDArray[np.float64]
    adapted: NDArray[np.float64]
    is_known: NDArray[np.bool_]


@dataclass(frozen=True)
class _DynamicEstimates:
    """One row per token, with three orders of the cache LM and then three of the retrieval LM."""

    probs: NDArray[np.float64]
    totals: NDArray[np.float64]
    features: NDArray[np.float64]


class Mixture:
    def __init__(self, components: Components) -> None:
        self.components = components
        profile = components.profile
        self.tracker = TopicTracker(components.topic_model)
        self.pinned_topic_index: int | None = None
        self._cache_lm = CacheLm(components.salience)
        self._retrieval_lm = RetrievalLm(components.passage_index)
        self._static_em = OnlineEm(
            len(components.names) + 1, decay_tokens=200, pseudo_count=2, steps=2
        )
        self._dynamic_em = OnlineEm(7, decay_tokens=300, pseudo_count=4, steps=1)
        self._dynamic_weights = np.eye(7)[0]
        self._is_order_usable = np.tile(np.arange(3) < profile.order, 2)
        weights = (
            REDUNDANT_GENERAL_WEIGHTS
            if components.is_general_redundant
            else INFORMATIVE_GENERAL_WEIGHTS
        )
        self._topic_weight_split = np.where(
            components.has_text[:, None], weights, PREBUILT_ARPA_WEIGHTS
        ).T

    @property
    def topic_probabilities(self) -> NDArray[np.float64]:
        return self._apply_pinned_topic(self.tracker.probabilities[None])[0]

    def preview_topic(self, words: Sequence[str]) -> Mixture:
        """Return a read-only view of the mixture, with its topic tracker advanced by `words`."""
        preview, model = copy(self), self.tracker.model
        shared = model, model.term_log_odds  # large and immutable
        preview.tracker = deepcopy(self.tracker, {id(value): value for value in shared})
        preview.tracker.advance(words)
        return preview

    def get_weights(self) -> dict[str, float]:
        """Return the component weights. History-dependent ones are means over the last block."""
        topics = self.topic_probabilities[None]
        static = (
            self._static_em.get_weights(self._compute_static_priors(topics))[0]
            * self._dynamic_weights[0]
        )
        static[1 : topics.size + 1] += static[-1] * self._compute_rescaling_weights(topics)[0]
        labels = [f"topic:{name}" for name in self.components.profile.topics]
        names = ["general", *labels, "recognizer"][: len(static) - 1]
        return dict(zip(names, static[:-1].tolist(), strict=True)) | {
            "cache": float(self._dynamic_weights[1:4].sum()),
            "passages": float(self._dynamic_weights[4:].sum()),
        }

    def predict_probs(self, tokens: NgramBatch) -> NDArray[np.float64]:
        """Return the probability of each token, without updating the state."""
        return np.concatenate(
            [self._predict_block(tokens.select_rows(block)) for block in _split_blocks(tokens)]
        )

    def predict_topic_probs(self, tokens: NgramBatch) -> NDArray[np.float64]:
        """As `predict_probs`, without the dynamic LMs, which contain recognition errors."""
        return self._interpolate_static(tokens, self.components.look_up_histories(tokens))

    def observe_sentences(self, sentences: Sequence[Sequence[str]]) -> TokenProbs:
        """Score each token, and then update the state with it."""
        batch = self.components.encode_sentences(sentences)
        topics = self._track_topics(sentences, batch)
        general, topic, adapted = np.empty((3, len(topics)))
        for block in _split_blocks(batch):
            scores = self._observe_block(batch.select_rows(block), topics[block])
            general[block], topic[block], adapted[block] = scores
        return TokenProbs(general, topic, adapted, batch.words != UNK)

    def _predict_block(self, tokens: NgramBatch) -> NDArray[np.float64]:
        ngrams, histories = tokens.ngrams, self.components.look_up_histories(tokens)
        static = self._interpolate_static(tokens, histories)
        retrieved = self._retrieval_lm.get_counts(histories)
        estimates = self._estimate_dynamic(histories, self._cache_lm.get_counts(ngrams), retrieved)
        weights = self._dynamic_em.get_weights(
            gating_network.compute_priors(estimates.features, estimates.totals)
        )
        return _interpolate_rows(weights, np.column_stack([static, estimates.probs]))

    def _interpolate_static(self, tokens: NgramBatch, histories: Histories) -> NDArray[np.float64]:
        priors, probs = self._score_static_models(tokens, histories, self.topic_probabilities[None])
        return probs @ self._static_em.get_weights(priors)[0]

    def _observe_block(
        self, tokens: NgramBatch, topics: NDArray
    ) -> tuple[NDArray, NDArray, NDArray]:
        ngrams, histories = tokens.ngrams, self.components.look_up_histories(tokens)
        priors, probs = self._score_static_models(tokens, histories, topics)
        static = _interpolate_rows(self._static_em.observe_tokens(priors, probs), probs)
        retrieved = self._retrieval_lm.observe_tokens(histories)
        estimates = self._estimate_dynamic(
            histories, self._cache_lm.observe_tokens(ngrams), retrieved
        )
        adapted = self._advance_gate(tokens, estimates, np.column_stack([static, estimates.probs]))
        return self.components.interpolate_unadapted(probs[:, :-1]), static, adapted

    def _score_static_models(
        self, tokens: NgramBatch, histories: Histories, topics: NDArray
    ) -> tuple[NDArray, NDArray]:
        """Return priors and probabilities, with a column per component and one for rescaling."""
        probs = self.components.compute_probs(tokens, topics >= MIN_TOPIC_PROBABILITY)
        rescaled = self.components.compute_rescaled_probs(
            tokens, histories, self._compute_rescaling_weights(topics)
        )
        return self._compute_static_priors(topics), np.column_stack([probs, rescaled])

    def _advance_gate(
        self, tokens: NgramBatch, estimates: _DynamicEstimates, probs: NDArray
    ) -> NDArray[np.float64]:
        weights = self._dynamic_em.observe_tokens(
            gating_network.compute_priors(estimates.features, estimates.totals), probs
        )
        self._dynamic_weights = weights.mean(axis=0)
        return _interpolate_rows(weights, probs)

    def _estimate_dynamic(
        self, histories: Histories, cache_counts: tuple, retrieved: RetrievalCounts
    ) -> _DynamicEstimates:
        hits = np.hstack([cache_counts[0], retrieved.hits])
        totals = np.hstack([cache_counts[1], retrieved.totals]) * self._is_order_usable
        # A sentence-initial word has one token of history, so it has no trigram counts.
        totals[histories.ngrams[:, -2] == BOS, 2::3] = 0
        features = gating_network.compute_features(
            histories, totals, retrieved.similarity, self.components
        )
        return _DynamicEstimates(
            hits / np.maximum(totals, gating_network.MIN_HISTORY_COUNT), totals, features
        )

    def _track_topics(
        self, sentences: Sequence[Sequence[str]], tokens: NgramBatch
    ) -> NDArray[np.float64]:
        """Advance the tracker, and return the topic probabilities before each token."""
        prior_rows = self.tracker.advance([word for sentence in sentences for word in sentence])
        is_word = tokens.words != EOS
        rows = np.vstack([prior_rows, self.tracker.probabilities])[is_word.cumsum() - is_word]
        return self._apply_pinned_topic(rows)

    def _apply_pinned_topic(self, rows: NDArray) -> NDArray[np.float64]:
        if self.pinned_topic_index is None:
            return rows
        return np.tile(np.arange(rows.shape[1]) == self.pinned_topic_index, (len(rows), 1)).astype(
            float
        )

    def _compute_static_priors(self, topics: NDArray) -> NDArray[np.float64]:
        domain_weight = self.components.domain_weight
        topic_weights = (
            topics
            * (topics >= MIN_TOPIC_PROBABILITY)
            * (self._topic_weight_split[0] * domain_weight)
        )
        priors = np.full((len(topics), len(self.components.names) + 1), 1 - domain_weight)
        priors[:, 1 : topics.shape[1] + 1] = topic_weights
        priors[:, -1] = topics @ self._topic_weight_split[1] * domain_weight
        priors[:, 0] = domain_weight - topic_weights.sum(axis=1) - priors[:, -1]
        return priors

    def _compute_rescaling_weights(self, topics: NDArray) -> NDArray[np.float64]:
        weights = topics * self.components.has_text
        return weights / np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def _interpolate_rows(weights: NDArray, probs: NDArray) -> NDArray[np.float64]:
    return np.einsum("ij,ij->i", weights, probs)


def _split_blocks(tokens: NgramBatch) -> Iterator[slice]:
    token_count = len(tokens.positions)
    return (slice(start, start + BLOCK_TOKENS) for start in range(0, token_count, BLOCK_TOKENS))


def compute_perplexity(probs: NDArray) -> float:
    return float(np.exp(-np.log(probs).mean()))
