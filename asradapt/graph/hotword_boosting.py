"""Hotword boosting in an n-gram LM.

A word list has no context, so it is not interpolated as a model. Each entry gets a fixed
probability of starting at any position, and all other n-grams keep their proportions.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from asradapt.ngram.backoff_weights import build_normalized_model, exp10
from asradapt.ngram.model import SPECIAL_WORDS, NgramModel
from asradapt.ngram.table_builder import NgramList, build_model
from asradapt.pronunciation.lexicon import Lexicon
from asradapt.text.languages.rules import get_language_rules
from asradapt.text.word_list import Hotword

HOTWORD_PROB = 1e-4  # about the frequency of the word of rank 1,000
MAX_TOTAL_HOTWORD_PROB = 0.2  # divided among the entries of a long list, before boosts
# An entry's weight doubles with each phone in this range: a long one is seldom inserted by chance.
MIN_PHONE_COUNT, TYPICAL_PHONE_COUNT, MAX_PHONE_COUNT = 4, 7, 10
FREQUENT_COMMAND_PROB = 0.05  # about the frequency of periods, and of commas, in text
COMMAND_PROB = 0.002
BOOSTED_EDITING_ACTIONS = ("undo", "delete_word")  # the other editing commands are ordinary words
MAX_CONTINUATION_ODDS = 9.0  # of completing a hotword phrase, against all other continuations


type PhraseProbs = Mapping[tuple[str, ...], float]  # the probability of starting at any position


def compute_hotword_probs(hotwords: Sequence[Hotword], lexicon: Lexicon | None) -> PhraseProbs:
    def count_phones(word: str) -> int:
        variants = lexicon.get_pronunciations(word) if lexicon else []
        return min(map(len, variants), default=len(word))

    phone_counts = [sum(map(count_phones, hotword.spoken)) for hotword in hotwords]
    weights = 2.0 ** (np.clip(phone_counts, MIN_PHONE_COUNT, MAX_PHONE_COUNT) - TYPICAL_PHONE_COUNT)
    probs = np.minimum(
        HOTWORD_PROB * np.maximum(weights, 1), MAX_TOTAL_HOTWORD_PROB * weights / weights.sum()
    )
    return {
        hotword.spoken: prob * hotword.boost
        for hotword, prob in zip(hotwords, probs.tolist(), strict=True)
    }


def compute_command_probs(lang: str) -> PhraseProbs:
    """Return the dictation commands. The shortest for a period or a comma is frequent."""
    commands = get_language_rules(lang).commands
    probs = {
        phrase: COMMAND_PROB
        for phrase, action in commands.items()
        if not action.isidentifier() or action in BOOSTED_EDITING_ACTIONS
    }
    for symbol in ".,":
        if phrases := [phrase for phrase in commands if commands[phrase] == symbol]:
            probs[min(phrases, key=len)] = FREQUENT_COMMAND_PROB
    return {tuple(phrase.split()): prob for phrase, prob in probs.items()}


def _iterate_ngrams(phrase: tuple[str, ...], order: int) -> Iterator[tuple[str, ...]]:
    """Yield the n-gram that ends at each word of `phrase`."""
    return (phrase[max(0, end - order) : end] for end in range(1, len(phrase) + 1))


def build_placeholder_lm(phrases: PhraseProbs, order: int) -> NgramModel:
    """Return a model of the phrases' n-grams. Interpolating it with weight 0 adds their rows."""
    words = list(dict.fromkeys([*SPECIAL_WORDS, *(word for phrase in phrases for word in phrase)]))
    ids = {word: index for index, word in enumerate(words)}
    id_ngrams = [
        [ids[word] for word in ngram]
        for phrase in phrases
        for ngram in _iterate_ngrams(phrase, order)
    ]
    lists = []
    for length in range(1, order + 1):
        ngrams = np.array([ngram for ngram in id_ngrams if len(ngram) == length], np.int32)
        zeros = np.zeros(len(ngrams), np.float32)
        lists.append(NgramList(ngrams.reshape(-1, length), zeros, zeros))
    return build_model(words, lists)


def boost_phrases(
    model: NgramModel, phrases: PhraseProbs, word_boosts: Mapping[str, float], order: int
) -> NgramModel:
    """Add the probabilities of `phrases`, and multiply words' existing ones by `word_boosts`.

    `model` must contain the n-grams of `build_placeholder_lm(phrases, order)`.
    """
    boosts = np.ones(len(model.words))
    boosts[[model.word_ids[word] for word in word_boosts]] = list(word_boosts.values())
    added_masses = [defaultdict[tuple[int, ...], float](float) for _ in model.tables]
    for phrase, prob in phrases.items():
        for ngram in _iterate_ngrams(phrase, order):
            added_masses[len(ngram) - 1][tuple(model.word_ids[word] for word in ngram)] += prob

    probs, history_probs = [], np.ones(1)
    for table, masses in zip(model.tables, added_masses, strict=True):
        histories, words = np.divmod(table.keys, len(model.words))
        base_probs = exp10(table.log10_prob)
        added_probs = base_probs * (boosts[words] - 1)
        if masses:
            # Bayes' rule: the history is either ordinary text or the prefix of a hotword.
            rows = model.find_rows(np.array(list(masses)))
            added_probs[rows] += np.array(list(masses.values())) / history_probs[histories[rows]]
        totals = np.bincount(histories, added_probs)[histories]
        scale = MAX_CONTINUATION_ODDS / np.maximum(totals, MAX_CONTINUATION_ODDS)
        probs.append((base_probs + added_probs * scale) / (1 + totals * scale))
        history_probs = np.maximum(history_probs[histories] * base_probs, 1e-30)
    keys = [table.keys for table in model.tables]
    return build_normalized_model(model.words, keys, probs, model.find_suffix_rows())
