"""Reading a file as bytes or text: gzip, decoding, JSON, and the size limits."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Any

from asradapt.errors import AsradaptError
from asradapt.system.paths import StrPath

MAX_FILE_BYTES = 512 * 2**20  # after decompression; about 90 million words
MAX_LINES = 20_000_000
MAX_RECORDS = 2_000_000  # rows, objects or cues
MAX_VALUES = 20_000_000  # in one JSON value or one table
_BLOCK_BYTES = 2**22

_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *(f"cp{code_page}" for code_page in range(1250, 1258)),
]
_MIN_CONFIDENCE = 0.2  # below it chardet confuses code pages, as on a short list of names
# UTF-8 read as a code page, which happens when one file has both.
_MOJIBAKE = re.compile("Ã[¡-¿]|â€|√[©†®™]|‚Ä")
_ANSI_ESCAPE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class UnreadableFileError(AsradaptError):
    """A file that cannot be used. `reason` is the message without the file's name."""

    def __init__(self, path: StrPath, reason: str) -> None:
        super().__init__(path, reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.reason}"


def make_encoding_error(path: StrPath) -> UnreadableFileError:
    return UnreadableFileError(path, "not text in one known encoding; save it as UTF-8")


def check_size(byte_count: int, path: StrPath) -> None:
    if byte_count > MAX_FILE_BYTES:
        reason = f"over {MAX_FILE_BYTES // 2**20} MB when decompressed; split it into smaller files"
        raise UnreadableFileError(path, reason)


def check_count(count: int, limit: int, unit: str, path: StrPath) -> None:
    if count > limit:
        raise UnreadableFileError(path, f"over {limit:,} {unit}; split it into smaller files")


@contextmanager
def open_decompressed(path: StrPath) -> Iterator[BufferedIOBase]:
    """Open `path`, through gzip if it ends in .gz. Read errors become UnreadableFileError."""
    path = Path(path)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UnreadableFileError(path, "corrupt gzip file; compress or copy it again") from error
    except UnicodeError as error:
        raise make_encoding_error(path) from error
    except OSError as error:
        raise UnreadableFileError(path, f"{error.strerror}; check the path") from error


def read_bytes(path: StrPath) -> bytes:
    content = BytesIO()
    with open_decompressed(path) as file:
        check_size(Path(path).stat().st_size, path)
        while block := file.read(_BLOCK_BYTES):
            content.write(block)
            check_size(content.tell(), path)
    return content.getvalue()


def detect_encoding(content: bytes, path: StrPath) -> str:
    import chardet

    result = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )
    if not result["encoding"] or (content and result["confidence"] < _MIN_CONFIDENCE):
        raise make_encoding_error(path)
    return result["encoding"]


def decode_text(content: bytes, path: StrPath, encoding: str | None = None) -> str:
    """Return the text with "\\n" line ends and no BOM. `encoding` is detected if it is None."""
    encoding = encoding or detect_encoding(content, path)
    try:
        text = content.decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise make_encoding_error(path) from error
    text = text.rstrip("\0\x1a")  # padding, and the end-of-file marker of DOS
    if "\0" in text or (not encoding.startswith(("utf", "ascii")) and _MOJIBAKE.search(text)):
        raise make_encoding_error(path)
    # Windows turns "\r\n" into "\r\r\n" when it is written in text mode.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    check_count(text.count("\n"), MAX_LINES, "lines", path)
    return strip_ansi_escapes(text.replace("\ufeff", ""))  # concatenated files have a BOM each


def strip_ansi_escapes(text: str) -> str:
    return _ANSI_ESCAPE.sub("", text) if "\x1b" in text else text


def read_text(path: StrPath) -> str:
    return decode_text(read_bytes(path), path)


def iterate_lines(text: str) -> Iterator[str]:
    """Yield the items of `text.split("\\n")` without holding them all in memory."""
    start = 0
    while (end := text.find("\n", start + _BLOCK_BYTES)) >= 0:
        yield from text[start:end].split("\n")
        start = end + 1
    yield from text[start:].split("\n")


def parse_json(text: str, path: StrPath, first_line: int = 1) -> Any:
    """Parse JSON `text`, which begins at line `first_line` of the file."""
    if len(text) > MAX_VALUES:
        check_count(sum(map(text.count, ",[{")), MAX_VALUES, "JSON values", path)
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        reason = f"line {first_line + error.lineno - 1} is not JSON ({error.msg}); correct it"
        raise UnreadableFileError(path, reason) from error
    except (ValueError, RecursionError) as error:
        reason = f"line {first_line} has JSON nested too deeply or a number too long; correct it"
        raise UnreadableFileError(path, reason) from error


def parse_json_lines(text: str, path: StrPath) -> Iterator[tuple[int, dict[str, Any]]]:
    check_count(text.count("}\n"), MAX_RECORDS, "records", path)
    for line_number, line in enumerate(iterate_lines(text), 1):
        if line := line.strip():
            record = parse_json(line, path, line_number)
            if not isinstance(record, dict):
                reason = f"line {line_number} is not a JSON object; write one {{...}} on each line"
                raise UnreadableFileError(path, reason)
            yield line_number, record


def read_json_lines(path: StrPath) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line number and the object of each nonblank line of a JSON Lines file."""
    return parse_json_lines(read_text(path), path)
