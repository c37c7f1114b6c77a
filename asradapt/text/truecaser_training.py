"""Truecaser training: counts the spellings of each spoken word or phrase in the documents.

A capital counts only where it is informative: not at the start of a sentence or a quotation, in
a heading or in an all-caps passage.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, count, islice

from asradapt.text.acronym_homophones import collect_acronym_contexts
from asradapt.text.languages.rules import LanguageRules, get_language_rules
from asradapt.text.spoken import split_prose_sentences
from asradapt.text.stemming import get_stop_words
from asradapt.text.token_normalizer import (
    EDGE_PUNCTUATION,
    get_token_normalizer,
    normalize_characters,
)

_MAX_PHRASE_WORDS = 6
_MAX_ACRONYM_LETTERS = 5  # a longer word in capitals, seen once, is more likely emphasis
_MIN_VARIANT_FRACTION = 0.6
_SMALL_CORPUS_TOKENS = 50_000  # below this, one occurrence of a phrase is enough
_UNINFORMATIVE = ""
_NAME_LINKS = {"of", "&", "de", "du"}  # Bank of America
_ELISION = re.compile(r"(?:[cdjlmnst]|qu|jusqu|lorsqu|puisqu)'(?=\w\w)", re.IGNORECASE)
_DOTTED_INITIALS = re.compile(r"(?:\w\.)+\w")
_TERM = re.compile(r"(?!.*(?:--|[—…,;:()\[\]\"“”]|\.\.))(?:[^\W\d]|\d+-?[A-Z](?![A-Za-z]))")

type SpellingCounts = dict[str, Counter[str]]


def look_up_spelling(forms: dict[str, str], spoken: str) -> str:
    """Return the spelling of `spoken`, or that of its stem without "'s" or an elided article."""
    if spoken in forms or "'" not in spoken:
        return forms.get(spoken, spoken)
    if elision := _ELISION.match(spoken):
        return elision[0] + forms.get(spoken[elision.end() :], spoken[elision.end() :])
    stem, _, ending = spoken.rpartition("'")
    return f"{forms.get(stem, stem)}'{ending}" if ending in ("s", "") else spoken


def _is_distinctive(token: str) -> bool:
    """Whether a token has more than the one capital that its position would give it."""
    return not token[1:].islower() and len(token) > 1 and not token.endswith(":")


def _iter_informative_tokens(text: str, lang: str) -> Iterator[list[str]]:
    """Yield the tokens of each sentence, with _UNINFORMATIVE for positional capitals."""
    for sentence in split_prose_sentences(text, lang):
        tokens = sentence.split()
        if sentence.isupper():
            continue
        is_heading = sentence[-1].isalnum() and not any(
            len(token) > 4 and token.islower() for token in tokens
        )
        first = next(
            (index for index, token in enumerate(tokens) if token.lower() != token.upper()), 0
        )
        for index in range(len(tokens)) if is_heading else [first]:
            token = tokens[index].lstrip(EDGE_PUNCTUATION)
            if not token[:1].islower() and not _is_distinctive(token):
                tokens[index] = _UNINFORMATIVE
        if not _DOTTED_INITIALS.match(tokens[-1]):
            tokens[-1] = tokens[-1].rstrip(EDGE_PUNCTUATION)
        tokens.append(_UNINFORMATIVE)
        yield tokens


def _extract_spelling(token: str, words: tuple[str, ...], rules: LanguageRules) -> str:
    """Return `token` without edge punctuation, or _UNINFORMATIVE if it is not a term."""
    token = normalize_characters(token)
    core = token.strip(EDGE_PUNCTUATION)
    if not words or not _TERM.match(core) or not (core[-1].isalnum() or core[-1] in "+#"):
        return _UNINFORMATIVE
    if token[0] in "\"'“«" and core[0].isupper() and not _is_distinctive(core):
        return _UNINFORMATIVE
    has_period = f"{core}." in token
    if any(key in rules.expansions for key in (core, core.lower(), f"{core}." * has_period)):
        return core if core in ("US", "IT", "OK") else _UNINFORMATIVE  # "for example" is not "e.g."
    is_abbreviation = core.lower() in rules.titles or core.lower() in rules.abbreviations
    if has_period and (is_abbreviation or _DOTTED_INITIALS.fullmatch(core)):
        return f"{core}."
    return core


def _strip_affixes(spoken: str, written: str) -> tuple[str, str]:
    if "'" in spoken and "'" in written:
        if elision := _ELISION.match(spoken):
            return spoken[elision.end() :], written[elision.end() :]
        if spoken.endswith("'s") and len(spoken) > 3:
            return spoken[:-2], written[:-2]
    return spoken, written


def _find_name_spans(tokens: list[str], spellings: dict[str, str]) -> Iterator[tuple[int, int]]:
    """Yield the spans of two or more consecutive capitalized tokens."""
    capitalized = {token for token, written in spellings.items() if written[:1].isupper()}
    capitalized -= {"I", "I'm", "I'll", "I've", "I'd"}
    end = 0
    for start in compress(count(), map(capitalized.__contains__, tokens)):
        if start < end:
            continue
        end = start + 1
        while tokens[end - 1][-1].isalnum():
            following = end + (tokens[end] in _NAME_LINKS)
            if tokens[following] not in capitalized or not tokens[following][0].isalnum():
                break
            end = following + 1
        if 1 < end - start <= _MAX_PHRASE_WORDS:
            yield start, end


def _count_phrase_spellings(
    spelling_counts: SpellingCounts,
    tokens: list[str],
    spoken_tokens: list[str],
    spellings: dict[str, str],
) -> None:
    """Count the multi-token spellings of each phrase: "long term", "New York"."""
    phrases = {spoken for spoken in spelling_counts if " " in spoken}
    phrases.update(
        " ".join(spoken_tokens[start:end]) for start, end in _find_name_spans(tokens, spellings)
    )
    lengths: dict[tuple[str, ...], set[int]] = defaultdict(set)
    for words in map(str.split, phrases):
        lengths[tuple(words[:2])].add(len(words))
    pairs = zip(spoken_tokens, islice(spoken_tokens, 1, None), strict=False)
    for start in compress(count(), map(lengths.__contains__, pairs)):
        for length in lengths[spoken_tokens[start], spoken_tokens[start + 1]]:
            spoken = " ".join(spoken_tokens[start : start + length])
            span = tokens[start : start + length]
            if spoken in phrases and all(
                token[-1:].isalnum() or token == "&" for token in span[:-1]
            ):
                written = " ".join(spellings[token] or token for token in span)
                spoken, written = _strip_affixes(spoken, written)
                spelling_counts[spoken][written] += 1


def _select_spelling(spoken: str, counts: Counter[str], min_phrase_count: int) -> str | None:
    written, frequency = min(counts.items(), key=lambda item: (-item[1], item[0].swapcase()))
    total = counts.total()
    if total - counts[spoken] < _MIN_VARIANT_FRACTION * total:
        return None
    if re.search("[ /]", written) and frequency < min_phrase_count:
        return None
    if (
        written.isupper()
        and frequency == 1
        and sum(map(str.isalpha, written)) > _MAX_ACRONYM_LETTERS
    ):
        return None
    return written


def _collect_literal_bigrams(
    spoken_tokens: list[str], rules: LanguageRules, function_words: frozenset[str]
) -> frozenset[str]:
    nouns = {command for command in rules.noun_commands if " " not in command}
    indexes = compress(count(), map(nouns.__contains__, spoken_tokens))
    return frozenset(
        f"{spoken_tokens[index - 1]} {spoken_tokens[index]}"
        for index in indexes
        if spoken_tokens[index - 1] and spoken_tokens[index - 1] not in function_words
    )


def train_truecaser(
    texts: Iterable[str], lang: str
) -> tuple[dict[str, str], frozenset[str], dict[str, str]]:
    """Return the fields of `WrittenForms`: `forms`, `ordinary_uses` and `acronym_contexts`."""
    rules, normalizer = get_language_rules(lang), get_token_normalizer(lang)
    function_words = (
        frozenset(get_stop_words(lang)) | rules.sentence_starters | rules.non_final_words
    )
    interned: dict[str, str] = {}  # one string for each distinct token keeps memory small
    tokens: list[str] = []
    for text in texts:
        for sentence in _iter_informative_tokens(text, lang):
            tokens += map(interned.setdefault, sentence, sentence, strict=True)
    spoken_of = {token: " ".join(normalizer[token]) for token in interned}
    spellings = {token: _extract_spelling(token, normalizer[token], rules) for token in interned}
    spoken_tokens = list(map(spoken_of.__getitem__, tokens))

    spelling_counts: SpellingCounts = defaultdict(Counter)
    for token, frequency in Counter(tokens).items():
        if spellings[token]:
            spoken, written = _strip_affixes(spoken_of[token], spellings[token])
            spelling_counts[spoken][written] += frequency
    _count_phrase_spellings(spelling_counts, tokens, spoken_tokens, spellings)

    forms: dict[str, str] = {}
    min_phrase_count = 1 if len(tokens) < _SMALL_CORPUS_TOKENS else 2
    for spoken in sorted(
        spelling_counts, key=lambda spoken: spoken.count(" ")
    ):  # words before phrases
        counts = spelling_counts[spoken]
        if len(counts) == 1 and spoken in counts:
            continue
        best_spelling = _select_spelling(spoken, counts, min_phrase_count)
        word_by_word = " ".join(
            rules.default_spellings.get(word) or look_up_spelling(forms, word)
            for word in spoken.split()
        )
        is_common = spoken in function_words or re.match(
            r"(?:a|i) (?!\w\b)", spoken
        )  # "A1", "a one"
        if best_spelling and best_spelling != word_by_word and not is_common:
            forms[spoken] = best_spelling
    literal_bigrams = _collect_literal_bigrams(spoken_tokens, rules, function_words)
    return forms, literal_bigrams, collect_acronym_contexts(spoken_tokens, forms, function_words)
