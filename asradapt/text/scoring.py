"""WER normalization of references and hypotheses, so that formatting counts as no error."""

import re
from functools import cache

from asradapt.text.languages.rules import get_language_rules
from asradapt.text.spoken import verbalize_text

_ANNOTATION = re.compile(r"\[[^\[\]]*\]|<[^<>\s]*>")  # [laughter], <unk>
_DIGIT = "one|two|three|four|five|six|seven|eight|nine"
_TEN_TO_NINETY = (
    "ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
# Digits do not determine a verbalization, so the common ones are mapped to one.
_ENGLISH_NUMBER_REWRITES = [
    (r"\ba (?=(?:hundred|thousand|million|billion)\b)", "one "),
    (rf"\b(hundred|thousand) and (?=(?:{_DIGIT}|{_TEN_TO_NINETY})\b)", r"\1 "),
    (rf"\btwo thousand (?=(?:{_TEN_TO_NINETY})\b)", "twenty "),
    (rf"\bzero (?=point (?:zero|oh|{_DIGIT})\b)", ""),
    (rf"\b(point|{_TEN_TO_NINETY}) (?:oh|o) (?=(?:{_DIGIT})\b)", r"\1 zero "),
]
# Three letters or more after "a" leave it an article: "a u s company".
_SPELLED_LETTERS = re.compile(r"(?<!\S)(?!a [a-z] [a-z](?!\S))[a-z](?: [a-z])+(?:'s)?(?!\S)")


@cache
def _compile_rewrites(lang: str) -> list[tuple[re.Pattern[str], str]]:
    rules = get_language_rules(lang)
    rewrites = [
        (rf"(?<!\S){spoken}(?!\S)", equivalent)
        for spoken, equivalent in rules.scoring_equivalents.items()
    ]
    if rules.code == "en":
        rewrites += _ENGLISH_NUMBER_REWRITES
    return [(re.compile(pattern), replacement) for pattern, replacement in rewrites]


def comparable_words(text: str, lang: str) -> list[str]:
    """Return the words to compute WER on. Apply it to the reference and the hypothesis alike.

    Case, punctuation, hyphens, hesitations and bracketed notes do not count. Nor does the choice
    between digits and words, "Mr." and "mister", or "EPS" and "e p s".
    """
    rules = get_language_rules(lang)
    words = verbalize_text(_ANNOTATION.sub(" ", text), lang)
    line = " ".join(word for word in words if word not in rules.fillers).replace("-", " ")
    if rules.code == "fr":
        line = line.replace("œ", "oe")
    for pattern, replacement in _compile_rewrites(lang):
        line = pattern.sub(replacement, line)
    if rules.code == "en":
        line = _SPELLED_LETTERS.sub(lambda letters: letters[0].replace(" ", ""), line)
    if rules.code == "fr":  # recognizers differ on whether "l'état" is one word or two
        line = line.replace("'", " ")
    return line.split()
