"""ITN rules for phone numbers, digit strings, IP addresses and alphanumeric codes."""

import re

from asradapt.text.inverse_normalization.amounts import (
    Amount,
    append_decimals,
    parse_decimals,
    write_amount,
)
from asradapt.text.inverse_normalization.clause import Clause, DigitGroups, Match
from asradapt.text.languages.rules import parse_word_set

_LABELS = parse_word_set("""code number id pin extension room suite apartment page flight route gate
    seat plate reference serial model account invoice order ticket zip postcode port error numéro
    référence poste chambre vol porte""")
_PHONE_NUMBER = re.compile(r"(1(?=\d{10}))?(\d{3})?(\d{3})(\d{4})")
_PHONE_CUES = parse_word_set("phone telephone fax call cell mobile my our your his her their")
_FRENCH_PHONE_DIGITS = 10
_MIN_UNLABELED_DIGITS = 3
_ONE_LETTER_WORDS = ("a", "i", "y")
_COMMON_CODES = parse_word_set("Q1 Q2 Q3 Q4 B12")
_MAX_CODE_WORDS = 40


def _has_label(clause: Clause, start: int) -> bool:
    return clause[start - 1 - (clause[start - 1] in ("is", "was", "est"))] in _LABELS


def match_phone_number(clause: Clause, start: int) -> Match | None:
    area_start = start + (clause[start] == "one")
    prefix, end = "", start
    if clause[area_start] in ("eight", "nine") and clause[area_start + 1] == "hundred":
        prefix = "1" * (area_start - start) + ("800" if clause[area_start] == "eight" else "900")
        end = area_start + 2
    number = clause.parse_digit_groups(end)
    if len(number.groups) < 3 or not DigitGroups(number.groups[:3], 0).is_digit_by_digit:
        return None
    digits, end = prefix + number.digits, number.end
    last = clause.parse_below_100(end)
    if last and (multiplier := clause.parser.multipliers.get(clause[last.end])):
        digits, end = digits + str(last.value * multiplier), last.end + 1
    parts = _PHONE_NUMBER.fullmatch(digits)
    is_other_identifier = _has_label(clause, start) and not clause.has_nearby_word(
        start, _PHONE_CUES, 3
    )
    if not parts or number.is_counting or is_other_identifier:
        return None
    return Match("-".join(filter(None, parts.groups())), end)


def match_french_phone_number(clause: Clause, start: int) -> Match | None:
    number = clause.parse_digit_groups(start)
    if clause[start] != "zéro" or len(number.digits) != _FRENCH_PHONE_DIGITS:
        return None
    return Match(" ".join(re.findall(r"\d\d", number.digits)), number.end)


def match_ip_address(clause: Clause, start: int) -> Match | None:
    octets: list[str] = []
    end = start - 1
    while len(octets) < 4 and (not octets or clause[end] == "dot"):
        octet = clause.parse_digit_groups(end + 1)
        if not octet.groups or len(octet.digits) > 3 or int(octet.digits) > 255:
            return None
        octets.append(octet.digits)
        end = octet.end
    return Match(".".join(octets), end) if len(octets) == 4 else None


def match_digit_string(clause: Clause, start: int) -> Match | None:
    number = clause.parse_digit_groups(start)
    if len(number.groups) < 2:
        return None
    amount = append_decimals(clause, Amount(number.digits, 0, number.end))
    if _has_label(clause, start) and not clause.is_counted_noun(amount.end):  # "room two twenty"
        return Match(amount.text, amount.end)
    if not number.is_digit_by_digit or len(number.groups) < _MIN_UNLABELED_DIGITS:
        return None
    unit = clause.parse_unit(amount.end)
    if number.is_counting or (clause.is_counted_noun(amount.end) and not unit):
        return None  # "two three four times"
    if clause[start] in ("oh", "o") and len(number.groups) < 2 * _MIN_UNLABELED_DIGITS:
        return None  # an interjection
    return write_amount(clause, amount, unit)


def match_code(clause: Clause, start: int) -> Match | None:
    """Join letters and digits, as in "gate b twelve" or "h one n one"."""
    has_label = _has_label(clause, start)
    if not clause.is_letter(start) or clause.is_number_word(start - 1):
        return None
    quarter = clause.parse_below_100(start + 1)
    if quarter and (text := f"{clause[start].upper()}{quarter.value}") in _COMMON_CODES:
        return Match(text, quarter.end)
    parts: list[str] = []
    numbers: list[DigitGroups] = []
    end = start
    while end < start + _MAX_CODE_WORDS:
        if parts and clause[end] != "o" and (number := clause.parse_digit_groups(end)).groups:
            decimals, end = parse_decimals(clause, number.end)
            parts.append(number.digits + decimals)
            numbers.append(number)
        elif clause.is_letter(end) and (has_label or clause[end] not in _ONE_LETTER_WORDS):
            parts.append(clause[end].upper())
            end += 1
        else:
            break
    if not numbers or clause.is_counted_noun(end) or clause[end] in clause.parser.ordinal_words:
        return None
    first = numbers[0]
    if clause[start] == "o" and len(first.digits) > 1:  # a leading zero
        return None
    is_spelled = first.is_digit_by_digit and len(first.groups) >= _MIN_UNLABELED_DIGITS
    is_final = not clause[end] and len(first.groups) == 1
    if has_label or is_spelled or is_final or len(numbers) > 1:
        return Match("".join(parts), end)
    return None
