"""The first-pass LM: the recognizer's baseline LM interpolated with the domain LM."""

from collections.abc import Sequence

import numpy as np

from asradapt.graph.confusable_words import find_partners
from asradapt.graph.hotword_boosting import (
    boost_phrases,
    build_placeholder_lm,
    compute_command_probs,
    compute_hotword_probs,
)
from asradapt.graph.language import DomainLanguage, Recipe
from asradapt.graph.word_tying import build_tied_phrases, tie_words
from asradapt.ngram.backoff_weights import exp10
from asradapt.ngram.mixing import interpolate
from asradapt.ngram.model import SPECIAL_WORDS, NgramModel
from asradapt.ngram.pruning import prune_entropy
from asradapt.pronunciation.lexicon import Lexicon
from asradapt.text.word_list import Hotword

# A short text concentrates its probability on a few n-grams, so a small weight is enough.
DOMAIN_WEIGHT_BY_LOG10_WORD_COUNT = {1: 0.01, 2: 0.02, 3: 0.06, 4: 0.18, 5: 0.33, 6: 0.45}
UNRESCORED_WEIGHT_FACTOR = 0.5  # applies where no rescoring corrects out-of-domain speech
MIN_WORDS_BY_HISTORY = 100_000  # a smaller text overestimates the histories that it contains
SHORT_TEXT_BIAS_FACTOR = 100  # for the same reason, its unigrams understate its bias in context
TOPIC_MODELS_WEIGHT = 0.6  # within the domain LM; the general model has the rest


def compute_domain_weight(word_count: int, recipe: Recipe) -> float:
    if recipe.user_share is not None:
        return recipe.user_share
    sizes, weights = zip(*DOMAIN_WEIGHT_BY_LOG10_WORD_COUNT.items(), strict=True)
    weight = float(np.interp(np.log10(max(word_count, 1)), sizes, weights))
    return weight if recipe.rescored else weight * UNRESCORED_WEIGHT_FACTOR


def build_first_pass_lm(
    baseline_lm: NgramModel,
    language: DomainLanguage,
    hotwords: Sequence[Hotword],
    recipe: Recipe,
    lexicon: Lexicon | None = None,
) -> NgramModel:
    """`lexicon` has the pronunciations of the adapted graph, if they are known."""
    general, topics = language.load_models()
    # A prebuilt ARPA model has no text, but about one n-gram per training word.
    word_count = max([sum(language.topic_sizes), *general.counts])
    domain_lm, weight = None, 0.0
    if len(general.words) > len(SPECIAL_WORDS):
        domain_lm = _build_domain_lm(general, topics, language.topic_sizes, recipe)
        weight = compute_domain_weight(word_count, recipe)
    del general, topics

    phrases = dict(compute_hotword_probs(hotwords, lexicon))
    if recipe.tied_words:
        factor = 1 if word_count >= MIN_WORDS_BY_HISTORY else SHORT_TEXT_BIAS_FACTOR
        added_probs = _get_unigram_probs(domain_lm, weight * factor) if domain_lm else {}
        for phrase, prob in phrases.items():
            added_probs |= {word: added_probs.get(word, 0.0) + prob for word in phrase}
        baseline_probs = _get_unigram_probs(baseline_lm, 1.0)
        partners = find_partners(added_probs, baseline_probs, lexicon, language.lang)
        domain_lm = domain_lm and tie_words(domain_lm, partners)
        phrases = build_tied_phrases(phrases, partners) | phrases
    if recipe.spoken_commands:
        phrases |= compute_command_probs(language.lang)

    models, weights = [baseline_lm], [1 - weight]
    if domain_lm:
        models.append(domain_lm)
        weights.append(weight)
    if phrases:
        models.append(build_placeholder_lm(phrases, baseline_lm.order))
        weights.append(0.0)
    by_history = recipe.by_history and word_count >= MIN_WORDS_BY_HISTORY
    model = interpolate(models, weights, by_history=by_history)
    word_boosts = {entry.spoken[0]: entry.boost for entry in hotwords if len(entry.spoken) == 1}
    return boost_phrases(model, phrases, word_boosts, baseline_lm.order) if phrases else model


def _get_unigram_probs(model: NgramModel, weight: float) -> dict[str, float]:
    probs = (weight * exp10(model.tables[0].log10_prob)).tolist()
    return dict(list(zip(model.words, probs, strict=True))[len(SPECIAL_WORDS) :])


def _build_domain_lm(
    general: NgramModel, topics: list[NgramModel], topic_sizes: list[int], recipe: Recipe
) -> NgramModel:
    max_ngrams = recipe.max_user_ngrams
    general = prune_entropy(general, max_ngrams)
    if len(topics) < 2 or not recipe.topics:
        return general
    # The square root is between size-proportional and uniform topic weights.
    fractions = np.sqrt(np.maximum(topic_sizes, 1))
    fractions /= fractions.sum()
    if sum(sum(topic.counts) for topic in topics) > 2 * max_ngrams:  # bounds peak memory
        topics = [
            prune_entropy(t, int(2 * max_ngrams * s))
            for t, s in zip(topics, fractions, strict=True)
        ]
    weights = [1 - TOPIC_MODELS_WEIGHT, *(TOPIC_MODELS_WEIGHT * fractions)]
    mixed = interpolate([general, *topics], weights, by_history=recipe.by_history)
    return prune_entropy(mixed, max_ngrams)
