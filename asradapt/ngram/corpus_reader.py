"""Reading a corpus from files and directories without holding its text in memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unicodedata import normalize

from asradapt.errors import AsradaptError
from asradapt.ngram.arpa import has_arpa_header
from asradapt.ngram.batches import group_by_size
from asradapt.ngram.corpus import Corpus
from asradapt.system.parallel import map_in_processes
from asradapt.text.documents import SkippedFile, is_plain_text, read_documents
from asradapt.text.readers.streaming import BLOCK_BYTES, read_text_blocks
from asradapt.text.spoken import spoken_sentences

MAX_TOKENS = 2_000_000_000  # rows and counts are 32-bit
LARGE_FILE_BYTES = 1 << 24
TOKENIZED_PART_BYTES = 72_000_000  # about 12 million words
SPOKEN_PART_BYTES = 1_000_000


def read_corpus(sources: list[Path], *, tokenized: bool, lang: str) -> Corpus:
    """Read `sources` in spoken form, or if `tokenized`, verbatim with a sentence per line."""
    return Corpus.concatenate(read_corpora(sources, tokenized=tokenized, lang=lang))


def read_corpora(
    sources: list[Path], *, tokenized: bool, lang: str, left_out: list[SkippedFile] | None = None
) -> Iterator[Corpus]:
    """Yield the text of `read_corpus` in parts, each with its own vocabulary."""
    texts = _read_texts(sources, left_out, tokenized=tokenized)
    corpora: Iterator[Corpus]
    if tokenized:
        from asradapt.ngram.tokenizer import build_tokenized_corpus

        # Short documents are put together, as each block has a fixed cost.
        blocks = map(b"\n".join, group_by_size(texts, len, BLOCK_BYTES // 2))
        corpora = map(build_tokenized_corpus, group_by_size(blocks, len, TOKENIZED_PART_BYTES))
    else:
        parts = map(list, group_by_size(texts, len, SPOKEN_PART_BYTES))
        corpora = map_in_processes(partial(_build_spoken_corpus, lang=lang), parts)
    token_count = 0
    for corpus in corpora:
        token_count += len(corpus.ids)
        if token_count > MAX_TOKENS:
            raise AsradaptError(
                f"The text has over {MAX_TOKENS:,} words. Estimate parts and mix them."
            )
        yield corpus
    if not token_count:
        names = ", ".join(map(str, sources)) or "No text was named"
        raise AsradaptError(f"{names}: no words were found. Name a file or directory with text.")


def _build_spoken_corpus(texts: list[bytes], lang: str) -> Corpus:
    return Corpus.from_sentences(
        sentence
        for text in texts
        for sentence in spoken_sentences(normalize("NFC", text.decode()), lang)
    )


def _is_streamed(path: Path, tokenized: bool) -> bool:
    """Return whether `path` is read in blocks. Otherwise it is read as `train` reads it."""
    if path.is_dir() or not is_plain_text(path):
        return False
    return tokenized or not path.is_file() or path.stat().st_size > LARGE_FILE_BYTES


def _read_texts(
    sources: list[Path], left_out: list[SkippedFile] | None, *, tokenized: bool
) -> Iterator[bytes]:
    unstreamed = [source for source in sources if not _is_streamed(source, tokenized)]
    for source in sources:
        if source not in unstreamed:
            for index, block in enumerate(read_text_blocks(source)):
                if index == 0 and has_arpa_header(block):
                    raise AsradaptError(f"{source}: an ARPA model, not text. Give it to `mix`.")
                yield block
    for document in read_documents(unstreamed, left_out=left_out, keep_duplicates=tokenized):
        yield document.text.encode(errors="replace")
