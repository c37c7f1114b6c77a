"""Reading the n-best lists of any recognizer from JSON Lines, an utterance a line.

A line is what Vosk prints: `{"alternatives": [{"text", "confidence", "result"}, ...]}`, or
`{"text", "result"}` for a single hypothesis. `score` may stand for `confidence`, and `words` for
`result`.
"""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.errors import AsradaptError
from asradapt.system.paths import StrPath
from asradapt.text.readers.files import read_text
from asradapt.text.spoken import verbalize_text
from asradapt.text.word import Word
from asradapt.text.word_alignment import distribute_time_span

MAX_ALTERNATIVES = 10_000
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_LIST_KEYS = ("alternatives", "nbest", "hypotheses")


def is_nbest_file(path: StrPath) -> bool:
    return Path(path).name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json"))


def read_nbest(path: StrPath, lang: str) -> Iterator[NBest]:
    for line_number, record in _read_records(path):
        if "partial" in record:  # Vosk's hypothesis for an unfinished utterance
            continue
        try:
            if "audio" in record and record.keys().isdisjoint(_LIST_KEYS):
                raise AsradaptError("a manifest, not n-best lists. Name the recordings themselves.")
            yield parse_nbest(record, lang)
        except AsradaptError as error:
            raise AsradaptError(f"{path}, line {line_number}: {error}") from None


def _read_records(path: StrPath) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object and its line number. Vosk spreads each of its own over many lines."""
    text, decoder = read_text(path), json.JSONDecoder(strict=False)
    start, end, line_number = 0, 0, 1
    while match := _NOT_SPACE.search(text, end):
        line_number += text.count("\n", start, match.start())
        start = match.start()
        try:
            record, end = decoder.raw_decode(text, start)
        except ValueError, RecursionError:
            record = None
        if not isinstance(record, dict):
            raise AsradaptError(
                f"{path}, line {line_number}: not a JSON object. Write one for each utterance."
            )
        yield line_number, record


def parse_nbest(record: dict[str, Any], lang: str) -> NBest:
    """One utterance's alternatives in spoken form, best first. Scores are natural logs."""
    alternatives = next((record[key] for key in _LIST_KEYS if key in record), [record])
    if not isinstance(alternatives, list) or len(alternatives) > MAX_ALTERNATIVES:
        raise AsradaptError(f'"alternatives" must be a list of at most {MAX_ALTERNATIVES}.')
    span_s = (_get_number(record, "start", 0.0), _get_number(record, "end", 0.0))
    nbest = [
        _parse_hypothesis(alternative, span_s, lang, len(alternatives) > 1)
        for alternative in alternatives
    ]
    return sorted(nbest, key=lambda hypothesis: -hypothesis.score) or [Hypothesis((), 0.0)]


def _parse_hypothesis(
    alternative: object, span_s: tuple[float, float], lang: str, needs_score: bool
) -> Hypothesis:
    if not isinstance(alternative, dict) or not isinstance(alternative.get("text"), str):
        raise AsradaptError(
            'not an n-best list. Write {"alternatives": [{"text": "...", "score": -1.5}, ...]}.'
        )
    score_key = "confidence" if "confidence" in alternative else "score"
    score = _get_number(alternative, score_key, None if needs_score else 0.0)
    timed = alternative.get("result") or alternative.get("words")
    if not timed:
        return Hypothesis(tuple(_to_spoken_words(alternative["text"], *span_s, lang)), score)
    if not isinstance(timed, list) or not all(
        isinstance(item, dict) and isinstance(item.get("word"), str) for item in timed
    ):
        raise AsradaptError('word times must be a list of {"word", "start", "end"}.')
    words = [
        word
        for item in timed
        for word in _to_spoken_words(
            item["word"], _get_number(item, "start"), _get_number(item, "end"), lang
        )
    ]
    return Hypothesis(tuple(words), score)


def _to_spoken_words(text: str, start_s: float, end_s: float, lang: str) -> list[Word]:
    """The spoken words of `text`, in equal parts of its time span."""
    # Most of a list is single words that are in spoken form already.
    spoken = [text] if text.isalpha() and text.islower() else verbalize_text(text, lang)
    return distribute_time_span(spoken, start_s, end_s)


def _get_number(record: dict[str, Any], key: str, default: float | None = None) -> float:
    value = record.get(key, default)
    if isinstance(value, int | float) and abs(value) < 1e15 and math.isfinite(value):
        return float(value)
    raise AsradaptError(f'"{key}" is missing or not a number. Give a finite number.')
