"""Parsing one amount, with its decimals and scale, and writing it with a unit."""

import re
from typing import NamedTuple

from asradapt.text.inverse_normalization.clause import CURRENCY_SYMBOLS, Clause, Match, UnitMatch
from asradapt.text.number_parser import SCALES

_ENGINE_DIGITS = {
    "en": re.compile(r"\d{1,15}(?:,\d{3}){0,5}(?:\.\d+)?"),
    "fr": re.compile(r"\d{1,15}(?:,\d+)?"),
}
_DECIMAL_SEPARATORS = {"point": ".", "virgule": ","}
_MAX_CARDINAL_WORDS = 32
_RECENT_YEARS = range(1900, 2100)


class Amount(NamedTuple):
    digits: str
    value: float  # of `digits`, without `scale`
    end: int
    scale: str = ""  # "million" and above stay words

    @property
    def text(self) -> str:
        return f"{self.digits} {self.scale}".rstrip()

    @property
    def is_small_integer(self) -> bool:
        return len(self.text) == 1


def _is_french_article(clause: Clause, index: int) -> bool:
    following = clause[index + 1]
    continues_amount = (
        following in ("", "point", "virgule")
        or following in clause.stop_words
        or clause.is_number_word(index + 1)
        or clause.is_counted_noun(index + 1)
    )
    return clause[index] == "une" or (clause[index] == "un" and not continues_amount)


def parse_decimals(clause: Clause, start: int) -> tuple[str, int]:
    """Return the separator and digits at `start`, and their end; ("", start) if there are none."""
    separator = _DECIMAL_SEPARATORS.get(clause[start])
    if not separator:
        return "", start
    if _is_french_article(clause, start + 1):  # "en mai virgule un homme"
        return "", start
    digits, end = "", start + 1
    while number := clause.parse_below_100(end):
        if not clause.is_english:  # "virgule cent vingt-cinq"
            number = clause.parser.parse_group(clause.words, end) or number
        if number.value > 9 and digits.strip("0"):
            break
        digits, end = digits + str(number.value), number.end
        if number.value > 9:
            break
    if not digits and not clause.is_english and clause[end] == "cent":
        number = clause.parser.parse_group(clause.words, end)
        digits, end = (str(number.value), number.end) if number else ("", end)
    return (separator + digits, end) if digits else ("", start)


def _group_thousands(value: int, clause: Clause) -> str:
    return f"{value:,}" if clause.is_english else f"{value:,}".replace(",", " ")


def _append_scale(clause: Clause, amount: Amount) -> Amount:
    if clause[amount.end] in SCALES[clause.rules.code]:
        return amount._replace(end=amount.end + 1, scale=clause[amount.end])
    return amount


def append_decimals(clause: Clause, amount: Amount) -> Amount:
    """Extend the integer `amount` with any decimals that follow it, and their scale."""
    digits, end = amount.digits, amount.end
    if clause.is_english and list(clause.words[end : end + 3]) == ["and", "a", "half"]:
        half = _append_scale(clause, Amount(f"{digits}.5", amount.value + 0.5, end + 3))
        return half if half.scale or clause.parse_unit(half.end) else amount
    value = amount.value
    while (decimals := parse_decimals(clause, end))[0]:  # more than once in a version number
        if end == amount.end:
            value += float(f"0.{decimals[0][1:]}")
        digits, end = digits + decimals[0], decimals[1]
        if decimals[0].startswith(","):
            break
    return _append_scale(clause, Amount(digits, value, end)) if end > amount.end else amount


def parse_amount(clause: Clause, start: int) -> Amount | None:
    word = clause[start]
    if _ENGINE_DIGITS[clause.rules.code].fullmatch(word):
        value = float(word.replace(",", "" if clause.is_english else "."))
        return _append_scale(clause, Amount(word, value, start + 1))
    if word == "a" and clause[start + 1] in clause.parser.multipliers:
        words = ["one", *clause.words[start + 1 : start + _MAX_CARDINAL_WORDS]]
        number = clause.parser.parse_cardinal(words, 0)
        number = number and number._replace(end=start + number.end)
    else:
        number = clause.parse_cardinal(start)
    if not number:
        return None
    integer = Amount(_group_thousands(number.value, clause), number.value, number.end)
    amount = append_decimals(clause, integer)
    if not clause.is_english and number.value in _RECENT_YEARS and amount != integer:
        return None  # in dictation: "en deux mille treize virgule onze kilos ont été saisis"
    scale = SCALES[clause.rules.code].get(clause[amount.end - 1], 0)
    if amount == integer and scale >= 10**6 and number.value < 1000 * scale:
        count = number.value // scale
        return Amount(str(count), count, amount.end, clause[amount.end - 1])
    return amount


def _parse_cents(clause: Clause, start: int) -> tuple[str, int]:
    has_conjunction = clause[start] in ("and", "et")
    cents = clause.parser.parse_below_100(clause.words, start + has_conjunction)
    if not cents:
        return "", start
    text = f"{'.' if clause.is_english else ','}{cents.value:02}"
    if clause[cents.end] in ("cent", "cents", "centime", "centimes"):
        return text, cents.end + 1
    # "Five dollars twenty", but not "five dollars twenty times".
    following = clause[cents.end]
    is_complete = not following or (not clause.is_english and following in clause.stop_words)
    if has_conjunction or cents.value < 10 or not is_complete or clause.is_number_word(cents.end):
        return "", start
    return text, cents.end


def write_amount(clause: Clause, amount: Amount, unit: UnitMatch | None) -> Match:
    if not unit or not unit.symbol:
        return Match(amount.text, amount.end)
    if unit.symbol in CURRENCY_SYMBOLS:
        is_integer = not amount.scale and not re.search(r"\.|,\d\d?$", amount.digits)
        cents, end = _parse_cents(clause, unit.end) if is_integer else ("", unit.end)
        price = amount.text + cents
        return Match(unit.symbol + price if clause.is_english else f"{price} {unit.symbol}", end)
    space = "" if clause.is_english and unit.symbol[0] in "%°" else " "
    text = amount.text + space + unit.symbol
    if clause[unit.end] == clause.rules.symbols["/"] and unit.symbol.isalpha():
        denominator = clause.parse_unit(unit.end + 1)
        if denominator and denominator.symbol.isalpha():
            return Match(f"{text}/{denominator.symbol}", denominator.end)
    return Match(text, unit.end)
