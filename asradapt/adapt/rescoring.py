"""Scoring a recognizer's hypotheses again, and choosing among them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.ngram.model import NgramModel
from asradapt.text.word import Word

type HypothesisVerifier = Callable[[Hypothesis, NBest], Hypothesis]


@dataclass(frozen=True)
class Weights:
    """How much each piece of evidence adds to the recognizer's own score.

    The defaults suit Vosk, whose score holds 0.9 x its first-pass model. They were chosen on
    the development speakers of scripts/bench_vosk.py.
    """

    first_pass: float = 0.4  # taken away
    mixture: float = 0.65
    word: float = 0.35  # per word
    sharpness: float = 0.6  # turns scores into posteriors
    neural: float = 0.8
    neural_discount: float = 0.45  # of the mixture, taken away where the neural model speaks
    fusion: float = 1.0  # multiplies the shallow fusion weight of an engine that has one
    neural_shortlist: int = 50
    neural_margin: float = 9.0  # hypotheses further behind the best are not worth its time


# With no first-pass model to take away, the mixture is a second opinion and has to weigh less.
WEIGHTS_WITHOUT_FIRST_PASS_LM = Weights(first_pass=0.0, mixture=0.2, word=0.5, neural_discount=0.15)


@dataclass(frozen=True)
class FirstPass:
    """What an engine knows of the scores that it gives."""

    lm: NgramModel | None = None  # the model inside those scores
    baseline_lm: NgramModel | None = None  # the recognizer's own, before adaptation
    weights: Weights = Weights()
    # Edit verification: maps the best hypothesis and its n-best list to the one to output.
    verify_hypothesis: HypothesisVerifier | None = None
    has_word_confidences: bool = False  # if so, they are kept instead of n-best posteriors
    boosted_words: frozenset[str] = frozenset()  # boosts in `lm` that rescoring must preserve


@dataclass(frozen=True)
class ScoreComponents:
    """One number per hypothesis in each field; probabilities as natural logs."""

    recognizer: NDArray[np.float64]
    first_pass: NDArray[np.float64]
    mixture: NDArray[np.float64]
    word_counts: NDArray[np.float64]
    neural: NDArray[np.float64] | None = None  # NaN rules out a hypothesis that it did not score

    def combine_scores(self, weights: Weights) -> NDArray[np.float64]:
        scores = (
            self.recognizer
            - weights.first_pass * self.first_pass
            + weights.mixture * self.mixture
            + weights.word * self.word_counts
        )
        if self.neural is None:
            return scores
        scores += weights.neural * self.neural - weights.neural_discount * self.mixture
        return np.where(np.isnan(scores), -np.inf, scores)


def select_shortlist(scores: NDArray, weights: Weights) -> NDArray[np.intp]:
    """The hypotheses that are worth the neural model's time, best first."""
    best = np.argsort(-scores, kind="stable")[: weights.neural_shortlist]
    return best[scores[best] >= scores[best[0]] - weights.neural_margin]


def compute_posteriors(scores: NDArray, sharpness: float) -> NDArray[np.float64]:
    odds = np.exp(sharpness * (scores - scores.max()))
    return odds / odds.sum()


def assign_confidences(
    chosen: Hypothesis, nbest: NBest, probabilities: NDArray
) -> tuple[Word, ...]:
    """Give each word the probability of the hypotheses that have it at about the same time."""
    if len(nbest) == 1:
        return chosen.words
    spans: defaultdict[str, list[tuple[float, float, int]]] = defaultdict(list)
    for index in np.flatnonzero(probabilities > 1e-4).tolist():
        for word in nbest[index].words:
            spans[word.text].append((word.start_s, word.end_s, index))
    shares = probabilities.tolist()

    def confidence(word: Word) -> float:
        middle_s = (word.start_s + word.end_s) / 2
        holders = {i for start_s, end_s, i in spans[word.text] if start_s <= middle_s <= end_s}
        return min(1.0, sum(shares[index] for index in holders))

    return tuple(word._replace(confidence=confidence(word)) for word in chosen.words)
