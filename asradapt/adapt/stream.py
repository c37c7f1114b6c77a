"""The adaptation state of one speaker: the topic, the caches and the mixture weights."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.components import Components
from asradapt.adapt.hypotheses import Hypothesis, NBest, Utterance
from asradapt.adapt.hypothesis_combination import combine_hypotheses
from asradapt.adapt.mixture import Mixture, compute_perplexity
from asradapt.adapt.rescoring import (
    FirstPass,
    HypothesisVerifier,
    ScoreComponents,
    Weights,
    assign_confidences,
    compute_posteriors,
    select_shortlist,
)
from asradapt.errors import AsradaptError
from asradapt.ngram.model import EOS

RECENT_WORD_COUNT = 200


class HypothesisScorer(Protocol):
    """An additional language model, which keeps its own context."""

    def score_hypotheses(self, hypotheses: Sequence[Sequence[str]]) -> NDArray: ...

    def extend_context(self, words: Sequence[str]) -> None: ...


def select_best_hypothesis(
    nbest: NBest,
    score_components: ScoreComponents,
    weights: Weights,
    verify_hypothesis: HypothesisVerifier | None = None,
) -> Hypothesis:
    """With neural scores, the result may combine spans of several hypotheses."""
    scores = score_components.combine_scores(weights)
    if score_components.neural is None:
        best = nbest[int(scores.argmax())]
    else:
        best = combine_hypotheses(nbest, scores)
    return verify_hypothesis(best, nbest) if verify_hypothesis else best


class Stream:
    """Rescores each utterance's n-best list, and then adapts to the selected hypothesis."""

    def __init__(
        self,
        components: Components | None,
        weights: Weights,
        neural: HypothesisScorer | None = None,
        first_pass: FirstPass | None = None,
    ) -> None:
        self.weights = weights
        self.neural = neural
        self.mixture = Mixture(components) if components else None
        self.profile = components.profile if components else None
        self._first_pass = first_pass or FirstPass()
        word_ids = components.word_ids if components else {}
        self._boosted_ids = [
            word_ids[word] for word in self._first_pass.boosted_words if word in word_ids
        ]
        self.context_words: set[str] = set()  # from `prime`; an engine may bias toward them
        self._recent_words: deque[str] = deque(maxlen=RECENT_WORD_COUNT)

    @property
    def recent_words(self) -> list[str]:
        return list(self._recent_words)

    @property
    def topic(self) -> str | None:
        if not self.mixture:
            return None
        if self.mixture.pinned_topic_index is None:
            return self.mixture.tracker.topic
        return self.mixture.components.profile.topics[self.mixture.pinned_topic_index]

    @property
    def topic_probabilities(self) -> dict[str, float]:
        if not (self.mixture and self.profile):
            return {}
        probabilities = self.mixture.topic_probabilities.tolist()
        return dict(zip(self.profile.topics, probabilities, strict=True))

    def pin(self, topic: str | None) -> None:
        """Fix the topic, or with None resume tracking it."""
        if self.mixture and self.profile:
            self.mixture.pinned_topic_index = (
                None if topic is None else self.profile.get_topic_index(topic)
            )
        elif topic is not None:
            raise AsradaptError(f"topic {topic!r} needs a profile. Name one with -p.")

    def prime(self, words: Sequence[str]) -> None:
        """Adapt to words that are not part of this stream's output."""
        self._recent_words += words
        self.context_words.update(words)
        if self.mixture and words:
            self.mixture.observe_sentences([words])

    def select_hypothesis(
        self, nbest: NBest, score_components: ScoreComponents | None = None
    ) -> Utterance:
        """Pass `score_components` if they are already computed."""
        score_components = score_components or self.compute_score_components(nbest)
        best = select_best_hypothesis(
            nbest, score_components, self.weights, self._first_pass.verify_hypothesis
        )
        words = best.words
        if not self._first_pass.has_word_confidences:
            scores = score_components.combine_scores(self.weights)
            posteriors = compute_posteriors(scores, self.weights.sharpness)
            words = assign_confidences(best, nbest, posteriors)

        perplexity_general = perplexity_adapted = None
        self._recent_words += best.texts
        if self.neural and words:
            self.neural.extend_context(best.texts)
        if self.mixture and words:
            observation = self.mixture.observe_sentences([best.texts])
            perplexity_general = compute_perplexity(observation.general[observation.is_known])
            perplexity_adapted = compute_perplexity(observation.adapted[observation.is_known])
        return Utterance(
            words=words,
            first_pass=" ".join(nbest[0].texts) if best.first_pass is None else best.first_pass,
            topic=self.topic,
            topic_probabilities=self.topic_probabilities,
            weights=self.mixture.get_weights() if self.mixture else {},
            perplexity_general=perplexity_general,
            perplexity_adapted=perplexity_adapted,
        )

    def compute_score_components(self, nbest: NBest) -> ScoreComponents:
        """Score each hypothesis without changing state. A list of one gets LM scores of 0."""
        sentences = [hypothesis.texts for hypothesis in nbest]
        first_pass, mixture = self._compute_log_probs(sentences)
        recognizer = np.array([hypothesis.score for hypothesis in nbest])
        word_counts = np.array(list(map(len, sentences)), float)
        score_components = ScoreComponents(recognizer, first_pass, mixture, word_counts)
        if not self.neural:
            return score_components
        shortlist = select_shortlist(score_components.combine_scores(self.weights), self.weights)
        if len(shortlist) < 2:
            return score_components
        neural = np.full(len(nbest), np.nan)
        neural[shortlist] = self.neural.score_hypotheses([sentences[index] for index in shortlist])
        return replace(score_components, neural=neural)

    def score_sentence_ends(self, words: Sequence[str]) -> list[float]:
        """For each word, the log10 odds that a sentence ends there and the next word begins one."""
        if not self.mixture or not words:
            return [0.0] * len(words)
        components = self.mixture.components
        context_length = components.ngram_width - 1
        before = [words[max(0, end - context_length) : end] for end in range(1, len(words) + 1)]
        after = [words[end : end + 1] for end in range(1, len(words) + 1)]
        # The tokens that both segmentations share cancel out, except the end after the next word.
        joined = [[*left, *right] for left, right in zip(before, after, strict=True)]
        tokens = components.encode_sentences([*before, *after, *joined])
        distinct, rows = tokens.deduplicate_ngrams()
        log10_probs = np.log10(components.compute_unadapted_probs(distinct))[rows]
        ends = np.flatnonzero(tokens.words == EOS).reshape(3, -1)
        odds = log10_probs[ends[0]] + log10_probs[ends[1] - 1] - log10_probs[ends[2] - 1]
        odds[-1] = log10_probs[ends[0, -1]]
        return odds.tolist()

    def _compute_log_probs(self, sentences: Sequence[Sequence[str]]) -> tuple[NDArray, NDArray]:
        """Each sentence's score under the first-pass model, and under the mixture."""
        if not self.mixture or len(sentences) < 2:
            return np.zeros(len(sentences)), np.zeros(len(sentences))
        components = self.mixture.components
        tokens, rows = components.encode_sentences(sentences).deduplicate_ngrams()
        mixture = np.log(self.mixture.predict_probs(tokens))
        first_pass = np.zeros(len(mixture))
        if components.first_pass:
            first_pass = np.log(components.first_pass.compute_probs(tokens.ngrams))
            # Only the first pass LM contains the boosts, which rescoring must preserve.
            is_boosted = components.is_hotword[tokens.words] | np.isin(
                tokens.words, self._boosted_ids
            )
            mixture[is_boosted] = np.maximum(mixture, first_pass)[is_boosted]
        token_counts = np.array([len(sentence) + 1 for sentence in sentences])
        starts = token_counts.cumsum() - token_counts
        return np.add.reduceat(first_pass[rows], starts), np.add.reduceat(mixture[rows], starts)
