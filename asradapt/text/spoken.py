"""Text normalization: written text to spoken words, spelled as the recognizer spells them.

Most tokens are verbalized alone (token_normalizer.py). A first pass resolves those that depend on
a neighbor; its patterns begin with a rare character, so it skips most of the text.
"""

import re
from collections.abc import Iterable
from functools import reduce
from itertools import chain
from operator import iadd

from asradapt.text.languages.rules import LanguageRules
from asradapt.text.number_verbalizer import NumberVerbalizer, parse_roman_numeral
from asradapt.text.sentences import find_sentence_spans
from asradapt.text.token_normalizer import (
    EDGE_PUNCTUATION,
    TOKEN_JOINER,
    get_token_normalizer,
    is_unspeakable,
    normalize_characters,
)

type Sentences = list[list[str]]  # the spoken words of each

_CODE_BLOCK = re.compile(r"^[ \t]*(?:```(?s:.*?)```|>>> .*)", re.MULTILINE)
_LIST_NUMBER = re.compile(r"\d{1,2}[.)]\s")
_NEEDS_CONTEXT = re.compile(
    r"""[0-9IVXS](?<![^\s(\[$€£¥~+-].)(?:
      (?<=\d) (?P<number>[\d,.:–-]{0,30} (?:\s\d{3}(?!\d)(?:,\d+)?){0,5} (?:st|nd|rd|th)?)
      (?P<gap>\s(?=(?P<next>\S{1,16})))?
    | (?<=[IVX]) (?P<roman>[IVX]{0,5}) (?P<century>e|ème)? (?![\w'’&/-])
    | (?<=S) (?P<saint>t\.?) (?=\s[A-Z])
    )""",
    re.VERBOSE,
)
_DAY = re.compile(r"([1-9]|[12]\d|3[01])(?:st|nd|rd|th)?([,.]?)")
_FRACTION = re.compile(r"[1-7]/[2-8]")
_TRUNCATED_WORD = re.compile(r"-(?<=\w-)\s")
_FALSE_START = re.compile(r"\b(\w\w?+)\w*-\s(?=\1)", re.IGNORECASE)  # "profitab- profitability"
_MAX_UNSPEAKABLE_FRACTION = 1 / 3  # above this, a sentence is source code or a table


def _is_name(word: str, rules: LanguageRules) -> bool:
    return word.isalpha() and word.istitle() and word.lower() not in rules.sentence_starters


def _resolve_roman_numeral(match: re.Match[str], before: str, verbalizer: NumberVerbalizer) -> str:
    numeral = match[0][0] + match["roman"]
    value = parse_roman_numeral(numeral)
    if match["century"]:
        return (
            verbalizer.verbalize_ordinal(value)
            if value > 1 and not verbalizer.is_english
            else match[0]
        )
    if before.lower() in verbalizer.rules.numbered_labels and (numeral != "I" or before.istitle()):
        return verbalizer.verbalize_cardinal(value)
    if len(numeral) > 1 and _is_name(before, verbalizer.rules):
        return (
            f"the {verbalizer.verbalize_ordinal(value)}"
            if verbalizer.is_english
            else verbalizer.verbalize_cardinal(value)
        )
    return match[0]


def _resolve_number(match: re.Match[str], before: str, verbalizer: NumberVerbalizer) -> str:
    rules = verbalizer.rules
    text, gap = match[0].rstrip(), match["gap"] or ""
    following = normalize_characters(match["next"] or "").rstrip(EDGE_PUNCTUATION).strip()
    if not verbalizer.is_english:
        text = TOKEN_JOINER.join(text.split())  # 1 250 000
    elif (day := _DAY.fullmatch(text)) and following not in rules.units:
        if before.lower() in rules.months and before[0].isupper():
            return verbalizer.verbalize_day(int(day[1])) + day[2] + gap
        if following.lower() in rules.months and following[0].isupper() and not day[2]:
            return f"{verbalizer.verbalize_day(int(day[1]))} of "
    if not text[-1].isdigit():
        return text + gap
    has_unit = (
        following.partition("/")[0] in rules.units
        or following in rules.currencies
        or following.rstrip("€$£").lower() in rules.scales
        or _FRACTION.fullmatch(following)
    )
    return text + (TOKEN_JOINER if has_unit else gap)


def _resolve_match(match: re.Match[str], before: str, verbalizer: NumberVerbalizer) -> str:
    if match["saint"]:
        return match[0] if _is_name(before, verbalizer.rules) else verbalizer.rules.symbols["St"]
    if match["roman"] is not None:
        return _resolve_roman_numeral(match, before, verbalizer)
    return _resolve_number(match, before, verbalizer)


def _resolve_in_context(text: str, verbalizer: NumberVerbalizer) -> str:
    labels = verbalizer.rules.expansions_before_number
    parts = []
    position = 0
    for match in _NEEDS_CONTEXT.finditer(text):
        preceding_text = text[position : match.start()]
        before = (
            "".join(preceding_text.rsplit(None, 1)[-1:]).lstrip("(")
            if preceding_text[-1:].isspace()
            else ""
        )
        label = labels.get(before.lower()) or labels.get(before.lower().rstrip("."))
        if label and match["number"] is not None:  # "No. 5", "Jan. 5"
            preceding_text = f"{preceding_text.rstrip().removesuffix(before)}{label} "
            before = label.capitalize()
        parts += [preceding_text, _resolve_match(match, before, verbalizer)]
        position = match.end()
    return "".join([*parts, text[position:]])


def _resolve_ambiguous_tokens(text: str, lang: str) -> str:
    """Rewrite `text` so that each token can be verbalized without its neighbors."""
    verbalizer = get_token_normalizer(lang).verbalizer
    if verbalizer is None:
        return text
    if text.isupper() and len(text.split(None, 2)) > 2:  # capitals that mark no acronym
        text = text.lower()
    if _TRUNCATED_WORD.search(text):
        text = _FALSE_START.sub("", text)
    return _resolve_in_context(text, verbalizer)


def _concatenate_words(verbalizations: Iterable[tuple[str, ...]]) -> list[str]:
    return reduce(iadd, verbalizations, [])  # quicker than chain, which makes an iterator for each


def strip_code_blocks(text: str) -> str:
    return _CODE_BLOCK.sub("\n\n", text) if "```" in text or ">>> " in text else text


def verbalize_text(text: str, lang: str) -> list[str]:
    """Return the spoken words of `text`, in lower case, with numbers and symbols verbalized."""
    # Splitting line by line avoids holding all tokens in memory.
    lines = _resolve_ambiguous_tokens(strip_code_blocks(text), lang).split("\n")
    return _concatenate_words(
        map(get_token_normalizer(lang).__getitem__, chain.from_iterable(map(str.split, lines)))
    )


def split_prose_sentences(text: str, lang: str) -> list[str]:
    """Return the written sentences of `text`, without code blocks or the numbers of list items."""
    text = strip_code_blocks(text)
    sentences = []
    for start, end in find_sentence_spans(text, lang):
        number = _LIST_NUMBER.match(text, start, end)
        sentences.append(text[number.end() if number else start : end])
    return sentences


def spoken_sentences(text: str, lang: str) -> Sentences:
    """Return the spoken words of each sentence that has any."""
    verbalize_token = get_token_normalizer(lang).__getitem__
    sentences = []
    for sentence in split_prose_sentences(text, lang):
        tokens = _resolve_ambiguous_tokens(sentence, lang).split()
        verbalizations = list(map(verbalize_token, tokens))
        max_unspeakable_count = _MAX_UNSPEAKABLE_FRACTION * len(tokens)
        if (
            verbalizations.count(()) > max_unspeakable_count
            and sum(map(is_unspeakable, tokens)) > max_unspeakable_count
        ):
            continue
        if words := _concatenate_words(verbalizations):
            sentences.append(words)
    return sentences
