"""Splitting UTF-8 text at white space, millions of words a second."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from asradapt.ngram.corpus import Corpus
from asradapt.ngram.model import BOS, EOS, SPECIAL_WORDS, UNK
from asradapt.system.parallel import map_in_threads

# The word separators, as in kenlm. A no-break space is part of its word.
SPACES = " \t\r\f\v\0"
_DROPPED = -1


def split_words(text: bytes) -> pl.Series:
    """Return the tokens of `text`, with a newline token per line and "" between two spaces."""
    for space in SPACES[1:]:
        text = text.replace(space.encode(), b" ")
    text = (text if text.endswith(b"\n") else text + b"\n").replace(b"\n", b" \n ")
    return pl.Series([text]).cast(pl.String).str.split(" ")[0]


def build_tokenized_corpus(blocks: Iterable[bytes]) -> Corpus:
    """Build a sentence from each non-blank line. <s> and </s> in the text are dropped."""
    dtype = pl.Categorical(pl.Categories.random())
    parts = list(map_in_threads(lambda text: split_words(text).cast(dtype), blocks))
    words, word_ids = _build_vocabulary(pl.concat(parts, rechunk=False).unique())

    # Allocate for a <s> per word. Pages that are never written use no memory.
    ids, end = np.empty(2 * sum(map(len, parts)), np.int32), 0
    while parts:
        sentences = _delimit_sentences(word_ids[parts.pop(0).to_physical().to_numpy()])
        ids[end : end + len(sentences)] = sentences
        end += len(sentences)
    return Corpus(words, ids[:end])


def _build_vocabulary(unique_tokens: pl.Series) -> tuple[list[str], NDArray[np.int32]]:
    """Return the words, sorted to be deterministic, and the word id of each category."""
    table = pl.DataFrame(
        {
            "code": unique_tokens.to_physical(),
            "word": unique_tokens.cast(pl.String).str.normalize("NFC"),
        }
    )
    roles = {"\n": EOS, "": _DROPPED, "<s>": _DROPPED, "</s>": _DROPPED, SPECIAL_WORDS[UNK]: UNK}
    has_role = pl.col("word").is_in(list(roles))
    word_ids = np.empty(int(table["code"].to_numpy().max()) + 1, np.int32)
    for code, word in table.filter(has_role).iter_rows():
        word_ids[code] = roles[word]
    codes, spellings = table.filter(~has_role).sort("word").get_columns()
    is_new = (spellings != spellings.shift()).fill_null(True)
    word_ids[codes.to_numpy()] = np.cumsum(is_new.to_numpy()) + len(SPECIAL_WORDS) - 1
    return [*SPECIAL_WORDS, *spellings.filter(is_new).to_list()], word_ids


def _delimit_sentences(ids: NDArray[np.int32]) -> NDArray[np.int32]:
    """Insert BOS before each EOS-terminated line, and drop blank lines."""
    ids = ids[ids != _DROPPED]
    is_end = ids == EOS
    is_line_start = np.append(True, is_end[:-1])
    is_nonblank = ~(is_end & is_line_start)
    return np.insert(ids[is_nonblank], np.flatnonzero(is_line_start[is_nonblank]), BOS)
