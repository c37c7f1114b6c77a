"""The schema of per-language rules. The values are in english.py and french.py."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from asradapt.errors import AsradaptError

_DOTLESS_I_LANGUAGES = ("tr", "az")


class Unit(NamedTuple):
    """The spoken name of a unit or a currency."""

    singular: str
    plural: str


def parse_units(table: str) -> dict[str, Unit]:
    """Parse "symbol=singular/plural, ...". The default plural is the singular plus "s"."""
    names = {symbol: name.partition("/") for symbol, name in parse_pairs(table).items()}
    return {
        symbol: Unit(singular, plural or singular + "s")
        for symbol, (singular, _, plural) in names.items()
    }


def parse_pairs(table: str) -> dict[str, str]:
    """Parse "key=value, key=value"."""
    return dict(entry.strip().split("=") for entry in re.split(r",\s", table))


def parse_word_set(table: str) -> frozenset[str]:
    return frozenset(table.split())


@dataclass(frozen=True, eq=False)
class LanguageRules:
    """With the defaults, text is only tokenized: no number or symbol is verbalized."""

    code: str
    # Sentences. Abbreviations are lower case, without their last full stop.
    titles: frozenset[str] = frozenset()  # a full stop after these never ends a sentence
    abbreviations: frozenset[str] = frozenset()  # after these, only before a sentence starter
    sentence_starters: frozenset[str] = frozenset()  # words that often begin a sentence
    non_final_words: frozenset[str] = frozenset()  # words that never end one
    # Spoken form.
    expansions: dict[str, str] = field(default_factory=dict)  # keys in lower case match any case
    expansions_before_number: dict[str, str] = field(default_factory=dict)  # "No. 5", "Fig. 2"
    symbols: dict[str, str] = field(default_factory=dict)
    units: dict[str, Unit] = field(default_factory=dict)
    currencies: dict[str, Unit] = field(default_factory=dict)
    scales: dict[str, str] = field(default_factory=dict)  # "million", and "m" after money
    months: tuple[str, ...] = ()
    numbered_labels: frozenset[str] = frozenset()  # "chapter IV" is a cardinal, unlike "Henry IV"
    keeps_accents: bool = True
    keeps_hyphens: bool = False
    # Written form.
    default_spellings: dict[str, str] = field(default_factory=dict)
    name_titles: dict[str, str] = field(default_factory=dict)  # "doctor" is "Dr." only there
    commands: dict[str, str] = field(default_factory=dict)  # phrase to punctuation or action name
    noun_commands: frozenset[str] = frozenset()  # commands that are also common nouns
    determiners: frozenset[str] = frozenset()
    question_starts: frozenset[str] = frozenset()  # first words, joined by "_"
    # Scoring.
    scoring_equivalents: dict[str, str] = field(default_factory=dict)
    fillers: frozenset[str] = frozenset()

    @property
    def has_number_rules(self) -> bool:
        return bool(self.months)

    def to_lowercase(self, text: str) -> str:
        dotless = "ı" if self.code in _DOTLESS_I_LANGUAGES else "i"
        return text.replace("I\u0307", "i").replace("İ", "i").replace("I", dotless).lower()

    def to_uppercase(self, text: str) -> str:
        return (text.replace("i", "İ") if self.code in _DOTLESS_I_LANGUAGES else text).upper()


def parse_language_code(lang: str) -> str:
    """Return the primary subtag: "en" for "en-US" or "EN_gb"."""
    code = re.fullmatch(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*", lang.strip().lower())
    if code is None:
        raise AsradaptError(f"{lang!r} is not a language code; give one such as en, fr or ar")
    return code[1]


@cache
def get_language_rules(lang: str) -> LanguageRules:
    """Return the rules for a code such as "en", "en-us" or "fr_FR"."""
    from asradapt.text.languages.english import ENGLISH
    from asradapt.text.languages.french import FRENCH

    code = parse_language_code(lang)
    return {"en": ENGLISH, "fr": FRENCH}.get(code) or LanguageRules(code)
