"""Punctuation restoration for engines that write none, from pauses and a language model."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from asradapt.text.forms import WrittenForms
from asradapt.text.languages.rules import LanguageRules, get_language_rules
from asradapt.text.word import Word
from asradapt.text.written import find_number_spans, write_utterance, write_words
from asradapt.text.written_tokens import Token

type SentenceEndScorer = Callable[[Sequence[str]], Sequence[float]]

# A gap between words scores weight * log(1 + pause / unit) + the log10 odds of a sentence end.
_PAUSE_UNIT_S = 0.1
_PAUSE_WEIGHT = 3.0
_END_SCORE = 5.0
_COMMA_SCORE = 1.8
_MAX_PAUSE_S = 3.0
_MAX_PAUSE_IN_NUMBER_S = 0.7  # a shorter pause does not split "twenty five" into "20, five"
_PRIOR_LOG_ODDS = -1.0  # without a model: about one word in ten ends a sentence
_LOG_ODDS_RANGE = (-4.0, 1.5)  # below _COMMA_SCORE, so that punctuation always needs a pause
_LONG_SENTENCE_WORDS = 30
_LENGTH_BONUS_PER_WORD = 0.05  # for each word beyond _LONG_SENTENCE_WORDS


def _classify_gap(pause_s: float, log_odds: float, word_count: int) -> str:
    score = _PAUSE_WEIGHT * math.log1p(min(pause_s, _MAX_PAUSE_S) / _PAUSE_UNIT_S)
    score += min(max(log_odds, _LOG_ODDS_RANGE[0]), _LOG_ODDS_RANGE[1])
    if score <= _COMMA_SCORE:
        return ""
    length_bonus = _LENGTH_BONUS_PER_WORD * max(0, word_count - _LONG_SENTENCE_WORDS)
    return "." if score + length_bonus > _END_SCORE else ","


def _is_question(spoken: Sequence[str], rules: LanguageRules) -> bool:
    return not rules.question_starts.isdisjoint([spoken[0], "_".join(spoken[:2])])


def predict_punctuation(
    words: Sequence[Word], lang: str, sentence_end: SentenceEndScorer | None = None
) -> list[str]:
    """For each spoken word, return the punctuation that follows it: ".", "?", "," or ""."""
    rules = get_language_rules(lang)
    spoken = [word.text for word in words]
    log_odds = sentence_end(spoken) if sentence_end and spoken else []
    if not any(log_odds):  # a stream with no profile returns all zeros
        log_odds = [_PRIOR_LOG_ODDS] * len(spoken)
    pauses_s = [max(0.0, right.start_s - left.end_s) for left, right in pairwise(words)]
    for span in find_number_spans([Token(word, (word.text,)) for word in words], lang):
        for index in range(span.start, span.end - 1):
            if pauses_s[index] < _MAX_PAUSE_IN_NUMBER_S:
                pauses_s[index] = 0.0
    marks: list[str] = []
    sentence_start = 0
    for index, word in enumerate(spoken):
        if index + 1 == len(words):
            mark = "."
        elif word in rules.non_final_words:  # a hesitation
            mark = ""
        else:
            mark = _classify_gap(pauses_s[index], log_odds[index], index + 1 - sentence_start)
        if mark == ".":
            mark = "?" if _is_question(spoken[sentence_start : index + 1], rules) else "."
            sentence_start = index + 1
        marks.append(mark)
    return marks


def append_punctuation(text: str, mark: str, lang: str) -> str:
    if mark == "." and text.endswith("."):  # "in the U.S."
        return text
    code = get_language_rules(lang).code
    if code == "fr" and mark in ("?", "!", ";", ":", "»"):
        return f"{text} {mark}"
    return text + ("،" if mark == "," and code in ("ar", "fa") else mark)


def punctuate(
    words: Sequence[Word],
    forms: WrittenForms,
    lang: str,
    sentence_end: SentenceEndScorer | None = None,
) -> list[Word]:
    """Format the spoken words of one utterance or many as sentences.

    `sentence_end` returns, for each word, the log10 odds that a sentence ends after it. If the
    engine supplied written forms, its punctuation is used and none is added.
    """
    if any(word.written for word in words):
        return write_utterance(words, forms, lang)
    written: list[Word] = []
    start, write = 0, write_utterance
    for end, mark in enumerate(predict_punctuation(words, lang, sentence_end), 1):
        if mark:
            *clause, last = write(words[start:end], forms, lang)
            written += [*clause, last._replace(text=append_punctuation(last.text, mark, lang))]
            start, write = end, write_words if mark == "," else write_utterance
    return written
