"""Reading ARPA text: lenient about layout, strict about anything that would change a score."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.ngram.corpus import create_vocabulary, encode_words
from asradapt.ngram.model import BOS, EOS, LOG10_ZERO, MAX_ORDER, NO_WORD, UNK, NgramModel
from asradapt.ngram.table_builder import NgramList, build_model, concatenate_ngram_lists
from asradapt.ngram.tokenizer import split_words
from asradapt.system.parallel import map_in_threads
from asradapt.system.paths import StrPath

DATA, END = "\\data\\", "\\end\\"
_HEADING = re.compile(rb"\\(?:data\\|end\\|\d{1,3}-grams:)(?=[ \t]*$)", re.MULTILINE)
_COUNT = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,12})")
_SPECIAL_WORD_ALIASES = {UNK: ("<UNK>", "[unk]", "[UNK]", "<Unk>"), BOS: ("<S>",), EOS: ("</S>",)}
ROUNDING_LOG10 = 0.01  # IRSTLM writes some probabilities of 1 as slightly more


class _ParseError(Exception):
    """Its arguments are a line number and the cause."""


class _SectionChunk(NamedTuple):
    """Some of the lines under a heading."""

    heading: str
    heading_line: int
    first_line: int
    text: bytes


class _Entries(NamedTuple):
    words: list[pl.Series]  # a column for each word of the n-grams
    log10_prob: NDArray[np.float32]
    log10_backoff: NDArray[np.float32]
    lines: NDArray[np.int64]


def parse_arpa(blocks: Iterable[bytes], path: StrPath) -> NgramModel:
    """Parse `blocks` of complete lines. `path` names the file in errors."""
    try:
        words, lists = _read_sections(_split_sections(blocks))
    except _ParseError as error:
        line, reason = error.args
        raise AsradaptError(f"{path}: line {line}: {reason}.") from None
    while len(lists) > 1 and not len(lists[-1].ngrams) and not lists[-2].log10_backoff.any():
        lists.pop()
    model = build_model(words, lists)
    top = model.tables[-1]
    model.tables[-1] = replace(top, log10_backoff=np.zeros(len(top.keys), np.float32))
    return model


def _split_sections(blocks: Iterable[bytes]) -> Iterator[_SectionChunk]:
    """Yield the text from `DATA` on. A chunk with an empty heading marks the end of the file."""
    heading, heading_line, line = "", 0, 1
    for block in blocks:
        start = 0
        for match in [*_HEADING.finditer(block), None]:
            if match:
                indent = block[block.rfind(b"\n", 0, match.start()) + 1 : match.start()]
                if indent.strip() or not (heading or match[0].decode() == DATA):
                    continue  # CMU's toolkit explains the headings in its preamble
            text = block[start : match.start() if match else None]
            if heading:
                yield _SectionChunk(heading, heading_line, line, text)
            line += text.count(b"\n")
            if match:
                heading, heading_line, start = match[0].decode(), line, match.end()
    yield _SectionChunk("", line, line, b"")


def _read_sections(chunks: Iterator[_SectionChunk]) -> tuple[list[str], list[NgramList]]:
    sections = groupby(chunks, lambda chunk: (chunk.heading, chunk.heading_line))
    (heading, line), section = next(sections)
    if heading != DATA:
        raise _ParseError(1, f"not an ARPA model, as no line says {DATA}. Make one with `estimate`")
    counts = _read_counts(section, line)

    words: list[str] = []
    lists: list[NgramList] = []
    (heading, line), section = next(sections)
    for order, (count, count_line) in enumerate(counts, 1):
        if not count and heading == END:
            break
        _expect_heading(f"\\{order}-grams:", heading, line)
        if order == 1:
            parts = list(map_in_threads(partial(_read_entries, order=1), section))
            spellings = pl.concat([part.words[0] for part in parts]).unique(maintain_order=True)
            words, word_ids = _build_vocabulary(spellings.to_list())
            # Casting to categories is a hash look-up that all threads share.
            categories = spellings.cast(pl.Categorical(pl.Categories.random()))
            codes = categories.to_physical().to_numpy()
            ids_by_code = np.full(int(codes.max(initial=0)) + 2, NO_WORD, np.int32)
            ids_by_code[codes] = word_ids
            to_list = partial(_encode_entries, categories=categories, ids_by_code=ids_by_code)
            ngram_lists = list(map(to_list, parts))
        else:
            entries = map_in_threads(partial(_read_entries, order=order), section)
            ngram_lists = list(map_in_threads(to_list, entries))
        lists.append(concatenate_ngram_lists(ngram_lists))
        (heading, line), section = next(sections)
        if heading and len(lists[-1].ngrams) != count:
            raise _ParseError(
                count_line,
                f"the count of {order}-grams is {count}, but {len(lists[-1].ngrams)} are listed. "
                "Correct the count, or make the file again",
            )
    _expect_heading(END, heading, line)
    return words, lists


def _expect_heading(expected: str, heading: str, line: int) -> None:
    if not heading:
        raise _ParseError(
            line, f"the file ends before {expected}, so it is truncated. Copy it again"
        )
    if heading != expected:
        raise _ParseError(
            line, f"found {heading} where the counts require {expected}. Correct them"
        )


def _read_counts(section: Iterable[_SectionChunk], heading_line: int) -> list[tuple[int, int]]:
    """Return the n-gram count that the header declares for each order, and its line number."""
    counts: list[tuple[int, int]] = []
    for chunk in section:
        for line, text in enumerate(chunk.text.decode().split("\n"), chunk.first_line):
            if not text.strip():
                continue
            match = _COUNT.fullmatch(text.strip())
            if not match or int(match[1]) != len(counts) + 1:
                raise _ParseError(
                    line, f"expected 'ngram {len(counts) + 1}=COUNT'. Correct the line"
                )
            if len(counts) == MAX_ORDER:
                raise _ParseError(line, f"the order is above {MAX_ORDER}. Use a lower-order model")
            counts.append((int(match[2]), line))
    if not counts or not counts[0][0]:
        raise _ParseError(heading_line, "the header counts no words. Make the file again")
    return counts


def _read_entries(chunk: _SectionChunk, order: int) -> _Entries:
    tokens = split_words(chunk.text)
    tokens = tokens.filter(tokens != "")
    ends = np.flatnonzero((tokens == "\n").to_numpy())
    starts = np.append(0, ends[:-1] + 1)
    nonblank_rows = np.flatnonzero(ends > starts)
    starts, widths, lines = (
        starts[nonblank_rows],
        (ends - starts)[nonblank_rows],
        nonblank_rows + chunk.first_line,
    )

    def check_rows(is_valid: NDArray[np.bool_], reason: str) -> None:
        if not is_valid.all():
            raise _ParseError(
                lines[np.argmin(is_valid)], f"{reason}. Correct it, or copy the file again"
            )

    def parse_numbers(indices: NDArray[np.int64]) -> NDArray[np.float32]:
        values = tokens.gather(indices).cast(pl.Float32, strict=False).to_numpy()  # else NaN
        return np.maximum(values, np.float32(LOG10_ZERO))

    has_backoff = widths == order + 2
    check_rows(has_backoff | (widths == order + 1), f"not a log probability and {order} word(s)")
    log10_prob = parse_numbers(starts)
    check_rows(log10_prob <= ROUNDING_LOG10, "the log probability is not a number of 0 or less")
    log10_backoff = np.zeros(len(starts), np.float32)
    log10_backoff[has_backoff] = parse_numbers(starts[has_backoff] + order + 1)
    check_rows(
        log10_backoff <= -LOG10_ZERO, "a word too many, or a back-off weight that is not a number"
    )
    words = [tokens.gather(starts + 1 + column) for column in range(order)]
    return _Entries(words, np.minimum(log10_prob, 0), log10_backoff, lines)


def _build_vocabulary(spellings: list[str]) -> tuple[list[str], NDArray[np.int32]]:
    """Return the model's words, and the word id of each of `spellings`."""
    vocabulary = create_vocabulary()
    spelling_set, renamed = set(spellings), {}
    for special, word_id in vocabulary.items():
        used = [name for name in (special, *_SPECIAL_WORD_ALIASES[word_id]) if name in spelling_set]
        if used:
            renamed[used[0]] = special
    normalized = list(map(partial(unicodedata.normalize, "NFC"), spellings))
    if normalized != spellings and len(set(normalized)) == len(spellings):
        spellings = normalized
    word_ids = encode_words(vocabulary, map(renamed.get, spellings, spellings, strict=True))
    return list(vocabulary), word_ids


def _encode_entries(
    entries: _Entries, categories: pl.Series, ids_by_code: NDArray[np.int32]
) -> NgramList:
    ngrams = np.empty((len(entries.lines), len(entries.words)), np.int32)
    for column, words in enumerate(entries.words):
        codes = words.cast(categories.dtype).to_physical().to_numpy()
        ngrams[:, column] = ids_by_code.take(codes, mode="clip")  # a new word gets a later code
        if len(unknown_rows := np.flatnonzero(ngrams[:, column] == NO_WORD)):
            word = words[int(unknown_rows[0])][:40]
            reason = f"the word {word!r} is not among the 1-grams. Add it there"
            raise _ParseError(entries.lines[unknown_rows[0]], reason)
    return NgramList(ngrams, entries.log10_prob, entries.log10_backoff)
