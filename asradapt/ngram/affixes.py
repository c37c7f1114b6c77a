"""Splitting words into a stem and an affix rule."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from operator import itemgetter
from os.path import commonprefix

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.corpus import encode_words
from asradapt.ngram.model import SPECIAL_WORDS
from asradapt.text.languages.rules import parse_language_code
from asradapt.text.stemming import stem_words

# Writers use these letters interchangeably, and may add vowel signs or stretch a word.
_ARABIC_NORMALIZATION = str.maketrans(
    "أإآٱىؤئ", "اااايءء", "".join(map(chr, range(0x064B, 0x0653))) + "ـٰ"
)

_ARABIC_WORD = re.compile(
    """
    ( [وف]? (?: [بك]?ال | لل ) (?=..)   # and, so + with, like, for + the
    | [وف]? (?: [بل] | س(?=[يتن]) )? (?=...)   # and, so + with, for, will
    |
    )
    (...+? | .+)
    (  (?: ي?ات | ي?ت | ي | و )? (?: ه | ها | هم | هما | هن | ك | كم | نا )   # pronouns
    | ي? (?: ة | ات | ون | ين | ان | ا ) | تين | تان | وا | ي | ت   # gender, number, tense
    |
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_ARABIC_PERSONS = "يتنا"  # he, she or you, we, I: the first letter of a present-tense verb


def analyze_words(words: Sequence[str], lang: str) -> list[tuple[str, str]]:
    """Return each word's stem and its affix rule: the prefix, a hyphen, and the suffix."""
    if parse_language_code(lang) == "ar":
        return _analyze_arabic(words)
    word_stems = stem_words(words, lang)
    return list(zip(word_stems, map(_get_suffix_rule, words, word_stems, strict=True), strict=True))


def compute_stem_and_rule_ids(
    words: list[str], lang: str
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the stem id and rule id of each word. Special words have their own of each."""
    special = list(range(len(SPECIAL_WORDS)))
    parts = analyze_words(words[len(special) :], lang)
    stem_ids, rule_ids = (
        np.append(special, encode_words(defaultdict(count(len(special)).__next__), column))
        for column in (map(itemgetter(0), parts), map(itemgetter(1), parts))
    )
    return stem_ids.astype(np.int32), rule_ids.astype(np.int32)


def _analyze_arabic(words: Sequence[str]) -> list[tuple[str, str]]:
    splits = list(map(_split_arabic, words))
    known_stems = {stem for _, stem, _ in splits}
    definite = {stem for prefix, stem, _ in splits if prefix.endswith(("ال", "لل"))}
    result = []
    for prefix, stem, suffix in splits:
        # Only a stem follows the article, so a letter that is found there is no prefix.
        for length in range(len(prefix)):
            if prefix[length:] + stem in definite and not prefix.endswith(("ال", "لل")):
                prefix, stem = prefix[:length], prefix[length:] + stem
                break
        rest = stem[1:]
        # Many nouns begin with these letters too. A verb is one found in both third persons.
        is_verb = len(rest) > 2 and stem[0] in _ARABIC_PERSONS and "ال" not in prefix
        if is_verb and "ي" + rest in known_stems and "ت" + rest in known_stems:
            prefix, stem = prefix + stem[0], rest
        result.append((stem, f"{prefix}-{suffix}"))
    return result


def _split_arabic(word: str) -> tuple[str, ...]:
    match = _ARABIC_WORD.fullmatch(word.translate(_ARABIC_NORMALIZATION))
    return match.groups() if match else ("", word, "")


def _get_suffix_rule(word: str, stem: str) -> str:
    common_prefix = stem if word.startswith(stem) else commonprefix([word, stem])
    return "-" + word[len(common_prefix) :]
