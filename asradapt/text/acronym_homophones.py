"""Contexts in which an acronym of the documents replaces its homophone: "non-GAAP", not "gap"."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, count

_MIN_ACRONYM_COUNT = 5
_MIN_CONTEXT_COUNT = 2
_MIN_COUNT_RATIO = 5  # of the acronym to its homophones, in one context
_ACRONYM = re.compile(r"[A-Z]{3,6}")
_SILENT_VARIATIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [("ck|c(?![eihy])", "k"), ("x", "ks"), (r"([^eo])\1", r"\1")]
]


@lru_cache(maxsize=100_000)
def get_homophone_key(word: str) -> str:
    """Remove spelling differences that are not audible: "gaap" and "gap", "sox" and "socks"."""
    for pattern, replacement in _SILENT_VARIATIONS:
        word = pattern.sub(replacement, word)
    return word


def list_contexts(previous: str, word: str, following: str) -> list[str]:
    """Return the left bigram, the right bigram and the trigram, with `word` as its key."""
    key = get_homophone_key(word).upper()
    return [f"{previous} {key}", f"{key} {following}", f"{previous} {key} {following}"]


def collect_acronym_contexts(
    spoken_tokens: Sequence[str], spellings: dict[str, str], stop_words: frozenset[str]
) -> dict[str, str]:
    """Map contexts, as `list_contexts` writes them, to the spoken form of the acronym they select.

    `spoken_tokens` has each token's spoken words, and "" between sentences.
    """
    acronyms = {word for word, written in spellings.items() if _ACRONYM.fullmatch(written)}
    keys = {get_homophone_key(word) for word in acronyms if " " not in word}
    words = " ".join(token or "." for token in spoken_tokens).split() if keys else []
    word_counts = Counter(words)
    candidates = {word for word in word_counts if get_homophone_key(word) in keys} - stop_words
    context_counts: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    for index in compress(count(), map(candidates.__contains__, words)):
        previous, word, following = words[index - 1], words[index], words[index + 1]
        # A function word on one side says little: "the gap", "gap in".
        informative = [previous not in stop_words, following not in stop_words]
        informative.append(not any(informative))
        for context in compress(list_contexts(previous, word, following), informative):
            totals[context] += 1
            context_counts[context, word] += 1
    return {
        context: word
        for (context, word), frequency in context_counts.items()
        if word in acronyms
        and "." not in context
        and word_counts[word] >= _MIN_ACRONYM_COUNT
        and frequency >= max(_MIN_CONTEXT_COUNT, _MIN_COUNT_RATIO * (totals[context] - frequency))
    }
