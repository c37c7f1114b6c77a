"""Parses cardinals and ordinals from number words, in English and French."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from asradapt.text.number_verbalizer import verbalize_integer


class Number(NamedTuple):
    value: int
    end: int  # the index after its last word


_HUNDRED = {"en": {"hundred"}, "fr": {"cent", "cents"}}
SCALES = {
    "en": {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
    | {"quadrillion": 10**15},
    "fr": {"mille": 10**3}
    | {
        name + plural: 10**exponent
        for name, exponent in [("million", 6), ("milliard", 9), ("billion", 12), ("billiard", 15)]
        for plural in ("", "s")
    },
}
_MAX_WORDS_BELOW_100 = 4  # quatre vingt dix huit
_MAX_ORDINAL_WORDS = 12
_REGIONAL_TENS = {"septante": 70, "huitante": 80, "octante": 80, "nonante": 90}


def _split_number_words(text: str) -> tuple[str, ...]:
    return tuple(text.replace("-", " ").split())


class NumberParser:
    """Each parse method returns the longest number at `start`, or None."""

    def __init__(self, code: str) -> None:
        self._code = code
        self._below_100 = {
            _split_number_words(verbalize_integer(value, code)): value for value in range(100)
        }
        if code == "fr":
            self._add_french_variants()
        self.multipliers = dict.fromkeys(_HUNDRED[code], 100) | SCALES[code]
        self.cardinal_words = frozenset().union(*self._below_100, self.multipliers) - {"et"}
        # Maps the last word of an ordinal to the last word of its cardinal.
        self.ordinal_words: dict[str, str] = {}
        for value in [*range(1, 22), 30, 40, 50, 60, 70, 80, 90, 100, 1000]:
            ordinal = _split_number_words(verbalize_integer(value, code, "ordinal"))[-1]
            cardinal = _split_number_words(verbalize_integer(value, code))[-1]
            self.ordinal_words.setdefault(ordinal, cardinal)
        self.vocabulary = self.cardinal_words | self.ordinal_words.keys() | {"et"}

    def _add_french_variants(self) -> None:
        values = self._below_100
        for name, tens in _REGIONAL_TENS.items():
            for unit in range(10):
                rest = ["", "et un"][unit] if unit < 2 else verbalize_integer(unit, "fr")
                values[_split_number_words(f"{name} {rest}")] = tens + unit
        values["quatre", "vingt"] = 80
        values |= {(*key[:-1], "une"): value for key, value in values.items() if key[-1] == "un"}

    def parse_below_100(self, words: Sequence[str], start: int) -> Number | None:
        if start >= len(words) or words[start] not in self.cardinal_words:
            return None
        for end in range(min(start + _MAX_WORDS_BELOW_100, len(words)), start, -1):
            if (value := self._below_100.get(tuple(words[start:end]))) is not None:
                return Number(value, end)
        return None

    def parse_ordinal(self, words: Sequence[str], start: int) -> Number | None:
        for end, word in enumerate(words[start : start + _MAX_ORDINAL_WORDS], start + 1):
            if word in self.ordinal_words:
                # "Premier" ends no compound, and "un millième" is a fraction.
                if end > start + 1 and (word == "premier" or words[start] == "un"):
                    return None
                number = self.parse_cardinal([*words[start : end - 1], self.ordinal_words[word]], 0)
                return Number(number.value, end) if number and number.end == end - start else None
            if word not in self.vocabulary and word != "and":
                break
        return None

    def _skip_conjunction(self, words: Sequence[str], index: int) -> int:
        return index + (self._code == "en" and index < len(words) and words[index] == "and")

    def parse_group(self, words: Sequence[str], start: int) -> Number | None:
        """Parse what can precede "thousand": up to "ninety nine hundred and ninety nine"."""
        count = self.parse_below_100(words, start)
        index = count.end if count else start
        if index >= len(words) or words[index] not in _HUNDRED[self._code]:
            return count
        if self._code == "en" and not count:
            return None
        rest = self.parse_below_100(words, self._skip_conjunction(words, index + 1))
        # "Cinquante cents" is money; "dix-neuf cent trente" is a year.
        is_french_multiple = not count or 1 < count.value < 10 or (rest and 10 < count.value < 20)
        if self._code == "fr" and not is_french_multiple:
            return count
        hundreds = 100 * (count.value if count else 1)
        # "Two hundred and three hundred" is two numbers.
        if rest and rest.value and _HUNDRED[self._code].isdisjoint(words[rest.end : rest.end + 1]):
            return Number(hundreds + rest.value, rest.end)
        return Number(hundreds, index + 1)

    def parse_cardinal(self, words: Sequence[str], start: int) -> Number | None:
        total, end, last_scale = 0, start, 0
        while True:
            index = self._skip_conjunction(words, end) if last_scale else end
            group = self.parse_group(words, index)
            if not group and "mille" in words[index : index + 1]:
                group = Number(1, index)
            if not group or (last_scale and not 0 < group.value < 1000):
                break
            scale = SCALES[self._code].get(words[group.end]) if group.end < len(words) else None
            if not scale or not group.value:
                return Number(total + group.value, group.end)
            if last_scale and scale >= last_scale:
                break
            total, end, last_scale = total + group.value * scale, group.end + 1, scale
        return Number(total, end) if end > start else None


@cache
def get_number_parser(code: str) -> NumberParser:
    return NumberParser(code)
