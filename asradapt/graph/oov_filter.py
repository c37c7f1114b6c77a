"""Excluding typos and invalid tokens from the OOV words that are added to a recognizer."""

import re
from collections import Counter
from collections.abc import Iterator

from asradapt.ngram.model import NgramModel
from asradapt.pronunciation.pronouncer import POSSESSIVE, Pronouncer, split_compound

MAX_WORD_LETTERS = 30
MIN_LOG10_PER_LETTER = -1.5  # joint G2P probability; real words are near -1
MIN_TRUSTED_COUNT = 3  # from this count up, an implausible spelling is accepted
TYPO_RATIO = 20  # a typo is at least this many times rarer than the intended word
COMMON_WORD_LOG10_PROB = -5.3  # about the baseline LM's 12,000 most frequent words
INFLECTION_LENGTH = 2  # a difference in this many final letters is an inflection, not a typo
COMMON_SUFFIX_COUNT = 5  # in English: s, ed, ing, d, ly
# Repeated characters, identifiers and Roman numerals.
NON_WORD_PATTERN = re.compile(r"(.)\1\1|(..)\2\2|[\d_]|^(?=...)(xl|l?x*)(ix|iv|v?i*)$")


def is_wordlike(word: str) -> bool:
    return 1 < len(word) <= MAX_WORD_LETTERS and not NON_WORD_PATTERN.search(word)


class OovFilter:
    """Distinguishes valid words from typos and unpronounceable strings."""

    def __init__(
        self, counts: dict[str, int], baseline_lm: NgramModel, pronouncer: Pronouncer
    ) -> None:
        self.counts, self.pronouncer = counts, pronouncer
        self.baseline_log10_probs = dict(
            zip(baseline_lm.words, baseline_lm.tables[0].log10_prob.tolist(), strict=True)
        )
        self.common_words = {
            word
            for word, log10 in self.baseline_log10_probs.items()
            if log10 > COMMON_WORD_LOG10_PROB
        }
        self.frequent_words = {word for word, count in counts.items() if count >= TYPO_RATIO}
        long_words = sorted(word for word in self.common_words if len(word) > 5)
        splits = ((word[:-length], word[-length:]) for word in long_words for length in (1, 2, 3))
        suffix_counts = Counter(suffix for stem, suffix in splits if stem in self.common_words)
        self.suffixes = [suffix for suffix, _ in suffix_counts.most_common(COMMON_SUFFIX_COUNT)]
        self.deletion_index: dict[str, list[str]] = {}
        for word in self.common_words | self.frequent_words:
            for key in _generate_deletions(word):
                self.deletion_index.setdefault(key, []).append(word)

    def get_baseline_log10_prob(self, word: str) -> float:
        return self.baseline_log10_probs.get(word, -99.0)

    def is_valid_word(self, word: str, written: str) -> bool:
        if word.endswith(POSSESSIVE):
            word, written = word.removesuffix(POSSESSIVE), written[: -len(POSSESSIVE)]
            if word in self.pronouncer.lexicon:
                return True
        if self.pronouncer.pronounce_initialism(written):
            return True
        count, parts = max(self.counts.get(word, 0), 1), split_compound(written)
        if len(parts) == 1 and self._is_typo(word, count, is_name=written[:1].isupper()):
            return False
        is_plausible = all(
            part.isupper() or self._has_plausible_spelling(part.lower()) for part in parts
        )
        return count >= MIN_TRUSTED_COUNT or (len(word) > 2 and is_plausible)

    def _has_plausible_spelling(self, word: str) -> bool:
        if word in self.pronouncer.lexicon:
            return True
        predictions = self.pronouncer.predict_pronunciations(word)
        letters = self.pronouncer.g2p.normalize_spelling(word) or ""
        min_log10_prob = MIN_LOG10_PER_LETTER * (len(letters) + 1)
        return self.pronouncer.is_pronounceable(word) and any(
            r.log10_prob > min_log10_prob for r in predictions
        )

    def _is_typo(self, word: str, count: int, is_name: bool) -> bool:
        candidates = {
            other for key in _generate_deletions(word) for other in self.deletion_index.get(key, ())
        }
        # "gratings" inflects a known word, so it is no typo for "ratings". "occured" is a typo.
        stems = tuple(
            word.removesuffix(suffix) for suffix in self.suffixes if word.endswith(suffix)
        )
        stems = tuple(stem for stem in stems if len(stem) > 3 and stem in self.baseline_log10_probs)
        for intended in candidates - {word}:
            if stems and not intended.startswith(stems):
                continue
            is_much_rarer = self.counts.get(intended, 0) >= TYPO_RATIO * count
            if is_name:  # many names are a letter away from some ordinary word
                is_suspect = is_much_rarer and intended not in self.common_words and count == 1
            else:
                is_suspect = count < MIN_TRUSTED_COUNT and (
                    is_much_rarer or intended in self.common_words
                )
            if is_suspect and _is_single_edit(word, intended):
                return True
        return False


def _generate_deletions(word: str) -> Iterator[str]:
    """Yield `word` and its one-letter deletions. Words at edit distance 1 share one."""
    yield word
    yield from (word[:index] + word[index + 1 :] for index in range(len(word)))


def _is_single_edit(typed: str, intended: str) -> bool:
    """Return whether the words differ by one transposition, or one edit before the suffix."""
    prefix_length = next(
        (i for i, (a, b) in enumerate(zip(typed, intended, strict=False)) if a != b), None
    )
    if prefix_length is None:  # one is a prefix of the other: a typo only if a letter is doubled
        return len(typed) == len(intended) + 1 and typed[-1] == typed[-2]
    typed, intended = typed[prefix_length:], intended[prefix_length:]
    if typed[:2] == intended[1::-1] and typed[2:] == intended[2:]:
        return True
    if typed[1:] == intended[1:]:
        return len(typed) > INFLECTION_LENGTH and prefix_length > 0
    return typed[1:] == intended or typed == intended[1:]
