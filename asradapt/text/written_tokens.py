"""Recognized words grouped into written tokens, with the engine's punctuation set apart."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from asradapt.text.languages.rules import LanguageRules, get_language_rules
from asradapt.text.token_normalizer import get_token_normalizer
from asradapt.text.word import Word

SENTENCE_END_PUNCTUATION = frozenset(".?!…؟")
_OPENING_PUNCTUATION = "\"'([{«“‘„‹¿¡ \xa0\u202f"
_CLOSING_PUNCTUATION = ".,;:!?\"')]}»”’›…—،؛؟ \xa0\u202f"
_DOTTED_INITIALS = re.compile(r"(?:[^\W\d]\.){2,}")


class Token(NamedTuple):
    word: Word  # `word.text` is the token without `prefix` and `suffix`
    spoken: tuple[str, ...]
    is_engine_form: bool = False  # whether the engine chose its case and spelling
    prefix: str = ""
    suffix: str = ""
    starts_sentence: bool = False  # according to the engine's punctuation


def merge_words(words: Sequence[Word], text: str) -> Word:
    """Return one word with the time span, lowest confidence and unbiased reading of `words`."""
    unbiased = None
    if any(word.unbiased is not None for word in words):
        parts = (word.text if word.unbiased is None else word.unbiased for word in words)
        unbiased = " ".join(filter(None, parts))
    confidence = min(word.confidence for word in words)
    return Word(text, words[0].start_s, words[-1].end_s, confidence, unbiased=unbiased)


def group_by_written_form(words: Sequence[Word]) -> list[list[Word]]:
    """Group each word that has a written form with the following words whose form is ""."""
    groups: list[list[Word]] = []
    for word in words:
        if word.written == "" and groups and groups[-1][0].written:
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups


def _split_punctuation(
    written: str, next_written: str, rules: LanguageRules
) -> tuple[str, str, str]:
    """Return (prefix, text, suffix). The period of "Dr." or "U.S." belongs to the text."""
    unprefixed = written.lstrip(_OPENING_PUNCTUATION)
    text = unprefixed.rstrip(_CLOSING_PUNCTUATION)
    if not text:
        return "", written, ""
    prefix, suffix = written.removesuffix(unprefixed), unprefixed.removeprefix(text)
    is_title = text.istitle() and text.lower() in rules.titles
    if suffix.startswith(".") and (is_title or _DOTTED_INITIALS.fullmatch(f"{text}.")):
        next_word = next_written.strip(_OPENING_PUNCTUATION + _CLOSING_PUNCTUATION)
        also_ends_sentence = suffix == "." and (
            not next_word or (next_word.istitle() and next_word.lower() in rules.sentence_starters)
        )
        return prefix, f"{text}.", suffix if also_ends_sentence else suffix[1:]
    return prefix, text, suffix


def tokenize_words(words: Sequence[Word], lang: str) -> list[Token]:
    rules, normalizer = get_language_rules(lang), get_token_normalizer(lang)
    groups = group_by_written_form(words)
    tokens: list[Token] = []
    starts_sentence = True
    for index, group in enumerate(groups):
        first = group[0]
        if first.written:
            next_word = groups[index + 1][0] if index + 1 < len(groups) else Word("")
            next_written = next_word.written or next_word.text
            prefix, text, suffix = _split_punctuation(first.written, next_written, rules)
            # Not the texts in `group`: in "$5 million", "million" is aligned with "dollars".
            spoken = normalizer[text] or (text,)
            token = Token(merge_words(group, text), spoken, True, prefix, suffix, starts_sentence)
        else:
            word = first if first.written is None else first._replace(written=None)
            token = Token(word, (word.text,), False, "", "", starts_sentence)
        tokens.append(token)
        starts_sentence = not SENTENCE_END_PUNCTUATION.isdisjoint(token.suffix)
    return tokens


def split_clauses(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Split at the engine's punctuation, which no number or phrase crosses."""
    start = 0
    for end, token in enumerate(tokens, 1):
        if end == len(tokens) or token.suffix or tokens[end].prefix:
            yield tokens[start:end]
            start = end
