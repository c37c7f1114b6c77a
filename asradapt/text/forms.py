"""The casing lexicon: how the user writes words and phrases, such as PostgreSQL or New York."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from asradapt.text.acronym_homophones import list_contexts
from asradapt.text.hotwords import spell_out_acronyms, verbalize_hotword
from asradapt.text.languages.rules import get_language_rules
from asradapt.text.stemming import get_stop_words
from asradapt.text.truecaser_training import look_up_spelling, train_truecaser
from asradapt.text.word_list import Hotword

_GREEK_LETTER = re.compile("[Α-Ωα-ω]")


@dataclass(frozen=True)
class WrittenForms:
    """Keys are spoken words joined by spaces."""

    lang: str
    forms: dict[str, str] = field(default_factory=dict)
    # Bigrams from the documents, such as "grace period", in which a command is an ordinary word.
    ordinary_uses: frozenset[str] = frozenset()
    acronym_contexts: dict[str, str] = field(default_factory=dict)  # see acronym_homophones.py
    snippets: dict[str, str] = field(default_factory=dict)  # from the word list; not serialized

    @classmethod
    def empty(cls, lang: str) -> Self:
        return cls(lang)

    @classmethod
    def learn(cls, texts: Iterable[str], lang: str) -> Self:
        return cls(lang, *train_truecaser(texts, lang))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        lang = saved["lang"]
        forms = {}
        for spoken, written in dict(saved["forms"]).items():
            if _GREEK_LETTER.search(written):  # format 1 profiles map "blocker" to "β-blocker"
                spoken = " ".join(verbalize_hotword(written, lang))
            forms[spoken] = written
        contexts = dict(saved.get("acronym_contexts", {}))
        return cls(lang, forms, frozenset(saved["ordinary_uses"]), contexts)

    def to_json(self) -> dict[str, Any]:
        return {
            "lang": self.lang,
            "forms": dict(sorted(self.forms.items())),
            "ordinary_uses": sorted(self.ordinary_uses),
            "acronym_contexts": dict(sorted(self.acronym_contexts.items())),
        }

    def merge_hotwords(self, hotwords: Sequence[Hotword]) -> Self:
        """Return a copy in which the spellings of `hotwords` override those of the documents."""
        forms, snippets = dict(self.forms), dict(self.snippets)
        stop_words = get_stop_words(self.lang)
        for entry in hotwords:
            if entry.snippet:
                snippets[" ".join(entry.spoken)] = entry.snippet
                continue
            # Not `entry.spoken`, which in a format 1 profile can be a part of the entry.
            spoken = " ".join(verbalize_hotword(entry.written, self.lang) or entry.spoken)
            if spoken not in stop_words:  # the name "Will" is not the spelling of every "will"
                forms[spoken] = entry.written
        return replace(self, forms=forms, snippets=snippets)

    @cached_property
    def _profile_spellings(self) -> dict[str, str]:
        """`forms`, and their acronyms spoken letter by letter."""
        variants = {}
        for spoken, written in self.forms.items():
            if "&" in written and " " not in written:  # "at&t", "at and t"
                conjunction = f" {get_language_rules(self.lang).symbols.get('&', '&')} "
                variants[written.lower()] = written
                variants[written.lower().replace("&", conjunction)] = written
            if written[1:].islower() or (variant := spell_out_acronyms(spoken, written)) == spoken:
                continue
            if not (variant.startswith("a ") and written.isalpha()):  # "a c t scan" is not "ACT"
                variants[variant] = written
        return variants | self.forms

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return get_language_rules(self.lang).default_spellings | self._profile_spellings

    @cached_property
    def _max_phrase_lengths(self) -> dict[str, int]:
        """For each first word of a phrase, the word count of the longest such phrase."""
        phrases = sorted((spoken.split() for spoken in self._spellings if " " in spoken), key=len)
        return {phrase[0]: len(phrase) for phrase in phrases}

    def get_spelling(self, word: str) -> str:
        """Return how `word` is written in the middle of a sentence."""
        return look_up_spelling(self._spellings, word)

    def get_profile_spelling(self, word: str) -> str | None:
        """Return the spelling of `word` from the documents or the word list, if they have one."""
        spelling = look_up_spelling(self.forms, word)
        return spelling if spelling != word or word in self.forms else None

    def match_phrase(
        self, words: Sequence[str], start: int, use_defaults: bool = True
    ) -> tuple[str, int] | None:
        """Return the spelling and end of the longest known multi-word phrase at `start`."""
        if words[start] not in self._max_phrase_lengths:
            return None
        max_length = min(self._max_phrase_lengths[words[start]], len(words) - start)
        spellings = self._spellings if use_defaults else self._profile_spellings
        for end in range(start + max_length, start + 1, -1):
            spoken = " ".join(words[start:end])
            if spoken in spellings or spoken.removesuffix("'s") in spellings:
                return self.get_spelling(spoken), end
        return None

    def find_homophone_acronym(self, previous: str, word: str, following: str) -> str | None:
        """Return the spoken form of an acronym that sounds like `word` and fits its neighbors."""
        for context in list_contexts(previous, word, following):
            if (acronym := self.acronym_contexts.get(context, word)) != word:
                return acronym
        return None
