"""ARPA, the text format in which toolkits exchange n-gram models."""

import gzip
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np

from asradapt.errors import AsradaptError
from asradapt.ngram.batches import split_batches
from asradapt.ngram.model import NgramModel, NgramTable
from asradapt.system.atomic import write_file_atomically
from asradapt.system.parallel import map_in_threads
from asradapt.system.paths import StrPath
from asradapt.text.readers.files import UnreadableFileError
from asradapt.text.readers.streaming import read_text_blocks

_HEADER_PATTERN = re.compile(rb"^[ \t]*\\data\\\s+ngram\s+1\s*=", re.MULTILINE | re.IGNORECASE)
_HEADER_SEARCH_BYTES = 2**16


def has_arpa_header(text: bytes) -> bool:
    return bool(_HEADER_PATTERN.search(text, 0, _HEADER_SEARCH_BYTES))


def is_arpa(path: StrPath) -> bool:
    """Return whether the file starts with an ARPA header, whatever its name."""
    if not Path(path).is_file():  # looking into a pipe would use up its text
        return False
    try:
        with closing(read_text_blocks(path, _HEADER_SEARCH_BYTES)) as blocks:
            return has_arpa_header(next(blocks, b""))
    except UnreadableFileError:
        return False


def read_arpa(path: StrPath, *, keep_case: bool = False) -> NgramModel:
    """Read any toolkit's ARPA file, plain or gzipped.

    A model entirely in upper case is converted to lower case, unless `keep_case` is set.
    """
    from asradapt.ngram.arpa_parser import parse_arpa

    model = parse_arpa(read_text_blocks(path), path)
    return model.to_lower_case() if not keep_case and model.is_upper_case else model


def validate_arpa_output(path: Path, inputs: Iterable[Path]) -> None:
    """Raise if `path` is one of `inputs`, or exists and is not an ARPA model."""
    if path.is_dir():
        raise AsradaptError(f"{path}: this is a directory. Name a file, such as model.arpa.")
    if not path.is_file():
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise AsradaptError(f"{path}: this is also an input. Choose another name for the output.")
    if path.stat().st_size and not is_arpa(path):
        raise AsradaptError(f"{path}: it exists and is not an ARPA model. Choose another name.")


def write_arpa(model: NgramModel, path: StrPath) -> None:
    """Write atomically, gzipped if the name ends in .gz."""
    path = Path(path)
    is_gzipped = path.suffix.lower() == ".gz"
    with (
        write_file_atomically(path) as temp_path,
        temp_path.open("wb") as raw_file,
        gzip.GzipFile("", "wb", 1, raw_file, mtime=0) if is_gzipped else raw_file as file,
    ):
        file.writelines(_serialize_arpa(model, path))


def _serialize_arpa(model: NgramModel, path: Path) -> Iterator[bytes]:
    import polars as pl

    from asradapt.ngram.tokenizer import SPACES

    words = pl.Series(model.words, dtype=pl.String)
    unwritable = words.filter(words.str.contains_any([*SPACES, "\n"]) | (words == ""))
    if len(unwritable):
        raise AsradaptError(f"{path}: ARPA cannot hold the word {unwritable[0]!r}. Split it first.")
    if model.order == 1:  # kenlm rejects a file with no bigram section
        empty = np.empty(0, np.float32)
        unigrams = replace(model.tables[0], log10_backoff=np.zeros(len(words), np.float32))
        model = NgramModel(model.words, [unigrams, NgramTable(np.arange(0), empty, empty)])

    def format_lines(order: int, batch: slice) -> bytes:
        table, ngrams = model.tables[order - 1], model.get_ngrams(order, batch)
        word_columns = pl.DataFrame({str(i): words.gather(ngrams[:, i]) for i in range(order)})
        columns = {
            "prob": pl.Series(np.minimum(table.log10_prob[batch], 0)),
            "ngram": word_columns.select(pl.concat_str(pl.all(), separator=" ")).to_series(),
        }
        if order < model.order:
            columns["backoff"] = pl.Series(table.log10_backoff[batch])
        buffer = BytesIO()
        pl.DataFrame(columns).write_csv(
            buffer, include_header=False, separator="\t", quote_style="never"
        )
        return buffer.getvalue()

    yield b"\\data\\\n"
    for order, count in enumerate(model.counts, 1):
        yield b"ngram %d=%d\n" % (order, count)
    for order, count in enumerate(model.counts, 1):
        yield b"\n\\%d-grams:\n" % order
        yield from map_in_threads(partial(format_lines, order), split_batches(count))
    yield b"\n\\end\\\n"
