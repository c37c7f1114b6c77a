"""Correcting phonetic misspellings with the profile's words: "Loxley" becomes Locksley.

Shallow fusion scores one token at a time, so it cannot reach a word whose first token is not among
the engine's candidates. Here whole phrases are scored against the audio, and a logistic regression
combines the acoustic and LM evidence. scripts/fit_spelling_correction.py fits its weights.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.adapt.mixture import Mixture
from asradapt.adapt.word_edits import select_disjoint_spans
from asradapt.decoding.correction_candidates import CONFIDENT_LOG_PROB, Candidate, CandidateFinder
from asradapt.decoding.word_timing import align_boundaries
from asradapt.profile.store import Profile
from asradapt.text.word_alignment import distribute_time_span

WEIGHTS_PATH = Path(__file__).with_name("spelling_weights.json")
MAX_SCORED_CANDIDATES = 40  # per window
HOMOPHONE_DISTANCE = 0.1  # phonetic distances up to this count as equal pronunciations
DICTIONARY_WORD_MARGIN = 5.0  # nats by which a candidate may trail the dictionary word it replaces
_SUFFIX_TOKENS = 2


class AcousticScorer(Protocol):
    """An engine's scores of one token sequence, and of alternatives to it, given some audio."""

    tokens: list[int]  # the sequence and its end token
    log_probs: NDArray  # of each of `tokens`

    def get_token_log_prob(self, prefix_length: int, token: int) -> float: ...

    def score_branches(self, branches: Sequence[tuple[int, list[int]]]) -> list[NDArray]:
        """Return the token log probabilities of each (prefix length, continuation) pair."""


type ScorerFactory = Callable[[list[int]], AcousticScorer]


class Correction(NamedTuple):
    """`texts` replace the written tokens from `start` up to `end` of the best hypothesis."""

    start: int
    end: int
    texts: list[str]
    score_delta: float  # in nats


@cache
def load_weights() -> dict[str, float]:
    return json.loads(WEIGHTS_PATH.read_bytes())


def compute_log_odds(candidate: Candidate) -> float:
    return sum(load_weights()[name] * value for name, value in candidate.features.items())


def _add_features(candidate: Candidate, log_prob: float, **features: float) -> Candidate:
    # A low acoustic score is weaker evidence against a word that the engine has hardly seen.
    features |= {
        "acoustic_log_prob": log_prob,
        "oov_acoustic_log_prob": log_prob * candidate.is_oov,
    }
    return replace(candidate, features=candidate.features | features)


class SpellingCorrector:
    """For English. Streams in any threads may share one instance."""

    def __init__(
        self, profile: Profile, encode_words: Callable[[str], list[int]], max_tokens: int
    ) -> None:
        self._encode_words, self._max_tokens = encode_words, max_tokens
        self._finder = CandidateFinder(profile, encode_words)

    def find_corrections(
        self, create_scorer: ScorerFactory, texts: Sequence[str], mixture: Mixture
    ) -> list[Correction]:
        """Return the candidates with positive log odds that are not adjacent to a better one."""
        candidates = self.score_candidates(create_scorer, texts, mixture)
        return select_disjoint_spans(
            Correction(candidate.start, candidate.end, candidate.text.split(), log_odds)
            for candidate in sorted(candidates, key=compute_log_odds, reverse=True)
            if (log_odds := compute_log_odds(candidate)) > 0
        )

    def score_candidates(
        self,
        create_scorer: ScorerFactory,
        texts: Sequence[str],
        mixture: Mixture,
        min_log_odds: float = 0,
    ) -> list[Candidate]:
        """Return the candidates that could exceed `min_log_odds`, with all their features."""
        encoded = list(map(self._encode_words, texts))
        offsets = [0, *accumulate(map(len, encoded))]
        if not 0 < offsets[-1] <= self._max_tokens:
            return []
        scorer = create_scorer(list(chain.from_iterable(encoded)))
        word_log_probs = np.add.reduceat(scorer.log_probs, offsets)[:-1]

        shortlist = []
        for candidate in self._finder.find_candidates(texts, word_log_probs, mixture):
            start, end, match = offsets[candidate.start], offsets[candidate.end], candidate.match
            # A hotword whose pronunciation hint matches inherits the score of the original tokens.
            matches_hint = match.phrase.is_hinted and match.distance <= HOMOPHONE_DISTANCE
            tokens = (
                scorer.tokens[start:end] if matches_hint else self._encode_words(candidate.text)
            )
            upper_bound = _add_features(
                candidate,
                scorer.get_token_log_prob(start, tokens[0]),
                bias=1.0,
                uncertainty=np.log(-CONFIDENT_LOG_PROB - scorer.log_probs[start:end].sum()),
                extra_token_count=len(tokens) - (end - start),
            )
            is_in_limit = start + len(tokens) + _SUFFIX_TOKENS <= self._max_tokens
            if is_in_limit and compute_log_odds(upper_bound) > min_log_odds:
                branch = start, tokens + scorer.tokens[end : end + _SUFFIX_TOKENS]
                shortlist.append((upper_bound, branch))
        shortlist.sort(key=lambda entry: -compute_log_odds(entry[0]))
        del shortlist[MAX_SCORED_CANDIDATES:]
        if not shortlist:
            return []

        candidates = []
        branch_log_probs = scorer.score_branches([branch for _, branch in shortlist])
        for (candidate, _), log_probs in zip(shortlist, branch_log_probs, strict=True):
            old_suffix = scorer.log_probs[offsets[candidate.end] :][:_SUFFIX_TOKENS]
            log_prob = log_probs[: -len(old_suffix)].sum()
            delta = (log_probs[-len(old_suffix) :] - old_suffix).sum()
            is_different_word = (
                candidate.replaces_dictionary_word and candidate.match.distance > HOMOPHONE_DISTANCE
            )
            threshold = word_log_probs[candidate.start] - DICTIONARY_WORD_MARGIN
            if not is_different_word or log_prob > threshold:
                candidates.append(_add_features(candidate, log_prob, suffix_score_delta=delta))
        return candidates


def apply_corrections(nbest: NBest, corrections: Sequence[Correction]) -> NBest:
    """Apply `corrections` to each hypothesis of written tokens that has the original tokens.

    A hypothesis loses the score delta of each correction that it lacks. For each correction, the
    best hypothesis without it is added as an alternative.
    """
    best = nbest[0]

    def correct_hypothesis(hypothesis: Hypothesis, omitted: Correction | None = None) -> Hypothesis:
        boundaries = align_boundaries(best.texts, hypothesis.texts)
        words, score = list(hypothesis.words), hypothesis.score
        for correction in sorted(corrections, reverse=True):
            start, end, texts, score_delta = correction
            span = slice(boundaries.get(start, len(words)), boundaries.get(end, 0))
            if correction == omitted or hypothesis.texts[span] != best.texts[start:end]:
                score -= score_delta
                continue
            old = words[span]
            confidence = min(word.confidence for word in old)
            words[span] = distribute_time_span(texts, old[0].start_s, old[-1].end_s, confidence)
        return Hypothesis(tuple(words), score)

    corrected = [*map(correct_hypothesis, nbest)]
    corrected += (correct_hypothesis(best, correction) for correction in corrections)
    return sorted(corrected, key=lambda hypothesis: -hypothesis.score)
