"""Pronunciations of written words: by lexicon look-up, decomposition, spelling out or G2P."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice, pairwise, product

from asradapt.pronunciation.g2p import G2pModel, ScoredPronunciation
from asradapt.pronunciation.lexicon import Lexicon, Phones

MAX_G2P_VARIANTS = 4
G2P_MARGIN_LOG10 = 1.0  # G2P variants within this margin of the best are kept
MAX_COMBINATIONS = 6  # of the pronunciation variants of a word's parts
MAX_INITIALISM_LENGTH = 7
MAX_SHORT_INITIALISM_LENGTH = 3  # up to here, letter names rank before the word reading
MIN_COMPOUND_PART_LENGTH = 4  # shorter words occur inside others by chance
POSSESSIVE = "'s"


def split_compound(written: str) -> list[str]:
    """Split at separators and case changes: Postgre SQL, XML Http Request, e Book."""
    parts = []
    for segment in re.split(r"[-_./&+\s]", written):
        split_indices = [
            index
            for index in range(1, len(segment))
            if segment[index].isupper()
            and (
                segment[index - 1].islower()
                or (segment[index - 1].isupper() and segment[index + 1 : index + 2].islower())
            )
        ]
        parts += [
            segment[start:end]
            for start, end in pairwise([0, *split_indices, len(segment)])
            if segment
        ]
    return parts


def _split_suffix(written: str) -> tuple[str, bool]:
    """Return the stem of a possessive or acronym plural, and whether there was a suffix."""
    if written.lower().endswith(POSSESSIVE) and len(written) > len(POSSESSIVE):
        return written[: -len(POSSESSIVE)], True
    if len(written) > 2 and written.endswith("s") and written[-3:-1].isupper():
        return written[:-1], True
    return written, False


def _concatenate_variants(parts: Sequence[Sequence[Phones]]) -> list[Phones]:
    """Concatenate one variant of each part, ordered by the sum of the variants' ranks."""
    ranks = islice(product(*(range(len(variants)) for variants in parts)), 1000)
    return [
        tuple(
            phone for variants, rank in zip(parts, choice, strict=True) for phone in variants[rank]
        )
        for choice in sorted(ranks, key=sum)[:MAX_COMBINATIONS]
        if choice
    ]


class Pronouncer:
    def __init__(self, lexicon: Lexicon, g2p: G2pModel) -> None:
        self.lexicon, self.g2p = lexicon, g2p
        self._g2p_cache: dict[str, list[ScoredPronunciation]] = {}

    def prefetch_predictions(self, written_words: Iterable[str]) -> None:
        """Run G2P for `written_words` in one batch, which is much faster than word by word."""
        required_words = set()
        for written in written_words:
            stem, _ = _split_suffix(written)
            required_words |= {part.lower() for part in (stem, *split_compound(stem))}
        words = [w for w in required_words if w not in self._g2p_cache and w not in self.lexicon]
        self._g2p_cache.update(zip(words, self.g2p.predict_pronunciations(words), strict=True))

    def predict_pronunciations(self, word: str) -> list[ScoredPronunciation]:
        if word not in self._g2p_cache:
            [self._g2p_cache[word]] = self.g2p.predict_pronunciations([word])
        return self._g2p_cache[word]

    def pronounce_word(self, written: str) -> list[Phones]:
        """Return the variants of `written`, best first. Capitals mark acronyms and parts."""
        stem, has_suffix = _split_suffix(written.replace("’", "'"))
        parts = split_compound(stem)
        variants = _concatenate_variants([self._pronounce_part(part) for part in parts])
        if len(parts) > 1 and stem.isalpha():  # PostgreSQL may also be pronounced as one word
            variants += self._look_up_or_predict(stem.lower())[:1]
        return list(dict.fromkeys(map(self.append_suffix, variants) if has_suffix else variants))

    def append_suffix(self, phones: Phones) -> Phones:
        """Append the possessive or plural suffix that follows the last of `phones`."""
        return phones + self._suffix_phones.get(phones[-1], self._suffix_phones[0])

    def pronounce_phrase(self, words: Sequence[str]) -> list[Phones]:
        return _concatenate_variants(
            [self.lexicon.get_pronunciations(w) or self.pronounce_word(w) for w in words]
        )

    def pronounce_initialism(self, written: str) -> list[Phones]:
        """Spell out `written` by letter names, if it is an acronym or an acronym's plural."""
        stem, has_suffix = _split_suffix(written)
        if not (stem.isupper() and len(stem) <= MAX_INITIALISM_LENGTH):
            return []
        variants = self._pronounce_letters(stem.lower())
        return list(map(self.append_suffix, variants)) if has_suffix else variants

    def is_pronounceable(self, word: str) -> bool:
        """Return whether `word` has a vowel; always True outside the Latin script."""
        letters = self.g2p.normalize_spelling(word) or ""
        return not letters.isascii() or bool(set(letters) & set("aeiouy"))

    def _pronounce_part(self, part: str) -> list[Phones]:
        word = part.lower()
        if len(word) == 1 or not self.is_pronounceable(word):
            return self._pronounce_letters(word) + self.lexicon.get_pronunciations(word)
        initialism, as_word = self.pronounce_initialism(part), self._look_up_or_predict(word)
        return (
            initialism + as_word[:1]
            if initialism and len(word) <= MAX_SHORT_INITIALISM_LENGTH
            else as_word + initialism
        )

    def _look_up_or_predict(self, word: str) -> list[Phones]:
        if lexicon_variants := self.lexicon.get_pronunciations(word):
            return lexicon_variants
        predictions = self.predict_pronunciations(word)[:MAX_G2P_VARIANTS]
        min_log10_prob = predictions[0].log10_prob - G2P_MARGIN_LOG10 if predictions else 0
        g2p_variants = [
            prediction.phones
            for prediction in predictions
            if prediction.log10_prob >= min_log10_prob
        ]
        return g2p_variants + self._pronounce_compound(word)

    def _pronounce_compound(self, word: str) -> list[Phones]:
        """Pronounce `word` as two lexicon words ("namespace"), split nearest the middle."""
        split_indices = range(MIN_COMPOUND_PART_LENGTH, len(word) - MIN_COMPOUND_PART_LENGTH + 1)
        for split_index in sorted(
            split_indices, key=lambda split_index: abs(2 * split_index - len(word))
        ):
            if word[:split_index] in self.lexicon and word[split_index:] in self.lexicon:
                return self.pronounce_phrase([word[:split_index], word[split_index:]])[:1]
        return []

    def _pronounce_letters(self, word: str) -> list[Phones]:
        return _concatenate_variants(
            [self._letter_names.get(letter, []) for letter in word if letter != "'"]
        )

    @cached_property
    def _letter_names(self) -> dict[str, list[Phones]]:
        """The pronunciation of each letter that the lexicon's own acronyms use most."""
        variants = {
            letter: self.lexicon.get_pronunciations(letter) or self._look_up_or_predict(letter)
            for letter in self.g2p.alphabet
            if letter.isalpha()
        }
        counts: Counter[tuple[str, Phones]] = Counter()
        for word in self.lexicon.rows_by_word:
            if len(word) == 3 and all(letter in variants for letter in word):
                pronunciations = self.lexicon.get_pronunciations(word)
                for choice in product(*(variants[letter] for letter in word)):
                    if sum(choice, ()) in pronunciations:
                        counts.update(zip(word, choice, strict=True))
        return {
            letter: sorted(
                letter_variants, key=lambda variant: (-counts[letter, variant], -len(variant))
            )[:1]
            for letter, letter_variants in variants.items()
        }

    @cached_property
    def _suffix_phones(self) -> dict[int, Phones]:
        """The phones of 's after each final phone; key 0 is the default."""
        counts: Counter[tuple[int, Phones]] = Counter()
        for word in self.lexicon.rows_by_word:
            if word.endswith(POSSESSIVE):
                stems = self.lexicon.get_pronunciations(word.removesuffix(POSSESSIVE))
                for inflected, stem in product(self.lexicon.get_pronunciations(word), stems):
                    if inflected[: len(stem)] == stem != inflected:
                        counts.update((last, inflected[len(stem) :]) for last in (0, stem[-1]))
        return {0: ()} | {last: suffix for (last, suffix), _ in reversed(counts.most_common())}
