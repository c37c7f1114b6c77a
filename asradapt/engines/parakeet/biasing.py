"""Proposing edits to a segment from the profile: shallow fusion, the first pass and spellings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from asradapt.adapt.components import Components
from asradapt.adapt.hypotheses import NBest
from asradapt.adapt.mixture import Mixture
from asradapt.adapt.prefix_mixture import SENTENCE_START, PrefixMixture, PrefixModels, UnigramCache
from asradapt.adapt.rescoring import compute_posteriors
from asradapt.adapt.stream import Stream
from asradapt.decoding.edit_features import RARE_WORD_ZIPF, SegmentEvidence, compute_edit_features
from asradapt.decoding.edit_proposals import (
    Edit,
    SpellingNeighbors,
    SpokenWords,
    flatten_words,
    propose_differences,
)
from asradapt.decoding.hotword_set import HotwordSet
from asradapt.decoding.logistic_model import Features
from asradapt.decoding.phonetic_encoder import load_phonetic_encoder
from asradapt.decoding.subword_vocabulary import SubwordVocabulary
from asradapt.decoding.transducer_beam_search import search_beam
from asradapt.decoding.word_fusion import WordFusion, WordScorer, list_spoken_forms
from asradapt.engines.parakeet.unbiased import UnbiasedHypothesis
from asradapt.graph.hotword_boosting import HOTWORD_PROB, compute_command_probs
from asradapt.text.minimal_pairs import get_zipf_frequency
from asradapt.text.word_list import Hotword

FIRST_PASS_SAMPLE_COUNT = 6
CACHE_WEIGHT = 0.05
DOMAIN_MATCH_WORDS, DOMAIN_MATCH_PRIOR_WORDS = 60, 8
# The fusion weight rises with the domain match, between these two (match, weight) points.
FUSION_WEIGHT_POINTS = ((0.0, 2.5), (0.4, 0.8))
MAX_NEIGHBOR_TERMS = 60_000  # the most frequent words; hotwords are added to them
_MIN_MODEL_WEIGHT = 1e-3


class Proposals(NamedTuple):
    evidence: SegmentEvidence
    edits: list[Edit]
    features: list[Features]  # of each edit
    hotwords: HotwordSet


class ProfileBiaser:
    """Immutable, so streams in any threads may share one."""

    def __init__(
        self, components: Components, vocabulary: SubwordVocabulary, has_commands: bool
    ) -> None:
        """With `has_commands`, the dictation commands are hotwords too."""
        self.components, profile = components, components.profile
        self._vocabulary, self._lang = vocabulary, profile.lang
        self._models = PrefixModels.from_components(components)
        self._listed_hotwords = list(profile.hotwords)
        if has_commands:
            self._listed_hotwords += (
                Hotword(" ".join(phrase), phrase, boost=prob / HOTWORD_PROB)
                for phrase, prob in compute_command_probs(profile.lang).items()
            )
        self._hotwords = HotwordSet(self._listed_hotwords)
        # These load on first use, which would otherwise delay the first utterance.
        get_zipf_frequency("", profile.lang)
        if profile.lang == "en":
            load_phonetic_encoder()
        terms = [
            (word,) for word, _ in Counter(profile.word_counts).most_common(MAX_NEIGHBOR_TERMS)
        ]
        self._neighbors = SpellingNeighbors([*self._hotwords.hints, *terms], self._hotwords.hints)

    def propose_edits(
        self, unbiased: UnbiasedHypothesis, first_pass_lists: Sequence[NBest], stream: Stream
    ) -> Proposals:
        assert stream.mixture
        first_pass = sample_first_pass(first_pass_lists, stream)
        greedy_forms = [list_spoken_forms(text, self._lang)[0] for text in unbiased.texts]
        # The topic follows the current segment too, which the stream sees only once it is final.
        mixture = stream.mixture.preview_topic(
            first_pass[0] if first_pass else flatten_words(greedy_forms)
        )
        context = self._find_context_hotwords(stream.context_words)
        hotwords = HotwordSet([*context, *self._listed_hotwords]) if context else self._hotwords
        static_scorer, scorer = self.create_scorers(mixture, hotwords, stream.recent_words)
        words = self._read_words(unbiased.texts, scorer, first_pass)
        recent = [*stream.recent_words, *flatten_words(words)][
            -max(DOMAIN_MATCH_WORDS, len(words)) :
        ]
        log_ratio = static_scorer.score_spoken((), recent).log_ratio
        domain_match = log_ratio / (len(recent) + DOMAIN_MATCH_PRIOR_WORDS)
        weight = stream.weights.fusion * float(np.interp(domain_match, *FUSION_WEIGHT_POINTS))
        fusion = WordFusion(scorer, self._vocabulary.token_texts, weight)
        beam = []
        for result in search_beam(unbiased.segment.scorer, fusion, unbiased.segment.greedy):
            written = self._vocabulary.split_words([item.token_id for item in result.emissions])
            texts = [text for text, _ in written]
            beam.append(flatten_words(self._read_words(texts, scorer, first_pass)))
        edits = dict.fromkeys(self._neighbors.propose_neighbors(words))
        if context:
            context_neighbors = SpellingNeighbors([hotword.spoken for hotword in context])
            edits |= dict.fromkeys(context_neighbors.propose_neighbors(words))
        for hypothesis in dict.fromkeys([*beam, *first_pass]):
            edits |= dict.fromkeys(propose_differences(words, hypothesis))
        evidence = SegmentEvidence(
            words, unbiased.uncertainty, beam[0], first_pass[1:], domain_match
        )
        features = compute_edit_features(list(edits), evidence, mixture, static_scorer, hotwords)
        return Proposals(evidence, list(edits), features, hotwords)

    def create_scorers(
        self, mixture: Mixture, hotwords: HotwordSet, recent_words: Sequence[str]
    ) -> tuple[WordScorer, WordScorer]:
        """Return scorers at the mixture's current weights, without and with the cache LM."""
        named_weights = mixture.get_weights().items()
        weights = np.array([w for name, w in named_weights if name not in ("cache", "passages")])
        weights = np.where(weights < _MIN_MODEL_WEIGHT, 0, weights) / weights.sum()
        cache = CACHE_WEIGHT, UnigramCache(Counter(recent_words))
        static = PrefixMixture(self._models, weights, [hotwords.component])
        cached = PrefixMixture(
            self._models, weights * (1 - CACHE_WEIGHT), [hotwords.component, cache]
        )
        return WordScorer(static, self._lang), WordScorer(cached, self._lang)

    def _find_context_hotwords(self, words: Iterable[str]) -> list[Hotword]:
        rare_words = (w for w in words if get_zipf_frequency(w, self._lang) < RARE_WORD_ZIPF)
        return [Hotword(word, (word,)) for word in rare_words]

    def _read_words(
        self, texts: Sequence[str], scorer: WordScorer, first_pass: Sequence[SpokenWords]
    ) -> list[SpokenWords]:
        """Return each word's spoken form: of a numeral, the first pass's or the most probable."""
        first_pass_text = f" {' '.join(first_pass[0])} " if first_pass else ""
        history, words = SENTENCE_START, []
        for text in texts:
            score = scorer.score_word(history, text)
            forms = list_spoken_forms(text, self._lang)
            confirmed = (form for form in forms if f" {' '.join(form)} " in first_pass_text)
            words.append(next(confirmed, score.spoken))
            history = score.history
        return words


def sample_first_pass(nbest_lists: Sequence[NBest], stream: Stream) -> list[SpokenWords]:
    """Return the rescored 1-best, and then evenly spaced quantiles of the posterior."""
    quantiles = np.append(0, (np.arange(FIRST_PASS_SAMPLE_COUNT) + 0.5) / FIRST_PASS_SAMPLE_COUNT)
    samples: list[list[str]] = [[] for _ in quantiles]
    for nbest in nbest_lists:
        scores = stream.compute_score_components(nbest).combine_scores(stream.weights)
        order = np.argsort(-scores, kind="stable")
        cumulative = compute_posteriors(scores[order], stream.weights.sharpness).cumsum()
        for sample, index in zip(samples, order[cumulative.searchsorted(quantiles)], strict=True):
            sample += nbest[index].texts
    return list(map(tuple, samples)) if nbest_lists else []
