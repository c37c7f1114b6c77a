"""Approximate search of a profile's English phrases by pronunciation."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from asradapt.decoding.phonetic_encoder import load_phonetic_encoder
from asradapt.system.cache import get_or_build_entry

MAX_MATCHES = 30  # per query
MAX_DISTANCE = 9  # in edits of a phonetic code, which has two characters per phone
MAX_WORD_DISTANCE_RATIO = 0.36  # of the length of the query's code
MAX_PHRASE_DISTANCE_RATIO = 0.2
COUNT_WEIGHT = 0.25  # edits offset by a factor of e in a phrase's occurrence count


class Phrase(NamedTuple):
    spoken: str
    pronunciation_text: str  # written text, whose capitals mark acronyms
    occurrence_count: int
    is_hinted: bool = False  # whether the user supplied `pronunciation_text`


class PhoneticMatch(NamedTuple):
    phrase: Phrase
    distance: float  # as a fraction of the length of the query's code


class PhoneticIndex:
    """`collect_phrases` is called only if the cache has no index for `profile_key`."""

    def __init__(self, profile_key: str, collect_phrases: Callable[[], list[Phrase]]) -> None:
        self._encoder = encoder = load_phonetic_encoder()

        def build_index(directory: Path) -> None:
            phrases = collect_phrases()
            encoder.prefetch_words(phrase.pronunciation_text for phrase in phrases)
            rows = [
                (code, *phrase)
                for phrase in phrases
                for code in encoder.encode_text(phrase.pronunciation_text)
            ]
            rows.sort(key=lambda row: len(row[0]))
            columns = [[row[index] for row in rows] for index in range(1 + len(Phrase._fields))]
            (directory / "columns.json").write_text(json.dumps(columns), "utf-8")

        inputs = encoder.fingerprint, profile_key
        entry = get_or_build_entry("phonetic-index", inputs, build_index, profile_key=profile_key)
        self._codes, *self._columns = json.loads((entry / "columns.json").read_bytes())
        self._lengths = np.fromiter(map(len, self._codes), int)
        spoken, _, occurrence_counts, is_hinted = self._columns
        self._count_bonuses = COUNT_WEIGHT * np.log1p(occurrence_counts)
        is_phrase = np.array([" " in text for text in spoken], bool) & ~np.array(is_hinted, bool)
        self._max_ratios = np.where(is_phrase, MAX_PHRASE_DISTANCE_RATIO, MAX_WORD_DISTANCE_RATIO)

    def find_matches(self, texts: Sequence[str]) -> list[list[PhoneticMatch]]:
        """Return the nearest phrases for each text, ranked by distance and occurrence count."""
        self._encoder.prefetch_words(texts)
        variants = list(map(self._encoder.encode_text, texts))
        hits = dict(self._search_codes(set(chain.from_iterable(variants))))
        results = []
        for codes in variants:
            matches: dict[Phrase, PhoneticMatch] = {}
            for _, row, distance in sorted(hit for code in codes for hit in hits[code]):
                phrase = Phrase(*(column[row] for column in self._columns))
                matches.setdefault(phrase, PhoneticMatch(phrase, distance))
            results.append(list(matches.values())[:MAX_MATCHES])
        return results

    def _search_codes(
        self, codes: set[str]
    ) -> Iterator[tuple[str, list[tuple[float, int, float]]]]:
        """Yield each code with the cost, row and distance of its best hits."""
        for length in set(map(len, codes)):
            batch = [code for code in codes if len(code) == length]
            limits = np.minimum(1 + self._max_ratios * length, MAX_DISTANCE)
            cutoff = int(limits.max(initial=0))
            rows = np.flatnonzero(abs(self._lengths - length) <= limits)
            choices = list(map(self._codes.__getitem__, rows.tolist()))
            table = cdist(
                batch, choices, scorer=Levenshtein.distance, score_cutoff=cutoff, dtype=np.uint8
            )
            for code, edits, is_hit in zip(batch, table, table <= limits[rows], strict=True):
                hit_rows, edits = rows[is_hit], edits[is_hit]
                costs = edits - self._count_bonuses[hit_rows]
                best = np.argsort(costs, kind="stable")[: 2 * MAX_MATCHES]
                columns = costs[best], hit_rows[best], edits[best] / length
                yield code, list(zip(*(column.tolist() for column in columns), strict=True))
