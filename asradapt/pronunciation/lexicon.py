"""A pronunciation lexicon in the phone set of its recognizer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

type Phones = tuple[int, ...]  # phone ids start at 1


@dataclass(frozen=True)
class Lexicon:
    """One row per pronunciation, so a word may have several rows."""

    words: list[str]
    phones: NDArray[np.int16]  # padded on the right with 0

    @classmethod
    def from_entries(cls, entries: Iterable[tuple[str, Phones]]) -> Self:
        pairs = list(entries)
        lengths = np.array([len(phones) for _, phones in pairs], np.int64)
        table = np.zeros((len(pairs), lengths.max(initial=1)), np.int16)
        flat = chain.from_iterable(phones for _, phones in pairs)
        table[np.arange(table.shape[1]) < lengths[:, None]] = np.fromiter(flat, np.int16)
        return cls([word for word, _ in pairs], table)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.count_nonzero(self.phones, axis=1)

    @cached_property
    def rows_by_word(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, word in enumerate(self.words):
            rows.setdefault(word, []).append(row)
        return rows

    def __contains__(self, word: str) -> bool:
        return word in self.rows_by_word

    def get_pronunciations(self, word: str) -> list[Phones]:
        rows = self.rows_by_word.get(word, [])
        return [tuple(self.phones[row, : self.lengths[row]].tolist()) for row in rows]

    def select_rows(self, rows: Iterable[int]) -> Self:
        row_indices = list(rows)
        return type(self)([self.words[row] for row in row_indices], self.phones[row_indices])

    def __add__(self, other: Self) -> Self:
        width = max(self.phones.shape[1], other.phones.shape[1])
        tables = [np.pad(t, ((0, 0), (0, width - t.shape[1]))) for t in (self.phones, other.phones)]
        return type(self)(self.words + other.words, np.concatenate(tables))

    def save(self, path: Path) -> None:
        words = np.frombuffer("\n".join(self.words).encode(), np.uint8)
        np.savez(path, words=words, phones=self.phones)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(arrays["words"].tobytes().decode().split("\n"), arrays["phones"])
