"""Shallow fusion of a profile's subword n-gram models into a label-synchronous beam search.

The engine models general text better than any profile does. So no token is penalized, and a token's
bonus grows with the ratio of its in-domain probability to its background probability.

The background is Zipf's law on token ids. It is valid only for a large BPE vocabulary that is
numbered by frequency, as Whisper's is.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from asradapt.decoding.subword_lm import ORDER, SubwordLm, SubwordVocabulary, load_subword_lms
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.model import BOS, EOS, NO_WORD, UNK
from asradapt.profile.store import Profile

# Selected on the development speakers of scripts/bench_engines.py.
FUSION_WEIGHT = 0.35  # a token's odds are multiplied by (1 + likelihood ratio) ** FUSION_WEIGHT
HIGH_RATIO, HIGH_RATIO_WEIGHT = 150, 0.5  # extra weight past this ratio, as inside a frequent name
MAX_FUSION_BONUS_NATS = 5.0  # per token; larger values let the LM insert unspoken text
BREAK_EVEN_RATIO = 6  # divides the likelihood ratio
RARE_BIGRAM_FREQUENCY = 2e-7  # a word-internal bigram much rarer than this gets no bonus
OUT_OF_DOMAIN_DIVISOR = 50  # divides the likelihood ratio when the domain match is 0
PREDICTED_FRACTION_RANGE = (0.2, 0.3)  # of recent rare tokens, for a domain match of 0 and of 1
TOPIC_WEIGHT = 0.8
HOTWORD_WEIGHT = 0.1
FUNCTION_WORD_RANKS, COMMON_WORD_RANKS = 700, 10_000
_ZIPF_SCALE, _FIRST_RANKED_TOKEN = 0.1, 300  # earlier tokens are mostly single bytes
_PREDICTED_RATIO, _FIRST_RARE_TOKEN, _MIN_DOMAIN_MATCH_TOKENS = 30, 1000, 8
_MAX_FREQUENCY_RATIO = 3
_MIN_TOPIC_PROBABILITY = 0.05

# Takes token prefixes and a row of candidate tokens for each; returns the bonuses in nats.
type FusionFunction = Callable[[Sequence[Sequence[int]], NDArray], NDArray]
type _WeightedLms = list[tuple[float, SubwordLm]]


def _interpolate_probs(lms: _WeightedLms, ngrams: NDArray) -> NDArray[np.float64]:
    return sum((weight * lm.compute_probs(ngrams) for weight, lm in lms), np.zeros(len(ngrams)))


class ShallowFusion:
    """A profile's subword LMs and hotwords. Streams in any threads may share one instance."""

    def __init__(self, vocabulary: SubwordVocabulary, profile: Profile) -> None:
        self._vocabulary, self._profile = vocabulary, profile
        self._lms = load_subword_lms(profile, vocabulary)
        subword_count, token_count = len(vocabulary.subwords), len(vocabulary.ids_by_token)
        ranks = np.full(subword_count + 1, token_count)  # the extra entry is for NO_WORD
        np.minimum.at(ranks, vocabulary.ids_by_token, np.arange(token_count))
        self._zipf_probs = _ZIPF_SCALE / np.maximum(ranks, _FIRST_RANKED_TOKEN)
        self._is_rare = ranks > _FIRST_RARE_TOKEN
        # Function words fit almost anywhere, so a bonus for them causes insertions.
        self._is_neutral = vocabulary.is_word_initial & (ranks < FUNCTION_WORD_RANKS)
        self._is_neutral[NO_WORD] = True
        self._frequencies = np.zeros(len(ranks))  # in the documents
        if general_lm := self._lms.get(None):
            unigrams = np.arange(subword_count)[:, None]
            self._frequencies[:NO_WORD] = general_lm.compute_probs(unigrams)
        # Rank estimates a common word's probability poorly, so its in-domain frequency is added.
        # That term is capped, because every word of a short document has a high frequency.
        is_common_word = vocabulary.is_word_initial & (ranks < COMMON_WORD_RANKS)
        capped = np.minimum(self._frequencies, _MAX_FREQUENCY_RATIO * self._zipf_probs)
        self._background_probs = self._zipf_probs + is_common_word * capped
        self._hotword_lm: SubwordLm | None = None
        self._log_boosts: dict[tuple[int, ...], float] = {}  # by a hotword's last ORDER subwords
        if profile.hotwords:
            self._index_hotwords()

    def _index_hotwords(self) -> None:
        vocabulary, hotwords = self._vocabulary, self._profile.hotwords
        ids = np.concatenate([*vocabulary.encode_sentences(entry.written for entry in hotwords)])
        model = estimate_model(Corpus(vocabulary.subwords, ids), ORDER, "witten-bell")
        self._hotword_lm = SubwordLm(model, vocabulary)
        for entry, row in zip(hotwords, np.split(ids, np.flatnonzero(ids == BOS))[1:], strict=True):
            if entry.boost != 1:
                self._log_boosts[tuple(row[1:-1][-ORDER:].tolist())] = np.log(entry.boost)

    def create_fusion_function(
        self, topic_probabilities: Mapping[str, float], recent_words: Sequence[str]
    ) -> FusionFunction:
        """Return the fusion function for the audio that follows `recent_words`."""
        lms = [
            (TOPIC_WEIGHT * probability, self._lms[topic])
            for topic, probability in topic_probabilities.items()
            if probability >= _MIN_TOPIC_PROBABILITY and topic in self._lms
        ]
        if general_lm := self._lms.get(None):
            lms.append((1 - sum(weight for weight, _ in lms), general_lm))
        divisor = OUT_OF_DOMAIN_DIVISOR ** (1 - self._estimate_domain_match(lms, recent_words))

        def compute_bonuses(prefixes: Sequence[Sequence[int]], candidates: NDArray) -> NDArray:
            subword_ids = self._vocabulary.ids_by_token[candidates]
            ngrams = self._build_ngrams(prefixes, subword_ids)
            break_even_probs = divisor * self._compute_break_even_probs(ngrams)
            ratios = _interpolate_probs(lms, ngrams) / break_even_probs
            if self._hotword_lm:
                background_probs = BREAK_EVEN_RATIO * self._zipf_probs[ngrams[:, -1]]
                ratios += HOTWORD_WEIGHT * self._hotword_lm.compute_probs(ngrams) / background_probs
            bonuses = FUSION_WEIGHT * np.log1p(ratios)
            bonuses += HIGH_RATIO_WEIGHT * np.log1p(ratios / HIGH_RATIO)
            bonuses = np.minimum(bonuses, MAX_FUSION_BONUS_NATS)
            bonuses[self._is_neutral[subword_ids.ravel()]] = 0
            if self._log_boosts:
                bonuses += [self._get_log_boost(row) for row in ngrams.tolist()]
            return bonuses.reshape(candidates.shape)

        return compute_bonuses

    def _build_ngrams(self, prefixes: Sequence[Sequence[int]], subword_ids: NDArray) -> NDArray:
        ngrams = np.full((*subword_ids.shape, ORDER), NO_WORD, np.int32)
        ngrams[:, :, -1] = np.where(subword_ids == NO_WORD, UNK, subword_ids)
        for row, tokens in zip(ngrams, prefixes, strict=True):
            ids = self._vocabulary.ids_by_token[list(tokens)]
            history = [BOS, *ids[ids != NO_WORD].tolist()][1 - ORDER :]
            row[:, -1 - len(history) : -1] = history
        return ngrams.reshape(-1, ORDER)

    def _compute_break_even_probs(self, ngrams: NDArray) -> NDArray[np.float64]:
        """Return the in-domain probability at which each n-gram's likelihood ratio is 1."""
        previous, ids = ngrams[:, -2], ngrams[:, -1]
        # Any corpus predicts the rest of its own rare words, so their frequency decides instead.
        frequencies = np.maximum(self._frequencies[previous], RARE_BIGRAM_FREQUENCY / 100)
        is_word_internal = ~self._vocabulary.is_word_initial[ids] & (previous != BOS)
        internal_probs = is_word_internal * RARE_BIGRAM_FREQUENCY / frequencies
        return BREAK_EVEN_RATIO * self._background_probs[ids] + internal_probs

    def _estimate_domain_match(self, lms: _WeightedLms, words: Sequence[str]) -> float:
        """Return 0 if `words` are out of domain, up to 1 if `lms` predict their rare tokens."""
        text = " ".join(map(self._profile.forms.get_spelling, words))
        [ids] = self._vocabulary.encode_sentences([text])
        ngrams = Corpus(self._vocabulary.subwords, ids).ngrams(ORDER)
        ngrams = ngrams[self._is_rare[ngrams[:, -1]] & (ngrams[:, -1] != EOS)]
        if len(ngrams) < _MIN_DOMAIN_MATCH_TOKENS:
            return 1.0
        thresholds = _PREDICTED_RATIO * self._zipf_probs[ngrams[:, -1]]
        is_predicted = _interpolate_probs(lms, ngrams) > thresholds
        return float(np.interp(is_predicted.mean(), PREDICTED_FRACTION_RANGE, [0, 1]))

    def _get_log_boost(self, ngram: list[int]) -> float:
        """Return the log boost of the hotword that `ngram` completes, or 0."""
        suffixes = (tuple(ngram[start:]) for start in range(ORDER))
        return next((self._log_boosts[key] for key in suffixes if key in self._log_boosts), 0.0)
