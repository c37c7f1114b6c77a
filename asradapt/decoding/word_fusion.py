"""Shallow fusion of the word-level mixture into a search over subword tokens.

The bonus is a density ratio: weight x log(P_mixture / P_background), of each finished word and of
the character prefix of the unfinished one. The acoustic model already knows the general language,
so only what the profile adds to it counts. Case and punctuation are left to the acoustic model.
"""

import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from asradapt.adapt.prefix_mixture import SENTENCE_START, History, PrefixMixture
from asradapt.text.spoken import verbalize_text

MAX_LOG_RATIO = 8.0  # nats per word; more would let the LM write words that were not spoken
# Both models give an unknown word OOV_PROB x CHARACTER_PROB ** length, so that its ratio is finite.
OOV_PROB, CHARACTER_PROB, MAX_OOV_LENGTH = 1e-3, 0.2, 12
SENTENCE_ENDS = (".", "?", "!")
_WORD_PREFIX = re.compile(r"[^\W\d_]+(?:'[^\W\d_]*)?")
_NUMERAL = re.compile(r"(\D*)(\d{2,}(?:\.\d+)?)(\D*)")


def compute_oov_prob(length: int) -> float:
    return OOV_PROB * CHARACTER_PROB ** min(length, MAX_OOV_LENGTH)


@lru_cache(50_000)
def list_spoken_forms(written: str, lang: str) -> tuple[tuple[str, ...], ...]:
    """Return the ways in which a written word may have been spoken, the usual one first."""
    texts = [written]
    if match := _NUMERAL.fullmatch(written):
        before, numeral, after = match.groups()
        integer, point, fraction = numeral.partition(".")
        texts.append(f"{before} {' '.join(integer)}{point}{fraction} {after}")
        if len(integer) in (3, 4) and integer[-2] != "0":
            texts.append(f"{before} {integer[:-2]} {integer[-2:]}{point}{fraction} {after}")
    return tuple(dict.fromkeys(tuple(verbalize_text(text, lang)) for text in texts))


class WordScore(NamedTuple):
    spoken: tuple[str, ...]
    history: History  # after the word
    log_prob: float  # under the mixture
    log_ratio: float


class WordScorer:
    """Scores written words in spoken form."""

    def __init__(self, mixture: PrefixMixture, lang: str) -> None:
        self._mixture, self._lang = mixture, lang
        self.score_word = cache(self._score_word)
        self.score_prefix = cache(self._score_prefix)

    def _score_word(self, history: History, written: str) -> WordScore:
        """Score the spoken form of `written` that the mixture finds most probable."""
        forms = list_spoken_forms(written, self._lang)
        best = max((self.score_spoken(history, form) for form in forms), key=lambda s: s.log_prob)
        return best._replace(history=SENTENCE_START) if written.endswith(SENTENCE_ENDS) else best

    def score_spoken(self, history: History, spoken: Sequence[str]) -> WordScore:
        log_prob = log_ratio = 0.0
        for word in spoken:
            word_log_prob, word_log_ratio = self.score_prefix(history, word, True)
            log_prob, log_ratio = log_prob + word_log_prob, log_ratio + word_log_ratio
            history = self._mixture.extend_history(history, word)
        return WordScore(tuple(spoken), history, log_prob, log_ratio)

    def _score_prefix(
        self, history: History, prefix: str, is_complete: bool
    ) -> tuple[float, float]:
        mixture, background = self._mixture.compute_probs(history, prefix, is_complete)
        floor = compute_oov_prob(len(prefix) + is_complete)
        log_prob = math.log(mixture + floor)
        return log_prob, min(log_prob - math.log(background + floor), MAX_LOG_RATIO)


class FusionState(NamedTuple):
    history: History
    log_ratio: float  # of the finished words
    unfinished: str  # as written


class WordFusion:
    """A `FusionScorer`. In `token_texts`, a token that starts a word starts with a space."""

    def __init__(
        self,
        scorer: WordScorer,
        token_texts: Sequence[str],
        weight: float,
        history: History = SENTENCE_START,
    ) -> None:
        self._scorer, self._token_texts, self._weight = scorer, token_texts, weight
        self._history = history

    def get_initial_state(self) -> FusionState:
        return FusionState(self._history, 0.0, "")

    def advance_state(self, state: FusionState, token_id: int) -> tuple[FusionState, float]:
        text = self._token_texts[token_id]
        if text.startswith((" ", "-")):
            state, text = self._finish_word(state), text[1:]
        history, log_ratio, unfinished = state = state._replace(unfinished=state.unfinished + text)
        if _WORD_PREFIX.fullmatch(unfinished):
            log_ratio += self._scorer.score_prefix(history, unfinished.lower(), False)[1]
        elif not unfinished[-1:].isdigit():  # a numeral is scored once it is finished
            log_ratio = self._finish_word(state).log_ratio
        return state, self._weight * log_ratio

    def score_end(self, state: FusionState) -> float:
        return self._weight * self._finish_word(state).log_ratio

    def _finish_word(self, state: FusionState) -> FusionState:
        score = self._scorer.score_word(state.history, state.unfinished)
        return FusionState(score.history, state.log_ratio + score.log_ratio, "")
