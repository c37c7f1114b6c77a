"""Word classes whose confusion changes meaning: numerals, units, negations and minimal pairs.

All words are in spoken form. The tests here use spelling and frequency, not pronunciation.
"""

import math
import re
from contextlib import suppress
from functools import cache

from num2words import num2words
from rapidfuzz.distance import Levenshtein

from asradapt.text.languages.rules import get_language_rules, parse_language_code, parse_word_set

MIN_TERM_LENGTH = 5  # recognizers confuse shorter words all the time, and context resolves them
MAX_SPELLING_DISTANCE = 0.4  # edit distance, as a fraction of the longer word's length
COMMON_WORD_ZIPF = 4.5  # two words that are both this frequent are not terms
_MIN_STEM_LENGTH = 4

_NEGATIONS = {
    "en": re.compile(r"no|not|non|none|never|neither|nor|nothing|nobody|without|cannot|\w+n't"),
    "fr": re.compile(r"ne|n'.*|pas|non|ni|jamais|rien|sans|aucune?|nul(le)?"),
}
_NUMBER_MODIFIERS = {
    "en": {"point", "decimal", "minus", "negative", "oh", "half", "quarter", "double", "triple"},
    "fr": {"virgule", "moins", "demi", "demie", "quart"},
}
# Beside the units that have a symbol in the language's rules. Plurals are matched by their stem.
_UNITS = {
    "en": re.compile(
        "unit|day|week|month|year|time|tablet|capsule|drop|puff|dose|mile|yard|inch(e)?|knot|"
        "gallon|pint|quart|cup|ton|acre|grain|volt|watt|amp|joule|mole|molar|bit|byte"
    ),
    "fr": re.compile("unité|jour|semaine|moi|an|année|foi|comprimé|goutte|dose|tonne|volt|watt"),
}
_METRIC_UNIT = re.compile(
    "(pico|nano|micro|milli|centi|d[eé]ci|kilo|m[eé]ga|giga|t[eé]ra)"
    "(gram(me)?|lit(er|re)|m[eè]t(er|re)|seconde?|mole?|molar|[eé]quivalent|unit|volt|watt|"
    "amp([eè]re)?|ohm|joule|calorie|hertz|bit|byte|octet|bar|pascal|curie|gray|sievert)?"
)

# These Latin and Greek prefixes are shared by the terminology of most European languages.
_NEGATING_PREFIXES = parse_word_set("a an ab anti de dé dis il im in ir mis non un")
_CONTRASTING_PREFIXES = [
    group.split()
    for group in (
        "hypo hyper",
        "micro macro milli",
        "inter intra extra",
        "supra super infra",
        "endo ecto exo epi",
        "tachy brady",
        "homo hetero",
        "over under",
        "ante anti",
        "pre post peri",
        "ab ad",
        "af ef",
        "in im en ex de",
        "uni bi tri",
    )
]
_CONTRASTING_SUFFIXES = (["or", "er", "ee"], ["ful", "less"], ["ectomy", "otomy", "ostomy"])
_INFLECTIONS = {
    "en": ("", "s", "es", "'s", "s'", "e", "d", "ed", "ing", "y", "ies", "ied", "ly"),
    "fr": ("", "s", "x", "e", "es", "é", "ée", "és", "ées", "er", "ez", "ent", "ait", "aient"),
}


@cache
def _get_numerals(lang: str) -> frozenset[str]:
    numerals: set[str] = set()
    for value in (*range(101), *(n * 10**power for n in (1, 2) for power in (2, 3, 6, 9, 12))):
        for form in ("cardinal", "ordinal"):
            with suppress(NotImplementedError, OverflowError):
                parts = re.split(r"[\s-]", num2words(value, lang=lang, to=form).lower())
                numerals |= {parts[0], parts[-1]}  # the parts between include conjunctions
    return frozenset(numerals)


def is_numeral(word: str, lang: str) -> bool:
    """Whether `word` is a cardinal or ordinal number word, or has digits."""
    numerals, parts = _get_numerals(parse_language_code(lang)), word.split("-")
    return (parts[0] in numerals and parts[-1] in numerals) or any(map(str.isdigit, word))


def is_number_modifier(word: str, lang: str) -> bool:
    """Whether `word` changes the value of an adjacent numeral, as "point" and "minus" do."""
    return word in _NUMBER_MODIFIERS.get(parse_language_code(lang), ())


@cache
def _get_unit_names(lang: str) -> dict[str, str]:
    rules = get_language_rules(lang)
    return {
        name: unit.singular
        for unit in (*rules.units.values(), *rules.currencies.values())
        for name in (unit.singular, unit.plural)
    }


def get_unit_name(word: str, lang: str) -> str | None:
    """Return one name for the singular and plural of a unit; None if `word` is not a unit."""
    lang, stem = parse_language_code(lang), word.removesuffix("s")
    if name := _get_unit_names(lang).get(word):
        return name
    is_listed = lang in _UNITS and _UNITS[lang].fullmatch(stem)
    return stem.removesuffix("e") if is_listed or _METRIC_UNIT.fullmatch(stem) else None


def is_negation(word: str, lang: str) -> bool:
    pattern = _NEGATIONS.get(parse_language_code(lang))
    return bool(pattern and pattern.fullmatch(word))


@cache
def _load_frequencies(lang: str) -> dict[str, float]:
    import wordfreq

    return wordfreq.get_frequency_dict(lang) if lang in wordfreq.available_languages() else {}


def get_zipf_frequency(word: str, lang: str) -> float:
    """Return log10 of the occurrences per 10^9 words of general text; 0 for an unlisted word."""
    frequency = _load_frequencies(parse_language_code(lang)).get(word.casefold())
    return math.log10(frequency) + 9 if frequency else 0.0


def is_valid_word(word: str, lang: str) -> bool:
    """Whether general text has `word`, as opposed to its being a misspelling."""
    return get_zipf_frequency(word, lang) > 0


def has_contrasting_prefix(first: str, second: str) -> bool:
    """Whether the words differ as hypo- and hyper- do. A long stem may be misspelled."""
    for group in _CONTRASTING_PREFIXES:
        prefixes = [next(filter(word.startswith, group), "") for word in (first, second)]
        is_one_prefix = prefixes[0] == prefixes[1] or set(prefixes) == {"in", "im"}
        if all(prefixes) and not is_one_prefix:
            stems = first[len(prefixes[0]) :], second[len(prefixes[1]) :]
            length = min(map(len, stems))
            tolerance = length // 3 if min(map(len, prefixes)) >= 4 else 0
            if length >= _MIN_STEM_LENGTH and Levenshtein.distance(*stems) <= tolerance:
                return True
    return False


def _differs_by_suffix(first: str, second: str, suffixes: tuple[str, ...] | list[str]) -> bool:
    """Whether the words are one stem followed by two of `suffixes`."""
    stems = [
        {word.removesuffix(suffix) for suffix in suffixes if word.endswith(suffix)}
        for word in (first, second)
    ]
    return any(len(stem) >= 3 for stem in stems[0] & stems[1])


def has_contrasting_affix(first: str, second: str) -> bool:
    """Whether an affix gives the words opposite or contrasting meanings."""
    shorter, longer = sorted((first, second), key=len)
    prefix = longer.removesuffix(shorter)
    return first != second and (
        (prefix in _NEGATING_PREFIXES and len(shorter) >= _MIN_STEM_LENGTH)
        or has_contrasting_prefix(first, second)
        or any(_differs_by_suffix(first, second, group) for group in _CONTRASTING_SUFFIXES)
    )


def is_minimal_pair(first: str, second: str, lang: str) -> bool:
    """Whether two valid words are distinct terms that differ in an affix or in a few letters.

    Inflections of one word are not a pair. Homophones are: exclude them by their pronunciation.
    """
    if has_contrasting_affix(first, second):
        return True
    inflections = _INFLECTIONS.get(parse_language_code(lang), ("", "s"))
    is_recipient_noun = first.endswith(("ee", "ees")) != second.endswith(("ee", "ees"))  # licensee
    is_inflection = _differs_by_suffix(first, second, inflections) and not is_recipient_noun
    return (
        min(len(first), len(second)) >= MIN_TERM_LENGTH
        and 0 < Levenshtein.normalized_distance(first, second) <= MAX_SPELLING_DISTANCE
        and not is_inflection
        and min(get_zipf_frequency(word, lang) for word in (first, second)) < COMMON_WORD_ZIPF
    )
