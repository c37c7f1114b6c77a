"""Applies the ITN rules to a clause.

A rule must account for a whole run of number words. If none does, the run is ambiguous and stays
as spoken, because writing a part of it in digits could change its value.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from asradapt.text.inverse_normalization import dates, identifiers, quantities
from asradapt.text.inverse_normalization.addresses import find_addresses
from asradapt.text.inverse_normalization.clause import Clause, Match, Rule
from asradapt.text.languages.rules import LanguageRules
from asradapt.text.number_parser import get_number_parser

_RULES: dict[str, list[Rule]] = {  # in order of precedence
    "en": [
        dates.match_date,
        identifiers.match_phone_number,
        identifiers.match_code,
        quantities.match_leading_decimal,
        quantities.match_negative,
        quantities.match_ordinal,
        identifiers.match_ip_address,
        quantities.match_blood_pressure,
        dates.match_time,
        quantities.match_approximation,
        dates.match_year,
        quantities.match_implied_hundreds,
        quantities.match_count_before_amount,
        identifiers.match_digit_string,
        quantities.match_range,
        quantities.match_quantity,
    ],
    "fr": [
        identifiers.match_code,
        quantities.match_negative,
        quantities.match_ordinal,
        identifiers.match_french_phone_number,
        dates.match_french_time,
        identifiers.match_digit_string,
        quantities.match_range,
        quantities.match_quantity,
    ],
}
_ENDS_IN_NUMBER = re.compile(r"(?!Q\d$).*\d(?: [$€h])?")
_OTHER_START_WORDS = frozenset(["point", "minus", "moins", "oh", "double", "triple"])


class Span(NamedTuple):
    start: int
    end: int
    text: str


def split_number_token(token: str, is_case_significant: bool, rules: LanguageRules) -> list[str]:
    """Return the words that `find_spans` expects for `token`: "Vingt-deux" is two."""
    parts = token.lower().split("-")
    if len(parts) == 1 and not is_case_significant:
        return parts
    if not get_number_parser(rules.code).vocabulary.issuperset(parts):
        return [token.lower()]
    return [token] if is_case_significant and token[0].isupper() else parts


def _apply_rules(clause: Clause, start: int) -> Match | None:
    for rule in _RULES[clause.rules.code]:
        match = rule(clause, start)
        if not match:
            continue
        ends_code = rule is identifiers.match_code and match.end == start + 2  # "Q1 2017"
        if match.text is None or ends_code or not clause.is_number_continued(match.end):
            return match
    return None


def _can_start_match(clause: Clause, index: int) -> bool:
    word, following = clause[index], clause[index + 1]
    return (
        word in clause.parser.vocabulary
        or word in _OTHER_START_WORDS
        or word in clause.rules.months
        or word[:1].isdigit()
        or (len(word) == 1 and (len(following) == 1 or clause.is_number_word(index + 1)))
    )


def find_spans(words: Sequence[str], rules: LanguageRules) -> list[Span]:
    """Return the spans of `words` to rewrite, in order and without overlap."""
    clause = Clause(words, rules)
    addresses = find_addresses(clause)
    spans: list[Span] = []
    start = 0
    while start < len(words):
        match = addresses.get(start)
        if not match and _can_start_match(clause, start):
            match = _apply_rules(clause, start)
            if not match and clause.is_number_word(start):
                match = Match(None, clause.find_number_end(start))
        text, end = match or Match(None, start + 1)
        previous = spans[-1].text if spans and spans[-1].end == start else ""
        # "$5 20 times" would read as one number.
        is_adjacent = _ENDS_IN_NUMBER.fullmatch(previous) and clause.is_number_word(start)
        if text is not None and not is_adjacent and text != " ".join(words[start:end]):
            spans.append(Span(start, end, text))
        start = end
    return spans
