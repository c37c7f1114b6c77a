"""Spoken forms of terms with symbols, digits and acronyms: AT&T, HbA1c, β-blocker, .NET."""

import re

from asradapt.text.languages.rules import get_language_rules
from asradapt.text.spoken import verbalize_text
from asradapt.text.stemming import get_stop_words

_MAX_ACRONYM_LETTERS = 5
_LETTER_RUN = re.compile(r"[^\W\d_]+")
# Running text skips these symbols, but ".NET" must not be the spelling of "net".
_SPOKEN_SYMBOL = re.compile(r"^[.@#](?=[^\W\d])|(?<=\w)\*$")
_SYMBOL_NAMES = {
    "en": {".": "dot", "@": "at", "#": "hashtag", "*": "star"},
    "fr": {".": "point", "@": "arobase", "#": "hashtag", "*": "étoile"},
}


def verbalize_hotword(written: str, lang: str) -> tuple[str, ...]:
    """Return the spoken words of a word list entry, or () if it has none."""
    if names := _SYMBOL_NAMES.get(get_language_rules(lang).code):
        written = _SPOKEN_SYMBOL.sub(lambda symbol: f" {names[symbol[0]]} ", written)
    # Identifiers, which running text skips, are spoken by their parts: max_connections, main.py.
    words = verbalize_text(written, lang) or verbalize_text(re.sub(r"[\W_]", " ", written), lang)
    is_acronym = written.isupper() and written.isalpha() and len(words) == 1
    if is_acronym and words[0] in get_stop_words(lang):  # "WHO" is not "who"
        return tuple(words[0])
    return tuple(words)


def spell_out_acronyms(spoken: str, written: str) -> str:
    """Return `spoken` with the acronyms of `written` letter by letter: "h b a one c"."""
    acronyms = {
        run.lower()
        for run in _LETTER_RUN.findall(written)
        if len(run) <= _MAX_ACRONYM_LETTERS and not run[1:].islower()
    }
    return " ".join(" ".join(word) if word in acronyms else word for word in spoken.split())
