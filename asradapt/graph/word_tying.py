"""Tying confusable words in an n-gram LM, so that the audio decides between them.

The result approximates a model trained on text in which each word was replaced by its partners at
random. A partner thus gets the word's contexts on both sides: "fifty milligrams daily" supports
"fifteen milligrams daily" too. For mutually tied words this is a class-based LM.
"""

import numpy as np
from numpy.typing import NDArray

from asradapt.graph.confusable_words import Partners
from asradapt.graph.hotword_boosting import PhraseProbs
from asradapt.ngram.backoff_weights import build_normalized_model, exp10
from asradapt.ngram.model import BOS, NgramModel
from asradapt.ngram.ragged import compute_offsets, expand_rows
from asradapt.ngram.sorting import find_keys, find_unique_keys
from asradapt.ngram.table_builder import add_missing_suffixes

MIN_LOWER_ORDER_FRACTION = 1e-3  # floor of an n-gram's probability, relative to its suffix's


def tie_words(model: NgramModel, partners: Partners) -> NgramModel:
    """Return `model` with each word's probability divided among it and its `partners`."""
    if not any(word in partners for word in model.words):
        return model
    model, source_suffixes = add_missing_suffixes(model)
    words, word_offsets, substitutes, substitution_probs = _build_substitutions(model, partners)

    # `source_*` arrays have one item per row of `model`. Row r is replaced by the tied rows
    # `rows[offsets[r]:offsets[r + 1]]`, with probabilities `row_probs`.
    offsets, rows, row_probs = word_offsets, substitutes, substitution_probs
    source_probs = exp10(model.tables[0].log10_prob)
    source_frequencies = np.where(np.arange(len(source_probs)) == BOS, 1.0, source_probs)
    sources = np.repeat(np.arange(len(source_probs)), np.diff(offsets))
    keys, suffixes = [np.arange(len(words))], [np.zeros(len(words), np.int64)]
    probs = [np.bincount(rows, row_probs * source_probs[sources], len(words))]

    for index, table in enumerate(model.tables[1:], 1):
        history_frequencies = np.bincount(rows, row_probs * source_frequencies[sources])
        source_histories, source_words = np.divmod(table.keys, len(model.words))
        backoffs = exp10(model.tables[index - 1].log10_backoff)[source_histories]
        backed_off_probs = backoffs * source_probs[source_suffixes[index]]
        source_probs = exp10(table.log10_prob)
        # In interpolated form an n-gram adds a mass to its back-off estimate. Masses are summed.
        source_masses = source_frequencies[source_histories] * (source_probs - backed_off_probs)
        source_frequencies = source_frequencies[source_histories] * source_probs

        sources, history_items = expand_rows(offsets, source_histories)
        parents, word_items = expand_rows(word_offsets, source_words[sources])
        sources, history_items = sources[parents], history_items[parents]
        row_probs = row_probs[history_items] * substitution_probs[word_items]
        new_keys, rows = find_unique_keys(
            rows[history_items] * len(words) + substitutes[word_items]
        )
        offsets = compute_offsets(sources, len(table.keys))

        histories, last_words = np.divmod(new_keys, len(words))
        suffixes.append(find_keys(keys[-1], suffixes[-1][histories] * len(words) + last_words))
        masses = np.bincount(rows, row_probs * source_masses[sources])
        masses = masses / np.maximum(history_frequencies[histories], 1e-300)
        lower_probs = probs[-1][suffixes[-1]]
        tied_probs = masses + (1 - np.bincount(histories, masses))[histories] * lower_probs
        probs.append(np.maximum(tied_probs, MIN_LOWER_ORDER_FRACTION * lower_probs))
        keys.append(new_keys)
    return build_normalized_model(words, keys, probs, suffixes)


def build_tied_phrases(phrases: PhraseProbs, partners: Partners) -> dict[tuple[str, ...], float]:
    """Return the variants of boosted `phrases` in which one word is replaced by a partner."""
    return {
        (*phrase[:index], partner, *phrase[index + 1 :]): prob * odds
        for phrase, prob in phrases.items()
        for index, word in enumerate(phrase)
        for partner, odds in partners.get(word, {}).items()
    }


def _build_substitutions(
    model: NgramModel, partners: Partners
) -> tuple[list[str], NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Return the extended vocabulary and P(substitute | word), as offsets, ids and values."""
    word_ids = dict(model.word_ids)
    sources, substitutes, odds = [], [], []
    for source, word in enumerate(model.words):
        for substitute, ratio in {word: 1.0, **partners.get(word, {})}.items():
            sources.append(source)
            substitutes.append(word_ids.setdefault(substitute, len(word_ids)))
            odds.append(ratio)
    probs = np.array(odds) / np.bincount(sources, odds)[sources]
    offsets = compute_offsets(np.array(sources), len(model.words))
    return list(word_ids), offsets, np.array(substitutes), probs
