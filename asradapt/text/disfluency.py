"""Disfluency removal: fillers and repetitions, but no word that carries meaning."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from asradapt.text.languages.rules import get_language_rules, parse_word_set
from asradapt.text.number_parser import get_number_parser
from asradapt.text.word import Word
from asradapt.text.written import capitalize_first_word
from asradapt.text.written_tokens import SENTENCE_END_PUNCTUATION, group_by_written_form

_MAX_REPEATED_WORDS = 4
_MAX_REPETITION_PAUSE_S = 1.0
_TRAILING_PUNCTUATION = re.compile(r"[.,;:!?…—-]*$")


class _Lexicon(NamedTuple):
    fillers: frozenset[str]
    never_doubled: frozenset[str]  # a grammatical sentence does not have these twice in a row
    # These can be: "I told you you were right", "log in in time". Not at the start of a clause.
    rarely_doubled: frozenset[str]
    auxiliaries: frozenset[str]
    conjunctions: frozenset[str]


_LEXICONS = {
    "en": _Lexicon(
        parse_word_set("uh um uhm umm uhh erm er ah"),
        parse_word_set("""i we they he she the a an and but or my our your their its of i'm i've
            i'll i'd we're we've we'll we'd they're they've it's that's there's you're if because
            which when"""),
        parse_word_set("it you this in on to for with at from as what how there"),
        parse_word_set("is are was were have has will would can could do did don't that"),
        parse_word_set("and but so because or if when well"),
    ),
    "fr": _Lexicon(
        parse_word_set("euh heu"),
        parse_word_set("je tu il ils on de du des et mais ce cette ces mon ma mes c'est j'ai dans"),
        parse_word_set("le la les elle à pour que"),
        parse_word_set("est sont a ont ai suis"),
        parse_word_set("et mais donc alors"),
    ),
}
_AFTER_INTERJECTION = ("huh", "oh", "hum", "hmm")  # "uh huh" means yes
_PARENTHETICAL = ("you", "know")


class _Item(NamedTuple):
    """The spoken words of one written token."""

    words: list[Word]

    @property
    def spoken(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def written(self) -> str:
        return self.words[0].written or ""

    @property
    def suffix(self) -> str:
        match = _TRAILING_PUNCTUATION.search(self.written)
        return match[0] if match else ""

    @property
    def ends_sentence(self) -> bool:
        return not SENTENCE_END_PUNCTUATION.isdisjoint(self.suffix) and self.suffix != "..."

    @property
    def is_removable(self) -> bool:
        """Acronyms, quotation marks and the record of a profile's edit must stay."""
        text = self.written.removesuffix(self.suffix)
        is_plain = not text or (text.replace("'", "").isalpha() and text[1:] == text[1:].lower())
        return is_plain and not self.words[0].unbiased

    def replace_written(self, written: str) -> _Item:
        return _Item([self.words[0]._replace(written=written), *self.words[1:]])

    def replace_suffix(self, suffix: str) -> _Item:
        written = self.written.removesuffix(self.suffix)
        return self.replace_written(written + suffix) if written else self


class _DisfluencyFilter:
    def __init__(self, lang: str) -> None:
        self._lang, self._rules = lang, get_language_rules(lang)
        self._lexicon = lexicon = _LEXICONS[self._rules.code]
        self._number_words = get_number_parser(self._rules.code).cardinal_words
        self._phrase_starts = lexicon.never_doubled | lexicon.rarely_doubled | {"that"}
        self._phrase_ends = self._phrase_starts | lexicon.auxiliaries

    def _count_filler_items(self, items: Sequence[_Item], index: int) -> int:
        item = items[index]
        previous = items[index - 1] if index else _Item([Word("", written=".")])
        following = items[index + 1] if index + 1 < len(items) else _Item([Word("")])
        if (item.spoken, following.spoken) == _PARENTHETICAL:  # only between the engine's commas
            is_answer = previous.spoken == "know"
            return 2 * (previous.suffix == following.suffix == "," and not is_answer)
        if item.spoken not in self._lexicon.fillers or not item.is_removable:
            return 0
        if following.spoken in _AFTER_INTERJECTION and not item.suffix:
            return 0
        if item.spoken in ("er", "ah"):  # "the ER", "ten Ah", "ah I see"
            if item.written:
                return int(item.written.islower() and bool(item.suffix or previous.suffix))
            return 0
        return 1

    def remove_fillers(self, items: Sequence[_Item]) -> list[_Item]:
        kept: list[_Item] = []
        index, needs_capital = 0, False
        while index < len(items):
            item = items[index]
            count = self._count_filler_items(items, index)
            index += count or 1
            if not count:
                if needs_capital and item.written:
                    item = item.replace_written(capitalize_first_word(item.written, self._lang))
                kept.append(item)
                needs_capital = False
            elif not kept or kept[-1].ends_sentence:
                needs_capital = True
            elif items[index - 1].ends_sentence:
                kept[-1] = kept[-1].replace_suffix(items[index - 1].suffix)
            elif kept[-1].suffix == "," and kept[-1].spoken in self._phrase_ends:
                kept[-1] = kept[-1].replace_suffix("")  # "we, uh, think"
        return kept

    def _is_repetition(self, kept: Sequence[_Item], length: int, following: _Item | None) -> bool:
        """Whether the last `length` items of `kept` restart the `length` items before them."""
        first, second = kept[-2 * length : -length], kept[-length:]
        phrase = [item.spoken for item in first]
        if phrase != [item.spoken for item in second] or not following or second[-1].ends_sentence:
            return False
        if any(item.ends_sentence or not item.is_removable for item in first):
            return False
        if second[0].words[0].start_s - first[-1].words[-1].end_s > _MAX_REPETITION_PAUSE_S:
            return False
        previous = kept[-2 * length - 1] if len(kept) > 2 * length else None
        if length > 1:  # an unfinished phrase, unlike "I know, I know" or "on and on and on"
            is_idiom = not self._lexicon.conjunctions.isdisjoint(phrase[1:]) or (
                previous and previous.spoken == phrase[-1]
            )
            is_unfinished = phrase[0] in self._phrase_starts and phrase[-1] in self._phrase_ends
            has_number = not self._number_words.isdisjoint(phrase)
            return is_unfinished and not (is_idiom or has_number or second[-1].suffix)
        neighbors = [item.spoken for item in (previous, following) if item]
        if len(phrase[0]) == 1 and any(len(word) == 1 and word != phrase[0] for word in neighbors):
            return False  # spelled letters
        if phrase[0] == "a" and (not first[0].written.islower() or not second[0].written.islower()):
            return False  # "a a batteries", "vitamin A, a"
        starts_clause = (
            not previous or bool(previous.suffix) or previous.spoken in self._lexicon.conjunctions
        )
        return phrase[0] in self._lexicon.never_doubled or (
            starts_clause and phrase[0] in self._lexicon.rarely_doubled and not second[0].suffix
        )

    def remove_repetitions(self, items: Sequence[_Item]) -> list[_Item]:
        kept: list[_Item] = []
        for index, item in enumerate(items):
            kept.append(item)
            following = items[index + 1] if index + 1 < len(items) else None
            for length in range(1, min(_MAX_REPEATED_WORDS, len(kept) // 2) + 1):
                first, second = kept[-2 * length], kept[-length]
                if first.spoken == second.spoken and self._is_repetition(kept, length, following):
                    if first.written[:1].isupper() and second.written:
                        capitalized = capitalize_first_word(second.written, self._lang)
                        kept[-length] = second.replace_written(capitalized)
                    del kept[-2 * length : -length]
                    break
        return kept


def remove_disfluencies(words: Sequence[Word], lang: str) -> list[Word]:
    """Return spoken `words` without fillers and repetitions. Apply it before formatting.

    Capitals and punctuation in `Word.written` move to the words that remain. The result can be
    empty. Languages other than English and French are returned unchanged.
    """
    if get_language_rules(lang).code not in _LEXICONS:
        return list(words)
    disfluency_filter = _DisfluencyFilter(lang)
    items = disfluency_filter.remove_fillers(list(map(_Item, group_by_written_form(words))))
    return [word for item in disfluency_filter.remove_repetitions(items) for word in item.words]
