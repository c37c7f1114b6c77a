"""ITN for domain names and e-mail addresses. They are parsed backwards from the domain's end."""

import re

from asradapt.text.inverse_normalization.clause import Clause, Match
from asradapt.text.languages.rules import parse_word_set

_TOP_LEVEL_DOMAINS = {
    "en": parse_word_set("com org net edu gov io ai co uk ca de fr eu info dev"),
    "fr": parse_word_set("com org net fr eu io be ch"),
}
_SEPARATORS = {
    "en": {"dot": ".", "dash": "-", "hyphen": "-", "underscore": "_"},
    "fr": {"point": ".", "tiret": "-", "underscore": "_"},
}
_WRITTEN_DOMAIN = re.compile(r"(?:[a-z0-9-]+\.)+([a-z]+)")
_BEFORE_ADDRESS = parse_word_set("to is at email e-mail mail contact from cc write address or and")
# "At" after these introduces a web site: "look at example dot com".
_BEFORE_WEB_SITE = parse_word_set("""look looking work working shop shopping register apply buy
    available online found located hosted live based published posted listed sold free""")
_MAX_NAME_WORDS = 40


def _is_name_part(clause: Clause, index: int) -> bool:
    """Whether the word at `index` belongs to the same label as the word after it."""
    if clause.is_letter(index):
        return clause[index] not in ("a", "i", "y") or clause.is_letter(index + 1)
    if clause.is_number_word(index):
        return clause.is_number_word(index + 1) or clause.is_letter(index + 1)
    word = clause[index]
    is_name = word.isalpha() and word not in clause.stop_words and word not in _BEFORE_ADDRESS
    return is_name and word != "arobase" and clause.is_number_word(index + 1)


def _find_name_start(clause: Clause, end: int) -> int:
    start = end - 1
    while end - start < _MAX_NAME_WORDS:
        if clause[start - 1] in _SEPARATORS[clause.rules.code] and clause[start - 2]:
            start -= 2
        elif _is_name_part(clause, start - 1):
            start -= 1
        else:
            break
    return start


def _write_name(clause: Clause, start: int, end: int) -> str:
    parts = []
    while start < end:
        number = clause.parse_cardinal(start)
        word = clause[start]
        parts.append(
            str(number.value) if number else _SEPARATORS[clause.rules.code].get(word, word)
        )
        start = number.end if number else start + 1
    return "".join(parts)


def _ends_domain(clause: Clause, index: int) -> bool:
    domains, separators = _TOP_LEVEL_DOMAINS[clause.rules.code], _SEPARATORS[clause.rules.code]
    if "." in clause[index]:
        written = _WRITTEN_DOMAIN.fullmatch(clause[index])
        return bool(written and written[1] in domains)
    if clause[index] not in domains or separators.get(clause[index - 1]) != ".":
        return False
    name = clause[index - 2]
    is_name = name not in clause.stop_words or clause.is_number_word(index - 2)  # "the dot com era"
    if clause[index] == "net" and clause[index - 3] not in (*separators, "at", "arobase", "visit"):
        return False  # "we use dot net"
    is_last = separators.get(clause[index + 1]) != "." or clause[index + 2] not in domains
    return bool(name) and is_name and is_last


def _is_mailbox(clause: Clause, start: int, end: int) -> bool:
    word = clause[start]
    if clause[end] == "arobase" or end - start > 1:
        return bool(word)
    if not word.isalpha() or word in _BEFORE_WEB_SITE:
        return False
    return (len(word) == 1 or word not in clause.stop_words) and (
        not start or clause[start - 1] in _BEFORE_ADDRESS
    )


def find_addresses(clause: Clause) -> dict[int, Match]:
    """Return the addresses in `clause` by their start index."""
    addresses = {}
    domains = _TOP_LEVEL_DOMAINS[clause.rules.code]
    for index, word in enumerate(clause.words):
        if not (word in domains or "." in word) or not _ends_domain(clause, index):
            continue
        start = _find_name_start(clause, index + 1)
        text = _write_name(clause, start, index + 1)
        if clause[start - 1] in ("at", "arobase"):
            mailbox_start = _find_name_start(clause, start - 1)
            if _is_mailbox(clause, mailbox_start, start - 1):
                text = f"{_write_name(clause, mailbox_start, start - 1)}@{text}"
                start = mailbox_start
        if index > start:
            addresses[start] = Match(text, index + 1)
    return addresses
