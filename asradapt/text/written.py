"""The formatting step: truecasing, the profile's spellings and inverse text normalization.

A word that has the engine's written form keeps it, unless the profile has a spelling for it or it
is a number in words.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain

from asradapt.text.forms import WrittenForms
from asradapt.text.inverse_normalization.normalizer import Span, find_spans, split_number_token
from asradapt.text.languages.rules import LanguageRules, get_language_rules
from asradapt.text.word import Word
from asradapt.text.written_tokens import Token, merge_words, split_clauses, tokenize_words

_FIRST_WORD = re.compile(r"[^\W\d_]+(?![\w.])|[^\W\d_]+\.+(?!\w)")
_CASE_SENSITIVE = re.compile(r"[α-ω]-|\S+@")  # "β-blocker", e-mail addresses
_UNFORMATTED_TITLES = ("doctor", "mister")  # Parakeet writes "doctor Okafor"
_DIGIT = re.compile(r"\d")


def capitalize_first_word(text: str, lang: str = "en") -> str:
    """Capitalize the start of a sentence, unless it is spelled like "iPhone" or "mRNA"."""
    first = _FIRST_WORD.match(text)
    if not first or not first[0].islower() or _CASE_SENSITIVE.match(text):
        return text
    return get_language_rules(lang).to_uppercase(text[0]) + text[1:]


def _flatten_parts(parts: Sequence[Sequence[str]]) -> tuple[list[str], dict[int, int]]:
    """Return the concatenated parts, and a map from each token's offset in them to its index."""
    offsets = accumulate(map(len, parts), initial=0)
    return list(chain.from_iterable(parts)), {offset: index for index, offset in enumerate(offsets)}


def find_number_spans(tokens: Sequence[Token], lang: str) -> list[Span]:
    """Apply inverse text normalization to one clause. The spans index `tokens`."""
    rules = get_language_rules(lang)
    if not rules.has_number_rules:
        return []
    parts = [
        # The engine's capital in mid-sentence marks a name, as in "Fifty Shades".
        split_number_token(
            token.word.text, token.is_engine_form and not token.starts_sentence, rules
        )
        for token in tokens
    ]
    words, indexes = _flatten_parts(parts)
    return [
        Span(indexes[span.start], indexes[span.end], span.text)
        for span in find_spans(words, rules)
        if span.start in indexes and span.end in indexes
    ]


def _find_phrase_spans(
    tokens: Sequence[Token], numbers: Sequence[Span], forms: WrittenForms
) -> Iterable[Span]:
    """Find the profile's spellings of several spoken words, except those that cut a number."""
    spoken, indexes = _flatten_parts([token.spoken for token in tokens])
    inside_number = {index for span in numbers for index in range(span.start + 1, span.end)}
    number_ends = {span.start: span.end for span in numbers}
    for offset, start in indexes.items():
        if start == len(tokens) or start in inside_number:
            continue
        match = forms.match_phrase(spoken, offset, use_defaults=not tokens[start].is_engine_form)
        if match is None or (end := indexes.get(match[1])) is None or end in inside_number:
            continue
        is_number = number_ends.get(start, 0) >= end or any(
            _DIGIT.match(token.word.text) for token in tokens[start:end]
        )
        if not (is_number and match[0].islower() and not _DIGIT.search(match[0])):  # "twenty-five"
            yield Span(start, end, match[0])


def _select_spelling(
    tokens: Sequence[Token], index: int, forms: WrittenForms, rules: LanguageRules
) -> str:
    token = tokens[index]
    word = token.word.text
    previous = tokens[index - 1].spoken[-1] if index else ""
    if token.is_engine_form:
        if len(token.spoken) > 1 or _DIGIT.search(word):
            return word
        if word in _UNFORMATTED_TITLES and previous not in rules.determiners:
            name = tokens[index + 1].word.text if index + 1 < len(tokens) else ""
            if name.istitle() and name.lower() not in rules.default_spellings:
                return rules.name_titles.get(word, word)
        return forms.get_profile_spelling(token.spoken[0]) or word
    following = tokens[index + 1].spoken[0] if index + 1 < len(tokens) else ""
    if word in rules.name_titles and previous not in rules.determiners:  # not "the doctor"
        is_name = (
            forms.get_spelling(following).istitle() and following not in rules.default_spellings
        )
        if is_name or (following and word in ("dr", "mister")):
            return rules.name_titles[word]
    if previous in ("mr", "mrs", "ms", "mister", "missus") and word not in rules.non_final_words:
        return capitalize_first_word(forms.get_spelling(word))
    return forms.get_spelling(word)


def _write_clause(tokens: Sequence[Token], forms: WrittenForms, lang: str) -> Iterable[Word]:
    rules = get_language_rules(lang)
    numbers = find_number_spans(tokens, lang)
    spans = {span.start: span for span in numbers}
    for phrase in _find_phrase_spans(tokens, numbers, forms):
        spans[phrase.start] = phrase
    start = 0
    while start < len(tokens):
        first, span = tokens[start], spans.get(start)
        end = span.end if span else start + 1
        text = span.text if span else _select_spelling(tokens, start, forms, rules)
        if first.starts_sentence and first.word.text[:1].isupper():
            text = capitalize_first_word(text, lang)
        suffix = tokens[end - 1].suffix
        if suffix and text.endswith(".") and not suffix.startswith(".."):  # "Inc." ends a sentence
            suffix = suffix.removeprefix(".")
        text = first.prefix + text + suffix
        if end > start + 1:
            words = [
                token.word._replace(text=" ".join(token.spoken)) for token in tokens[start:end]
            ]
            yield merge_words(words, text)
        else:
            yield first.word if text == first.word.text else first.word._replace(text=text)
        start = end


def _join_elisions(words: list[Word]) -> list[Word]:
    """Some French models output "l'" and "état" as two words."""
    joined: list[Word] = []
    for word in words:
        if joined and joined[-1].text.endswith("'"):
            article = joined.pop()
            word = merge_words([article, word], article.text + word.text)
        joined.append(word)
    return joined


def _resolve_homophones(tokens: Sequence[Token], forms: WrittenForms) -> list[Token]:
    """Replace "gap" with "gaap" where the documents have the acronym between the same words."""
    spoken, indexes = _flatten_parts([token.spoken for token in tokens])
    padded, resolved = ["", *spoken, ""], list(tokens)
    for offset, index in indexes.items():
        if index == len(tokens):
            continue
        token = tokens[index]
        last = offset + len(token.spoken) - 1  # of "non-gap"
        if acronym := forms.find_homophone_acronym(*padded[last : last + 3]):
            word = token.word
            head = word.text[: -len(spoken[last])]
            unbiased = " ".join(token.spoken) if word.unbiased is None else word.unbiased
            word = word._replace(text=head + forms.get_spelling(acronym), unbiased=unbiased)
            resolved[index] = token._replace(word=word, spoken=(*token.spoken[:-1], acronym))
    return resolved


def write_tokens(tokens: Sequence[Token], forms: WrittenForms, lang: str) -> list[Word]:
    """Format `tokens`. The first is capitalized only if the engine capitalized it."""
    written: list[Word] = []
    for clause in split_clauses(tokens):
        if forms.acronym_contexts:
            clause = _resolve_homophones(clause, forms)
        first, *rest = _write_clause(clause, forms, lang)
        # A word that the profile supplied has no engine form, but can follow the engine's period.
        if written and clause[0].starts_sentence and not clause[0].is_engine_form:
            first = first._replace(text=capitalize_first_word(first.text, lang))
        written += [first, *rest]
    return _join_elisions(written) if get_language_rules(lang).code == "fr" else written


def write_words(words: Sequence[Word], forms: WrittenForms, lang: str) -> list[Word]:
    """Format words from the middle of a sentence."""
    return write_tokens(tokenize_words(words, lang), forms, lang)


def write_utterance(words: Sequence[Word], forms: WrittenForms, lang: str) -> list[Word]:
    """Format words that begin a sentence. The result has the written form in `Word.text`."""
    written = write_words(words, forms, lang)
    if written and not words[0].written:
        written[0] = written[0]._replace(text=capitalize_first_word(written[0].text, lang))
    return written
