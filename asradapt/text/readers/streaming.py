"""Reading a text file of any size in blocks of a few megabytes."""

import codecs
from collections.abc import Generator, Iterator
from functools import partial
from io import BytesIO

from asradapt.system.paths import StrPath
from asradapt.text.readers.files import detect_encoding, make_encoding_error, open_decompressed

BLOCK_BYTES = 1 << 21
SAMPLE_BYTES = 1 << 24  # the encoding is detected from the first sample that is not ASCII


def read_text_blocks(path: StrPath, block_bytes: int = BLOCK_BYTES) -> Generator[bytes]:
    """Yield the text as UTF-8, in blocks of complete lines, with LF line ends and no BOM."""
    pending: list[bytes] = []
    for text in _read_utf8_blocks(path, block_bytes):
        if b"\0" in text:
            raise make_encoding_error(path)
        # A carriage return at the very end may be the first half of CRLF.
        if end := (text.rfind(b"\n") + 1) or (text.rfind(b"\r", 0, -1) + 1):
            yield _normalize_newlines(b"".join([*pending, text[:end]]))
            pending.clear()
        pending.append(text[end:])
    if last := b"".join(pending):
        yield _normalize_newlines(last)


def _normalize_newlines(text: bytes) -> bytes:
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text.replace(codecs.BOM_UTF8, b"")  # concatenated files have a BOM each


def _is_ascii_text(sample: bytes) -> bool:
    return bool(sample) and sample.isascii() and b"\0" not in sample


def _read_utf8_blocks(path: StrPath, block_bytes: int) -> Iterator[bytes]:
    with open_decompressed(path) as file:
        while _is_ascii_text(sample := file.read(SAMPLE_BYTES) + file.readline()):
            yield from iter(partial(BytesIO(sample).read, block_bytes), b"")
        # In UTF-16 and UTF-32, the byte that ends a line may be only the start of a character.
        encoding = detect_encoding(sample.removesuffix(b"\n") if len(sample) % 2 else sample, path)
        decoder = codecs.getincrementaldecoder(encoding)()
        for source in (BytesIO(sample), file):
            while block := source.read(block_bytes):
                text = decoder.decode(block)
                yield block if encoding == "utf-8" else text.encode()
        decoder.decode(b"", final=True)  # raises if the file ends inside a character
