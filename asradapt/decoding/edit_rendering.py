"""The written forms of an edit, in the case and punctuation of the words around it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from asradapt.decoding.edit_proposals import Edit
from asradapt.decoding.word_fusion import SENTENCE_ENDS
from asradapt.text.forms import WrittenForms

_EDGES = re.compile(r"([\"(«¿¡]*)(.*?)([\s.,;:?!\")»]*)", re.DOTALL)


class Rendering(NamedTuple):
    """Written words. `previous` and `following` are "" at the ends of the segment."""

    previous: str
    words: tuple[str, ...]
    following: str


def split_punctuation(word: str) -> tuple[str, ...]:
    """Return the leading punctuation, the word itself and the trailing punctuation."""
    match = _EDGES.fullmatch(word)
    assert match
    return match.groups()


def render_original(texts: Sequence[str], edit: Edit) -> Rendering:
    previous = texts[edit.start - 1] if edit.start else ""
    following = texts[edit.end] if edit.end < len(texts) else ""
    return Rendering(previous, tuple(texts[edit.start : edit.end]), following)


def render_edit(texts: Sequence[str], edit: Edit, forms: WrittenForms) -> list[Rendering]:
    """Return the plausible renderings of `edit` on the written words `texts`."""
    original = render_original(texts, edit)
    if not edit.spoken:
        return [_render_deletion(original)]
    spelling = _spell_words(edit.spoken, forms)
    if not original.words:
        return list(_render_insertions(original, spelling, forms))
    opening, first_word, _ = split_punctuation(original.words[0])
    closing = split_punctuation(original.words[-1])[2]
    spellings = [spelling]
    if first_word[:1].isupper():  # the start of a sentence, or a word taken for a name
        capitalized = (capitalize_word(spelling[0]), *spelling[1:])
        spellings = [capitalized] if _starts_sentence(original) else [spelling, capitalized]
    return [
        original._replace(words=_add_punctuation(opening, words, closing))
        for words in dict.fromkeys(spellings)
    ]


def _spell_words(spoken: Sequence[str], forms: WrittenForms) -> tuple[str, ...]:
    words, index = [], 0
    while index < len(spoken):
        phrase = forms.match_phrase(spoken, index)
        spelling, index = phrase or (forms.get_spelling(spoken[index]), index + 1)
        words += spelling.split()
    return tuple(words)


def _render_deletion(original: Rendering) -> Rendering:
    previous, words, following = original
    closing = split_punctuation(words[-1])[2]
    if _starts_sentence(original):
        following = capitalize_word(following) if words[0][:1].isupper() else following
    elif closing.endswith(SENTENCE_ENDS):
        previous = "".join(split_punctuation(previous)[:2]) + closing
    return Rendering(previous, (), following)


def _render_insertions(
    original: Rendering, words: tuple[str, ...], forms: WrittenForms
) -> Iterator[Rendering]:
    """The new words may come before the punctuation that is at their position, or after it."""
    previous, _, following = original
    opening, previous_word, closing = split_punctuation(previous)
    if closing:
        yield Rendering(opening + previous_word, _add_punctuation("", words, closing), following)
        if not following:
            return
    if _starts_sentence(original) and following[:1].isupper():
        words = (capitalize_word(words[0]), *words[1:])
        following_word = split_punctuation(following)[1].lower()
        if following.istitle() and forms.get_spelling(following_word).islower():
            following = following.lower()
    yield Rendering(previous, words, following)


def _starts_sentence(rendering: Rendering) -> bool:
    return not rendering.previous or rendering.previous.endswith(SENTENCE_ENDS)


def capitalize_word(word: str) -> str:
    return word.capitalize() if word.islower() else word


def _add_punctuation(opening: str, words: Sequence[str], closing: str) -> tuple[str, ...]:
    text = " ".join(words)
    return tuple((opening + text + ("" if text.endswith(closing) else closing)).split(" "))
