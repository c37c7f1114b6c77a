"""Text normalization of one written token to its spoken words, cached per token."""

import re
import unicodedata
from functools import cache

from asradapt.text.languages.rules import LanguageRules, get_language_rules
from asradapt.text.number_verbalizer import NumberVerbalizer

TOKEN_JOINER = "\x01"  # joins tokens that must be read together, as in "$7.7 billion"
EDGE_PUNCTUATION = ".,;:!?\"'()[]{}«»“”‘’„‹›*_`…¿¡،؛؟"
_MAX_WORD_LETTERS = 40
_MAX_TOKEN_CHARS = 120
_MAX_CACHED_TOKENS = 1_000_000

_CHARACTER_MAP = str.maketrans(
    {
        **dict.fromkeys("’‘ʼ´′", "'"),
        **dict.fromkeys("‐‑−", "-"),
        **dict.fromkeys("¹⁴⁵⁶⁷⁸⁹⁰"),  # footnotes; ² and ³ are kept for m²
        **dict.fromkeys("\xad\u200b\u200e\u200f\u2060\ufeff™®©"),
        # Arabic is written with or without vowel signs and stretching, and spoken the same.
        **dict.fromkeys([*map(chr, range(0x064B, 0x0653)), "\u0670", "\u0640"]),
        **{fraction: f" {fraction}" for fraction in "¼½¾⅓⅔⅛"},
        "º": "°",
    }
)
_UNACCENTED = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "ß": "ss", "đ": "d"})
_UNSPEAKABLE = re.compile(
    r"""://|^www\.|\w@\w|[\\{}<>|^\ufffd]|\w_+\w|\w\(\)|[^\W\d]=|=[^\W\d]|::|^~?/\w+/|^--?[a-z]+$
    |\+[-=]{2}|\+{3}|&&|%[a-z(]|^__|^0x|^[@$][a-z]|&\w+;|[a-z]\d+[a-z]+\d+[a-z]|\d[a-z]+\d+[a-z]+\d|[a-z]\.[a-z]+/
    |\w\.(?:py|txt|html?|pdf|docx?|jpe?g|png|gif|exe|zip|gz|csv|json|xml|ya?ml)$
    |[a-z]{2}\.[a-z]{2,}[.(][a-z]""",
    re.VERBOSE | re.IGNORECASE,
)
_COMBINING_MARKS = (
    "\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u0653-\u065f\u0900-\u0963\u0981-\u0df3\u0e31-\u0e4e"
)
_LETTERS = rf"[^\W\d_](?:[^\W\d_]|[{_COMBINING_MARKS}\u200c\u200d])*"
_WORD = re.compile(rf"{_LETTERS}(?:'{_LETTERS})*")
_HYPHENATED_WORD = re.compile(rf"{_LETTERS}(?:['-]{_LETTERS})*")
_CLAUSE_DASH = re.compile(r"--+|—|\.{3}")
_LEADING_SIGN = re.compile(r"^[#-](?=[$€£]?\d)")
_SYMBOL = re.compile(r"[&+%§×±°]|^=$|(?<=\w)\.(?=(?:com|org|net|io|fr)\b)")
_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron
    pi rho sigma tau upsilon phi chi psi omega"""
_GREEK_LETTERS = dict(zip("αβγδεζηθικλμνξοπρστυφχψω", _GREEK_NAMES.split(), strict=True))
_FRENCH_GREEK_LETTERS = _GREEK_LETTERS | {"β": "bêta", "θ": "thêta", "ω": "oméga"}
_GREEK_LETTER = re.compile(
    r"(?<![\u0370-\u03ff\u1f00-\u1fff])[α-ρσ-ωΑ-ΡΣ-Ω](?![\u0370-\u03ff\u1f00-\u1fff])"
)
_AMPERSAND_ACRONYM = re.compile(r"\b[A-Z]{1,2}&[A-Z]{1,2}\b")  # "AT&T" does not start with "at"
_FOOTNOTE = re.compile(r"\[\d+\]")
_SHARP_OR_NUMBER = re.compile(r"(?<=\b[A-G])#|^[Nn]°")


def normalize_characters(token: str) -> str:
    """Map the variants of apostrophes, hyphens, ligatures and accents to one form each."""
    if token.isascii():
        return token
    return unicodedata.normalize("NFKC", token.translate(_CHARACTER_MAP)).replace("⁄", "/")


def _strip_accents(text: str) -> str:
    letters = unicodedata.normalize("NFD", text.translate(_UNACCENTED))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def is_unspeakable(token: str) -> bool:
    """Whether this is a URL, a path, a hash or source code, which has no spoken form."""
    return len(token) > _MAX_TOKEN_CHARS or bool(
        _UNSPEAKABLE.search(token.strip(".,;:!?\"'[]").lstrip("("))
    )


class TokenNormalizer(dict[str, tuple[str, ...]]):
    """Maps any token to its spoken words. As a dict, it serves a cache hit without a call."""

    def __init__(self, rules: LanguageRules) -> None:
        self.rules = rules
        self.verbalizer = NumberVerbalizer(rules) if rules.has_number_rules else None
        self._word = _HYPHENATED_WORD if rules.keeps_hyphens else _WORD
        letters = "a-zà-öø-ÿء-غف-ي" if rules.keeps_accents else "a-z"
        letters = "a-zà-öø-ÿ" if rules.code == "fr" else letters
        run = f"[{letters}]{{1,{_MAX_WORD_LETTERS // 2}}}"
        self._plain_word = re.compile(f"{run}(?:['-]{run}){{0,3}}")  # needs no more than lower case
        self._abbreviated = {key.lower().rstrip("./") for key in rules.expansions}

    def __missing__(self, token: str) -> tuple[str, ...]:
        if len(self) > _MAX_CACHED_TOKENS:
            self.clear()
        word = self.rules.to_lowercase(token.strip(EDGE_PUNCTUATION)).replace("’", "'")
        is_plain = self._plain_word.fullmatch(word) and word not in self._abbreviated
        if is_plain and "__" not in token and "()" not in token:
            words = (word,) if self.rules.keeps_hyphens else tuple(word.split("-"))
        else:
            words = self._normalize_token(normalize_characters(token).replace(TOKEN_JOINER, " "))
        if len(token) <= _MAX_TOKEN_CHARS:
            self[token] = words
        return words

    def _normalize_token(self, token: str) -> tuple[str, ...]:
        if is_unspeakable(token):
            return ()
        text = self.rules.to_lowercase(" ".join(map(self._expand_token, _CLAUSE_DASH.split(token))))
        if not self.rules.keeps_accents and not text.isascii():
            text = _strip_accents(text)
        words = self._word.findall(text)
        if self.verbalizer and not text.isascii():  # other scripts have no pronunciation
            words = [word for word in words if max(word) < "\u0250"]
        return tuple(word for word in words if len(word) <= _MAX_WORD_LETTERS)

    def _expand_token(self, token: str) -> str:
        if self.verbalizer is None:
            return token
        rules = self.rules
        token = _FOOTNOTE.sub("", token).lstrip(EDGE_PUNCTUATION.replace(".", ""))
        core = token.rstrip(EDGE_PUNCTUATION)
        dotted = token[: len(core) + 1]
        for key in (dotted, core, dotted.lower(), core.lower()):
            if key in rules.expansions:
                return rules.expansions[key]
        core = _SHARP_OR_NUMBER.sub(self._verbalize_hash_sign, core)
        core = core.replace("US$", "$")
        if core in rules.currencies:  # "3 milliards €"
            return rules.currencies[core].plural * (not self.verbalizer.is_english)
        core = _LEADING_SIGN.sub(self._verbalize_symbol, core)
        core = _AMPERSAND_ACRONYM.sub(lambda acronym: " ".join(acronym[0]), core)
        core = _GREEK_LETTER.sub(self._verbalize_greek_letter, self.verbalizer.verbalize_text(core))
        return _SYMBOL.sub(self._verbalize_symbol, core)

    def _verbalize_greek_letter(self, match: re.Match[str]) -> str:
        names = _FRENCH_GREEK_LETTERS if self.rules.code == "fr" else _GREEK_LETTERS
        return f" {names[match[0].lower()]} "

    def _verbalize_hash_sign(self, match: re.Match[str]) -> str:
        return f" {self.rules.symbols['♯' if match[0] == '#' else '#']} "

    def _verbalize_symbol(self, match: re.Match[str]) -> str:
        return f" {self.rules.symbols[match[0]]} "


@cache
def get_token_normalizer(lang: str) -> TokenNormalizer:
    return TokenNormalizer(get_language_rules(lang))
