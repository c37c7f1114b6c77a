"""One clause of spoken words, and the lexical parsers that the ITN rules share."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from asradapt.text.languages.rules import LanguageRules, parse_pairs, parse_word_set
from asradapt.text.number_parser import Number, get_number_parser
from asradapt.text.stemming import get_stop_words

CURRENCY_SYMBOLS = ("$", "€")  # not "£": "pounds" may be a weight
DURATION_UNITS = parse_word_set("second minute hour day week month year")
_UNIT_SYMBOLS = parse_word_set("""% mg mcg g kg mL L mmol mEq mmHg km cm mm nm ms Hz kHz MHz GHz kB
    MB GB TB Mo Go kW MW kWh °C °F km/h dL""")
# Other names of units, without spaces. Engines write some symbols after a number in words.
_UNIT_NAMES = {
    "en": parse_pairs("""mg=mg, mcg=mcg, kg=kg, ml=mL, km=km, cm=cm, mm=mm, mmhg=mmHg, mmol=mmol,
        meq=mEq, cc=cc, milesperhour=mph,
        kilometersperhour=km/h, squarekilometers=km², squaremeters=m²"""),
    "fr": parse_pairs("""mg=mg, kg=kg, ml=mL, km=km, cm=cm, mm=mm, kilogramme=kg, kilogrammes=kg,
        microgramme=µg, microgrammes=µg, mètre=m, mètres=m, mètrescarrés=m², kilomètrescarrés=km²,
        kilomètresparheure=km/h, degréscelsius=°C, micromètres=µm"""),
}
_WORD_UNITS = parse_word_set("""unit units international meter meters metres foot feet inch inches
    mile miles pound pounds ounce ounces degree degrees volt volts watt watts cents calories beats
    basis acres hectares knots yen unité unités degré degrés centimes""")
_IRREGULAR_PLURALS = parse_word_set("people men women children staff feet fois")
_MAX_UNIT_WORDS = 3
_REPETITIONS = {"double": 2, "triple": 3}


class Match(NamedTuple):
    text: str | None  # None: the words are ambiguous, and stay as spoken
    end: int  # the index after the last word


class UnitMatch(NamedTuple):
    symbol: str  # "" for a unit that stays a word, which `end` then excludes
    end: int
    is_plural: bool


class DigitGroups(NamedTuple):
    """Numbers below 100 in sequence: "one twenty five" is ["1", "25"]."""

    groups: list[str]
    end: int

    @property
    def digits(self) -> str:
        return "".join(self.groups)

    @property
    def is_digit_by_digit(self) -> bool:
        return len(self.digits) == len(self.groups)

    @property
    def is_counting(self) -> bool:
        return self.is_digit_by_digit and self.digits in "123456789 9876543210"


@cache
def _get_unit_symbols(rules: LanguageRules) -> dict[str, str]:
    """Map each unit's spoken names, without spaces, to its symbol."""
    units = {symbol: unit for symbol, unit in rules.units.items() if symbol in _UNIT_SYMBOLS}
    units |= {symbol: rules.currencies[symbol] for symbol in CURRENCY_SYMBOLS}
    names = {name.replace(" ", ""): symbol for symbol, unit in units.items() for name in unit}
    names |= _UNIT_NAMES[rules.code]
    for name, symbol in list(names.items()):
        names[name.replace("meter", "metre").replace("liter", "litre")] = symbol
    return {name: symbol for name, symbol in names.items() if name not in ("degré", "degrés")}


class Clause:
    """Lower-case words, and any digits that the engine wrote. An index out of range gives ""."""

    def __init__(self, words: Sequence[str], rules: LanguageRules) -> None:
        self.words = words
        self.rules = rules
        self.is_english = rules.code == "en"
        self.parser = get_number_parser(rules.code)
        self.stop_words = get_stop_words(rules.code)

    def __getitem__(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def has_nearby_word(self, index: int, words: frozenset[str], distance: int) -> bool:
        return not words.isdisjoint(self.words[max(0, index - distance) : index + distance + 1])

    def is_number_word(self, index: int) -> bool:
        """Also true for digits, and for inflected forms such as "four's" and "eighties"."""
        word = self[index]
        stem = word[:-3] + "y" if word.endswith("ties") else word.removesuffix("'s")
        return stem in self.parser.cardinal_words or word[:1].isdigit()

    def is_letter(self, index: int) -> bool:
        return len(self[index]) == 1 and "a" <= self[index] <= "z"

    def is_counted_noun(self, index: int) -> bool:
        """Whether the word at `index` is a unit or a plural, so that a quantity precedes it."""
        word = self[index]
        if word in _IRREGULAR_PLURALS or self.parse_unit(index):
            return True
        is_plural = word.endswith("s") and not word.endswith(("ss", "us", "is", "'s"))
        return is_plural and len(word) > 2 and word not in self.stop_words

    def is_number_continued(self, end: int) -> bool:
        """Whether the words on both sides of `end` could belong to one number."""
        if not self.is_number_word(end - 1) and self[end - 1] not in ("oh", "o"):
            return False
        if self[end + (self[end] == "et")].endswith("ièmes"):  # "vingt et unièmes"
            return True
        if self[end] in ("oh", "o", "point", "virgule", "un", "une"):  # unless it is the last
            return self.is_number_word(end + 1)
        return self.is_number_word(end)

    def find_number_end(self, start: int) -> int:
        """Return the end of the run of number words that begins at `start`."""
        end = start + 1
        while True:
            is_conjunction = self[end] == "and" and self[end - 1] in self.parser.multipliers
            if self.is_number_continued(end):
                end += 1 if self.is_number_word(end) or self[end].endswith("ièmes") else 2
            elif is_conjunction and self.is_number_word(end + 1):
                end += 2
            else:
                is_ordinal = self[end] in self.parser.ordinal_words and self.is_number_word(end - 1)
                return end + is_ordinal

    def parse_below_100(self, start: int) -> Number | None:
        if self.is_english and self[start] in ("oh", "o"):
            return Number(0, start + 1)
        return self.parser.parse_below_100(self.words, start)

    def parse_cardinal(self, start: int) -> Number | None:
        return self.parser.parse_cardinal(self.words, start)

    def parse_two_digits(self, start: int) -> Number | None:
        """Parse the second half of a year or a time: "oh five", "ninety eight"."""
        has_zero = self[start] in ("oh", "o", "zero")
        number = self.parser.parse_below_100(self.words, start + has_zero)
        return number if number and (number.value < 10) == has_zero else None

    def parse_digit_groups(self, start: int) -> DigitGroups:
        groups: list[str] = []
        end = start
        while True:
            count = _REPETITIONS.get(self[end], 1)
            number = self.parse_below_100(end + (count > 1))
            if not number or self[number.end] in self.parser.multipliers:
                return DigitGroups(groups, end)
            groups += [str(number.value)] * count
            end = number.end

    def parse_unit(self, start: int) -> UnitMatch | None:
        symbols = _get_unit_symbols(self.rules)
        for end in range(min(start + _MAX_UNIT_WORDS, len(self.words)), start, -1):
            words = self.words[start:end]
            if symbol := symbols.get("".join(words)):
                return UnitMatch(symbol, end, any(word.endswith("s") for word in words))
        if self[start] in _WORD_UNITS:
            return UnitMatch("", start, self[start].endswith(("s", "feet")))
        return None


type Rule = Callable[[Clause, int], Match | None]
