"""Number verbalization: amounts, years, ordinals, dates, times and measures."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from asradapt.text.languages.rules import LanguageRules, Unit

_MAX_DIGITS = 15
_MAX_UNGROUPED_DIGITS = 6  # longer runs are telephone or account numbers, read digit by digit
_ENGLISH_YEARS = range(1100, 2100)
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50}


@lru_cache(maxsize=100_000)
def verbalize_integer(
    number: int, code: str, number_type: Literal["cardinal", "ordinal", "year"] = "cardinal"
) -> str:
    from num2words import num2words

    words: str = num2words(number, lang=code, to=number_type)
    if code == "en":
        return words.replace(",", "").replace(" and ", " ").replace("-", " ")
    return words


def parse_roman_numeral(numeral: str) -> int:
    values = [_ROMAN_VALUES[letter] for letter in numeral]
    return sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))


def _build_alternation(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


class NumberVerbalizer:
    """Verbalizes the numbers in a text span. English and French only."""

    def __init__(self, rules: LanguageRules) -> None:
        self.rules = rules
        self.is_english = rules.code == "en"
        currency, unit = _build_alternation(rules.currencies), _build_alternation(rules.units)
        scale = f"(?i:{_build_alternation(rules.scales)})"
        if self.is_english:
            amount = r"(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d+)(?:\.\d+)*|(?<![\w.])\.\d+"
            suffix = r"(?i:st|nd|rd|th|'?s)"
        else:
            amount = r"(?:\d{1,3}(?:[ .]\d{3}){1,6}(?!\d)|\d+)(?:[,.]\d+)*"
            suffix = r"(?i:ers?|[eè]?res?|i?[eè]mes?|es?)"
        end = r"(?![^\W\d_]|')"
        # Away from a currency, "m" is a meter or part of a name.
        is_scale = rf"(?<=[^\W\d]{{4}}){end}|(?=\ ?(?:{currency}))"
        self._pattern = re.compile(
            rf"""(?=(?:{currency})?\ ?\.?\d) (?:  # rejects most positions quickly
              (?P<iso>\d{{4}}-\d\d-\d\d)(?!\d)
            | (?P<phone>(?:\d{{3}}-){{1,2}}\d{{4}})(?<!00)(?!\d)
            | (?P<date>\d\d?/\d\d?/(?:\d\d){{1,2}})(?!\d)
            | (?P<hour>[012]?\d)(?::|\ ?h\ ?)(?P<minute>[0-5]\d)(?!\d)
            | (?:(?P<integer_part>\d\d?)\ +)?(?P<numerator>[1-9])/(?P<denominator>[2-8])(?![\d/])
            | (?P<before>{currency})?\ ?(?P<amount>{amount})
              (?:[-–](?P<upto>{amount})(?![-–]?\d))?
              (?:(?P<suffix>{suffix}){end}
              | (?:\ ?(?P<scale>{scale})(?(before){end}|(?:{is_scale})))?
                (?:\ ?(?P<after>{currency})|[ -]?(?P<unit>{unit})(?:/(?P<per>{unit}))?{end})?))
            """,
            re.VERBOSE,
        )

    def verbalize_text(self, text: str) -> str:
        return self._pattern.sub(lambda match: f" {self._verbalize_match(match)} ", text)

    def verbalize_cardinal(self, number: int) -> str:
        return verbalize_integer(number, self.rules.code)

    def verbalize_ordinal(self, number: int) -> str:
        return verbalize_integer(number, self.rules.code, "ordinal")

    def verbalize_day(self, number: int) -> str:
        return (
            self.verbalize_ordinal(number)
            if self.is_english or number == 1
            else self.verbalize_cardinal(number)
        )

    def _verbalize_digits(self, digits: str) -> str:
        return " ".join(self.verbalize_cardinal(int(digit)) for digit in digits)

    def _verbalize_integer_part(self, digits: str) -> str:
        if len(digits) > _MAX_DIGITS or (digits[0] == "0" and len(digits) > 1):
            return self._verbalize_digits(digits)
        return self.verbalize_cardinal(int(digits))

    def _verbalize_unitless(self, amount: str) -> str:
        """Verbalize a number with no unit, which may be a year."""
        if amount.isdecimal() and len(amount) > _MAX_UNGROUPED_DIGITS:
            return self._verbalize_digits(amount)
        if self.is_english and amount.isdecimal() and int(amount) in _ENGLISH_YEARS:
            return verbalize_integer(int(amount), "en", "year")
        return self._verbalize_amount(amount)

    def _split_decimal(self, amount: str) -> list[str]:
        """Split `amount` at each decimal separator."""
        if self.is_english:
            return amount.replace(",", "").split(".")
        return re.split(r"[,.]", re.sub(r"[ .](?=\d{3}(?!\d))", "", amount))

    def _verbalize_amount(self, amount: str) -> str:
        integer_part, *decimals = self._split_decimal(amount)
        separator = " virgule " if "," in amount and not self.is_english else " point "
        by_digit = self.is_english and len(decimals) == 1  # two separators make a version number
        spoken = map(self._verbalize_digits if by_digit else self._verbalize_integer_part, decimals)
        return separator.join(
            [self._verbalize_integer_part(integer_part) if integer_part else "", *spoken]
        )

    def _inflect_unit(self, unit: Unit, amount: str) -> str:
        is_one = amount == "1" if self.is_english else self._split_decimal(amount)[0] in ("0", "1")
        return unit.singular if is_one else unit.plural

    def _verbalize_date(self, year: str, month: int, day: int) -> str:
        if month > 12:
            month, day = day, month
        if not (1 <= month <= 12 and 1 <= day <= 31):
            return ""
        name, spoken = self.rules.months[month - 1], self.verbalize_day(day)
        return (
            f"{name} {spoken} {self._verbalize_unitless(year)}"
            if self.is_english
            else f"{spoken} {name} {self._verbalize_unitless(year)}"
        )

    def _verbalize_time(self, hour: int, minute: int) -> str:
        minutes = self.verbalize_cardinal(minute) if minute else ""
        if self.is_english:
            return f"{self.verbalize_cardinal(hour)} {'oh' if 0 < minute < 10 else ''} {minutes}"
        return (
            f"{'une heure' if hour == 1 else self.verbalize_cardinal(hour) + ' heures'} {minutes}"
        )

    def _verbalize_fraction(self, numerator: int, denominator: int) -> str:
        special_names = (
            {2: "half", 4: "quarter"} if self.is_english else {2: "demi", 3: "tiers", 4: "quart"}
        )
        part = special_names.get(denominator) or self.verbalize_ordinal(denominator)
        if numerator >= denominator:
            return f"{self.verbalize_cardinal(numerator)} {self.verbalize_cardinal(denominator)}"
        plural = "s" * (numerator > 1 and not part.endswith("s"))
        return f"{self.verbalize_cardinal(numerator)} {part}{plural}"

    def _verbalize_suffixed(self, amount: str, suffix: str) -> str:
        integer_part, *decimals = self._split_decimal(amount)
        if decimals or len(integer_part) > _MAX_DIGITS:
            return self._verbalize_amount(amount)
        if self.is_english and suffix in ("s", "'s"):  # the 1990s
            if int(integer_part) % 10:
                return self._verbalize_unitless(amount) + "'s"
            return re.sub(r"y$", "ie", self._verbalize_unitless(amount)) + "s"
        return (
            "première"
            if integer_part == "1" and "re" in suffix
            else self.verbalize_ordinal(int(integer_part))
        )

    def _verbalize_money(self, amount: str, scale: str, currency: Unit) -> str:
        if scale:
            link = "" if self.is_english or scale == "mille" else "de "
            link = "d'" if link and currency.plural[0] in "aeiou" else link
            return f"{self._verbalize_amount(amount)} {scale} {link}{currency.plural}"
        integer_part, *decimals = self._split_decimal(amount)
        if len(decimals) != 1 or len(decimals[0]) != 2:
            return f"{self._verbalize_amount(amount)} {self._inflect_unit(currency, amount)}"
        cents = int(decimals[0])
        minor_part = self.verbalize_cardinal(cents) if cents else ""
        has_cents = self.is_english and cents and currency.singular in ("dollar", "euro")
        if has_cents:
            minor_part += " cent" if cents == 1 else " cents"
        if self.is_english and cents and not integer_part.strip("0"):
            return minor_part if has_cents else f"{minor_part} pence"
        name = self._inflect_unit(currency, integer_part)
        major_part = f"{self._verbalize_integer_part(integer_part or '0')} {name}"
        return f"{major_part} {'and' if has_cents else ''} {minor_part}"

    def _verbalize_match(self, match: re.Match[str]) -> str:
        if match["iso"]:
            year, month, day = match["iso"].split("-")
            return self._verbalize_date(year, int(month), int(day))
        if match["phone"]:
            return self._verbalize_digits(match["phone"].replace("-", ""))
        if match["date"]:
            first, second, year = match["date"].split("/")
            month, day = (first, second) if self.is_english else (second, first)
            return self._verbalize_date(year, int(month), int(day))
        if match["hour"]:
            return self._verbalize_time(int(match["hour"]), int(match["minute"]))
        if match["numerator"]:
            fraction = self._verbalize_fraction(int(match["numerator"]), int(match["denominator"]))
            if not match["integer_part"]:
                return fraction
            link = self.rules.symbols["&"]
            integer_part = self._verbalize_integer_part(match["integer_part"])
            return f"{integer_part} {link} {fraction.replace('one ', 'a ')}"
        if match["upto"]:
            link = self.rules.symbols["–"]
            lower_bound = self._verbalize_unitless(match["amount"])
            return f"{lower_bound} {link} {self._verbalize_quantity(match['upto'], match)}"
        return self._verbalize_quantity(match["amount"], match)

    def _verbalize_quantity(self, amount: str, match: re.Match[str]) -> str:
        rules = self.rules
        if match["suffix"]:
            return self._verbalize_suffixed(amount, match["suffix"].lower())
        scale = rules.scales.get((match["scale"] or "").lower(), "")
        if symbol := match["before"] or match["after"]:
            return self._verbalize_money(amount, scale, rules.currencies[symbol])
        if not match["unit"]:
            return (
                f"{self._verbalize_amount(amount)} {scale}"
                if scale
                else self._verbalize_unitless(amount)
            )
        per = f"{rules.symbols['/']} {rules.units[match['per']].singular}" if match["per"] else ""
        name = self._inflect_unit(rules.units[match["unit"]], amount)
        number = (
            "une"
            if amount == "1" and name in ("heure", "minute")
            else self._verbalize_amount(amount)
        )
        return f"{number} {scale} {name} {per}"
