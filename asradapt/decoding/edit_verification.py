"""Edit verification: which differences between a biased and an unbiased hypothesis may stand.

A language model is evidence about spelling and about unclear audio, but not about which dose was
spoken. An edit that changes a number, a unit, a negation or a valid term is risky, and is reverted
unless the engine has acoustic evidence for it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from enum import Enum, auto
from itertools import pairwise, product, starmap
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asradapt.adapt.word_edits import clip_word_times
from asradapt.decoding.phonetic_encoder import load_phonetic_encoder
from asradapt.text import minimal_pairs
from asradapt.text.languages.rules import parse_language_code
from asradapt.text.word import Word

MAX_JOINED_DISTANCE = 0.35  # spelling distance up to which several words are one misheard term
MAX_JOINED_PHONETIC_DISTANCE = 0.25
_MAX_JOINED_TOKENS = 5
_MAX_ALIGNED_TOKENS = 12  # a longer run of differences is verified as one edit
_ALIGNMENT_STEPS = [
    (1, 1),
    (1, 0),
    (0, 1),
    *((count, 1) for count in range(2, _MAX_JOINED_TOKENS + 1)),
    *((1, count) for count in range(2, _MAX_JOINED_TOKENS + 1)),
]
_JOIN_COST = 0.5  # in characters, for each token of a step past the first on either side


class Risk(Enum):
    NUMBER = auto()
    UNIT = auto()
    NEGATION = auto()
    TERM = auto()


class Edit(NamedTuple):
    """Biasing replaced `unbiased[unbiased_span]` by `biased[biased_span]`; either may be empty."""

    unbiased_span: slice
    biased_span: slice
    risk: Risk | None


class _LabelledWord(NamedTuple):
    text: str
    risk: Risk | None = None  # of changing this word
    meaning: str = ""  # equal for words that may replace each other


def classify_edit(
    unbiased: Sequence[str],
    biased: Sequence[str],
    lang: str,
    previous: str = "",
    following: str = "",
) -> Risk | None:
    """Return the risk of replacing the spoken-form words `unbiased` by `biased`, if there is one.

    `previous` and `following` are the adjacent words: a unit is only one after a numeral.
    """
    old, new = (_label_words([previous, *span, following], lang) for span in (unbiased, biased))
    if "".join(unbiased).replace("-", "") == "".join(biased).replace("-", ""):
        return None
    risk = _find_label_change(old, new) or _find_term_change(unbiased, biased, lang)
    if risk is None or _is_homophone(unbiased, biased, lang):
        return None
    is_joined = risk != Risk.TERM and _is_joined_term(old, new)
    return (
        None if is_joined or (risk == Risk.NUMBER and _sounds_like_term(old, new, lang)) else risk
    )


def find_edits(unbiased: Sequence[Word], biased: Sequence[Word], lang: str) -> list[Edit]:
    """Return the smallest spans in which the spoken words differ, in order, with their risks.

    Spoken words that share one written token ("$15") are in the same span.
    """
    old, new = ([word.text for word in words] for words in (unbiased, biased))
    return [
        Edit(
            old_span,
            new_span,
            classify_edit(
                old[old_span],
                new[new_span],
                lang,
                previous=old[old_span.start - 1] if old_span.start else "",
                following=old[old_span.stop] if old_span.stop < len(old) else "",
            ),
        )
        for old_span, new_span in _align_words(unbiased, biased)
        if old[old_span] != new[new_span]
    ]


def verify_edits(
    unbiased: Sequence[Word],
    biased: Sequence[Word],
    lang: str,
    has_acoustic_support: Callable[[Edit], bool] | None = None,
) -> tuple[Word, ...]:
    """Return `biased` with its risky edits reverted, and `Word.unbiased` set on the other edits.

    A risky edit stands if `has_acoustic_support` returns True for it.
    """
    words = list(biased)
    trailing_deletion = ""
    for edit in reversed(find_edits(unbiased, biased, lang)):
        span, old_words = edit.biased_span, unbiased[edit.unbiased_span]
        reading = " ".join(word.text for word in old_words)
        if edit.risk and not (has_acoustic_support and has_acoustic_support(edit)):
            words[span] = clip_word_times(old_words, words[: span.start], words[span.stop :])
        elif span.start < span.stop:
            words[span] = [word._replace(unbiased="") for word in words[span]]
            words[span.start] = words[span.start]._replace(unbiased=reading)
        elif span.start < len(words):  # a deletion is recorded on the next word
            words[span.start] = _extend_reading(words[span.start], before=reading)
        else:
            trailing_deletion = f"{reading} {trailing_deletion}"
    if trailing_deletion and words:
        start = len(words) - 1
        while start and words[start].unbiased == "":
            start -= 1
        start = start if words[start].unbiased else len(words) - 1
        words[start] = _extend_reading(words[start], after=trailing_deletion)
    return tuple(words)


def _extend_reading(word: Word, before: str = "", after: str = "") -> Word:
    reading = word.text if word.unbiased is None else word.unbiased
    return word._replace(unbiased=" ".join(f"{before} {reading} {after}".split()))


def _label_words(texts: list[str], lang: str) -> list[_LabelledWord]:
    """Label all of `texts` but the first and last, which are context."""
    is_numeral = [bool(text) and minimal_pairs.is_numeral(text, lang) for text in texts]
    labelled = []
    for index, text in enumerate(texts[1:-1], start=1):
        is_beside_numeral = is_numeral[index - 1] or is_numeral[index + 1]
        follows_quantity = is_numeral[index - 1] or texts[index - 1] in ("per", "par")
        if follows_quantity and (unit := minimal_pairs.get_unit_name(text, lang)):
            labelled.append(_LabelledWord(text, Risk.UNIT, unit))
        elif is_numeral[index] or (
            is_beside_numeral and minimal_pairs.is_number_modifier(text, lang)
        ):
            labelled.append(_LabelledWord(text, Risk.NUMBER, text.replace("-", " ")))
        elif minimal_pairs.is_negation(text, lang):
            labelled.append(_LabelledWord(text, Risk.NEGATION, "not"))
        else:
            labelled.append(_LabelledWord(text))
    return labelled


def _find_label_change(old: list[_LabelledWord], new: list[_LabelledWord]) -> Risk | None:
    is_insertion = {word.text for word in old} <= {word.text for word in new}
    for risk in (Risk.NUMBER, Risk.UNIT, Risk.NEGATION):
        before, after = (" ".join(w.meaning for w in span if w.risk == risk) for span in (old, new))
        # A number or unit may replace other words ("tree" for three), but not appear from nothing.
        is_repair = not before and risk != Risk.NEGATION and not is_insertion
        if before != after and not is_repair:
            return risk
    return None


def _find_term_change(unbiased: Sequence[str], biased: Sequence[str], lang: str) -> Risk | None:
    def list_terms(words: Sequence[str]) -> set[str]:
        """A recognizer that lacks a term writes it as several words: "hypo tension"."""
        parts = [part for word in words for part in word.split("-")]
        return {*words, "".join(parts)}

    old_terms, new_terms = list_terms(unbiased), list_terms(biased)
    # Without pronunciations, a few different letters may be a homophone, so an affix is required.
    has_pronunciations = parse_language_code(lang) == "en"
    for old, new in product(old_terms - new_terms, new_terms - old_terms):
        if Levenshtein.distance("".join(unbiased), new) < Levenshtein.distance(old, new):
            continue  # `old` is only a part of `new`: "in piety" for impiety
        if minimal_pairs.has_contrasting_prefix(old, new):
            return Risk.TERM
        is_pair = (
            minimal_pairs.is_minimal_pair(old, new, lang)
            if has_pronunciations
            and (len(unbiased) == len(biased) or _are_counterparts(old, new, unbiased, biased))
            else minimal_pairs.has_contrasting_affix(old, new)
        )
        # A negating prefix on the profile's own word is valid too, however rare that word is.
        is_derived = old.endswith(new) and minimal_pairs.has_contrasting_affix(old, new)
        if is_derived or (is_pair and minimal_pairs.is_valid_word(old, lang)):
            return Risk.TERM
    return None


def _are_counterparts(old: str, new: str, unbiased: Sequence[str], biased: Sequence[str]) -> bool:
    """Whether `old` became `new` one for one, and is not a part of it ("treasure is")."""

    def list_joined(word: str, words: Sequence[str]) -> list[str]:
        return ["".join(pair) for pair in pairwise(words) if word in pair]

    joined = [(text, new) for text in list_joined(old, unbiased)]
    joined += [(old, text) for text in list_joined(new, biased)]
    distance = Levenshtein.distance(old, new)
    are_words = old in unbiased and new in biased
    return are_words and all(distance < Levenshtein.distance(*pair) for pair in joined)


def _is_homophone(unbiased: Sequence[str], biased: Sequence[str], lang: str) -> bool:
    """Whether the audio cannot decide. An affix contrast counts as audible, however faint."""
    return (
        parse_language_code(lang) == "en"
        and not minimal_pairs.has_contrasting_affix("".join(unbiased), "".join(biased))
        and load_phonetic_encoder().is_homophone(" ".join(unbiased), " ".join(biased))
    )


def _is_joined_term(old: list[_LabelledWord], new: list[_LabelledWord]) -> bool:
    """Whether the numerals or negations in `old` are syllables of a term: "ten dinitis"."""
    if len(new) != 1 or new[0].risk or all(word.risk for word in old):
        return False
    with_labelled, without = (
        Levenshtein.normalized_distance("".join(texts), new[0].text)
        for texts in ([word.text for word in old], [word.text for word in old if not word.risk])
    )
    return with_labelled <= MAX_JOINED_DISTANCE and with_labelled < without


def _sounds_like_term(old: list[_LabelledWord], new: list[_LabelledWord], lang: str) -> bool:
    """As `_is_joined_term`, where only the pronunciations agree: "six and eight", "succinate"."""
    is_english = parse_language_code(lang) == "en"
    if not is_english or len(new) != 1 or new[0].risk or all(word.risk for word in old):
        return False
    encoder = load_phonetic_encoder()

    def measure_distance(words: Iterable[_LabelledWord]) -> float:
        old_codes = encoder.encode_text(" ".join(word.text for word in words))
        pairs = product(old_codes, encoder.encode_text(new[0].text))
        return min(starmap(Levenshtein.normalized_distance, pairs), default=1.0)

    distance = measure_distance(old)
    without_numerals = measure_distance(word for word in old if not word.risk)
    return distance <= MAX_JOINED_PHONETIC_DISTANCE and distance < without_numerals


def _align_words(unbiased: Sequence[Word], biased: Sequence[Word]) -> Iterator[tuple[slice, slice]]:
    """Yield corresponding spans of words for each region in which the hypotheses differ."""
    (old, old_offsets), (new, new_offsets) = _group_tokens(unbiased), _group_tokens(biased)
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    for tag, old_start, old_end, new_start, new_end in opcodes:
        if tag != "equal":
            path = _align_tokens(old[old_start:old_end], new[new_start:new_end])
            offsets = [(old_offsets[old_start + i], new_offsets[new_start + j]) for i, j in path]
            for start, end in pairwise(offsets):
                yield slice(start[0], end[0]), slice(start[1], end[1])


def _group_tokens(words: Sequence[Word]) -> tuple[list[str], list[int]]:
    """Return the joined spoken words of each written token, and the tokens' word offsets."""
    offsets = [index for index, word in enumerate(words) if word.written != "" or not index]
    offsets.append(len(words))
    tokens = ["".join(word.text for word in words[start:end]) for start, end in pairwise(offsets)]
    return tokens, offsets


def _align_tokens(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Return the boundaries of the monotone alignment with the least character edit distance."""
    if not (old and new) or max(len(old), len(new)) > _MAX_ALIGNED_TOKENS:
        return [(0, 0), (len(old), len(new))]
    best = {(0, 0): (0.0, [(0, 0)])}
    for i, j in list(product(range(len(old) + 1), range(len(new) + 1)))[1:]:
        best[i, j] = min(
            (
                best[i - old_count, j - new_count][0]
                + Levenshtein.distance(
                    "".join(old[i - old_count : i]), "".join(new[j - new_count : j])
                )
                + _JOIN_COST * (max(old_count, new_count) - 1),
                [*best[i - old_count, j - new_count][1], (i, j)],
            )
            for old_count, new_count in _ALIGNMENT_STEPS
            if old_count <= i and new_count <= j
        )
    return best[len(old), len(new)][1]
