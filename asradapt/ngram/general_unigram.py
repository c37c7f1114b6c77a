"""A unigram model of general text, for a recognizer that has no language model of its own."""

from itertools import islice

import numpy as np
import wordfreq

from asradapt.ngram.model import LOG10_ZERO, SPECIAL_WORDS, NgramModel, NgramTable

MAX_WORD_COUNT = 100_000
UNKNOWN_PROB, SENTENCE_END_PROB = 0.02, 0.05
_WORDFREQ_CODES = {"hr": "sh"}


def build_general_unigram(lang: str) -> NgramModel:
    """For a language that wordfreq lacks, the model has only the special words."""
    code = _WORDFREQ_CODES.get(lang, lang)
    frequencies = (
        wordfreq.get_frequency_dict(code) if code in wordfreq.available_languages() else {}
    )
    words = list(islice((w for w in frequencies if w.replace("'", "").isalpha()), MAX_WORD_COUNT))
    probs = np.array([frequencies[word] for word in words])
    unknown_prob = UNKNOWN_PROB if words else 1 - SENTENCE_END_PROB
    probs *= (1 - unknown_prob - SENTENCE_END_PROB) / (probs.sum() or 1)
    probs = np.concatenate([[unknown_prob, 10**LOG10_ZERO, SENTENCE_END_PROB], probs])
    log10_probs = np.log10(probs).astype(np.float32)
    table = NgramTable(np.arange(len(probs)), log10_probs, np.zeros_like(log10_probs))
    return NgramModel([*SPECIAL_WORDS, *words], [table])
