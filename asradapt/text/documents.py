"""Finding the documents in files and directories, each with its topic."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from asradapt.system.paths import StrPath, to_paths
from asradapt.system.walk import is_hidden, walk_files
from asradapt.text.readers.dehyphenation import dehyphenate_text
from asradapt.text.readers.files import UnreadableFileError, read_text, strip_ansi_escapes
from asradapt.text.readers.mail import read_email
from asradapt.text.readers.markup import read_html, read_markdown
from asradapt.text.readers.office import read_docx, read_office_document
from asradapt.text.readers.pdf import read_pdf
from asradapt.text.readers.records import Record, make_timed_record, read_json_records, read_table
from asradapt.text.readers.subtitles import read_subtitles
from asradapt.text.readers.transcripts import parse_transcript


@dataclass(frozen=True)
class Document:
    id: str
    text: str
    topic: str | None
    source: str
    times: tuple[tuple[int, float, float], ...] = ()  # offset in text, start_s, end_s


@dataclass(frozen=True)
class SkippedFile:
    path: str
    reason: str


_PROSE_READERS: dict[str, Callable[[Path], str]] = {
    **dict.fromkeys([".md", ".markdown", ".mdx"], read_markdown),
    **dict.fromkeys([".html", ".htm", ".xhtml"], read_html),
    **dict.fromkeys([".odt", ".rtf", ".epub", ".pptx"], read_office_document),
    ".docx": read_docx,
    ".eml": read_email,
    ".pdf": read_pdf,
}
_RECORD_READERS: dict[str, Callable[[Path], Iterable[Record]]] = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_records),
    **dict.fromkeys([".csv", ".tsv"], read_table),
    **dict.fromkeys(
        [".srt", ".vtt", ".sbv"], lambda path: [make_timed_record(read_subtitles(path))]
    ),
}
_PLAIN_SUFFIXES = {"", ".txt", ".text", ".rst", ".org", ".adoc", ".arpa", ".lm"}
# Formats that are not read, and the format to save each in.
_UNSUPPORTED_SUFFIXES = {
    **dict.fromkeys([".doc", ".pages"], ".docx"),
    **dict.fromkeys([".ppt", ".odp"], ".pptx"),
    **dict.fromkeys([".xls", ".xlsx", ".ods", ".numbers"], ".csv"),
    **dict.fromkeys([".msg", ".mbox"], ".eml"),
    **dict.fromkeys([".ass", ".ssa", ".ttml"], ".srt"),
}
_GENERATED_DIRECTORIES = {"__MACOSX", "__pycache__", "node_modules"}
_ARPA_HEADER = re.compile(r"^[ \t]*\\data\\\s+ngram\s+1\s*=", re.MULTILINE)
_ARPA_HEADER_CHARS = 8192
_WHITESPACE_BYTES = b" \t\n\r\v\f"
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_LINE_BLOCK = re.compile(r"(?s:.{1,512})[^\n]*")


def read_documents(
    sources: Iterable[StrPath] | StrPath,
    *,
    left_out: list[SkippedFile] | None = None,
    keep_duplicates: bool = False,
) -> Iterator[Document]:
    """Yield the documents in files and directories, in a deterministic order.

    The topic is the record's own, or else the first-level subdirectory of a source. An unreadable
    file raises if it is one of `sources`, and is appended to `left_out` if it was found in a
    directory. A duplicate of a document within one topic is appended to `left_out` too.
    """
    skipped = [] if left_out is None else left_out
    topics: dict[str, str] = {}  # "Law" and "law" are one topic, under its first spelling
    first_ids: dict[tuple[str | None, bytes], str] = {}
    for source in to_paths(sources):
        for document in _read_source(source, skipped):
            if document.topic:
                name = get_topic_key(document.topic)
                if topics.setdefault(name, document.topic) != document.topic:
                    document = replace(document, topic=topics[name])
            if not keep_duplicates:
                content = document.text.encode().translate(None, _WHITESPACE_BYTES)
                key = (document.topic, hashlib.sha1(content).digest())
                if key in first_ids:
                    skipped.append(SkippedFile(document.source, f"duplicate of {first_ids[key]}"))
                    continue
                first_ids[key] = document.id
            yield document


def get_topic_key(topic: str) -> str:
    """Return a key that is equal for spellings of one topic, such as "Law" and "law."."""
    return unicodedata.normalize("NFKC", topic).casefold().strip().rstrip(".")


def is_plain_text(path: Path) -> bool:
    suffixes = {*_PROSE_READERS, *_RECORD_READERS, *_UNSUPPORTED_SUFFIXES}
    return _get_format_suffix(path) not in suffixes


def decode_file_name(name: str) -> str:
    """Return a file name or path as it is shown and stored: valid Unicode, in NFC."""
    return _normalize_nfc(os.fsencode(name).decode(errors="replace"))


def _read_source(source: Path, skipped: list[SkippedFile]) -> Iterator[Document]:
    if not source.is_dir():
        yield from _read_file(source, None, skipped)
        return
    if _is_profile(source):
        raise UnreadableFileError(source, "is a profile; pass the documents themselves")
    for path in _find_files(source, skipped):
        subdirectories = path.relative_to(source).parts[:-1]
        topic = decode_file_name(subdirectories[0]) if subdirectories else None
        try:
            yield from _read_file(path, topic, skipped)
        except UnreadableFileError as error:
            skipped.append(SkippedFile(str(path), error.reason))


def _find_files(directory: Path, skipped: list[SkippedFile]) -> Iterator[Path]:
    def skip_path(path: Path, reason: str) -> None:
        if path == directory:
            raise UnreadableFileError(path, reason)
        skipped.append(SkippedFile(str(path), reason))

    def is_excluded(path: Path) -> bool:
        if reason := _get_skip_reason(path):
            skip_path(path, reason)
        return bool(reason)

    return walk_files(
        directory,
        is_excluded=is_excluded,
        on_error=skip_path,
        on_loop=lambda link: skip_path(link, "a link to a directory that contains it"),
    )


def _get_skip_reason(path: Path) -> str | None:
    if is_hidden(path) or path.name in _GENERATED_DIRECTORIES:
        return "hidden or generated by a tool"
    if path.name.startswith("~$") or path.name.endswith("~"):
        return "an editor's temporary file"
    if path.is_dir():
        return "a profile" if _is_profile(path) else None
    if not path.is_file():
        return "a broken link, a pipe or a device"
    if is_plain_text(path) and _get_format_suffix(path) not in _PLAIN_SUFFIXES:
        return "not a document format"
    return None


def _is_profile(directory: Path) -> bool:
    return (directory / "profile.json").is_file()


def _get_format_suffix(path: Path) -> str:
    """Return the suffix that identifies the format. "notes 3.1" and "Dr. Who" have none."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix if re.fullmatch(r"\.\d?[a-z][a-z\d]*", suffix) else ""


def _read_file(path: Path, topic: str | None, skipped: list[SkippedFile]) -> Iterator[Document]:
    """Yield all the documents of a file, or raise before yielding any."""
    source = decode_file_name(str(path))
    documents = [_make_document(record, source, topic) for record in _read_records(path)]
    if not any(_LETTER_OR_DIGIT.search(document.text) for document in documents):
        raise UnreadableFileError(path, "contains no text; remove it or add text")
    for document in documents:
        if document.text and not document.text.isspace():
            yield document
        else:
            skipped.append(SkippedFile(f"{path} ({document.id})", "empty"))


def _read_records(path: Path) -> Iterable[Record]:
    suffix = _get_format_suffix(path)
    if suffix in _UNSUPPORTED_SUFFIXES:
        reason = f"{suffix} is not supported; save it as {_UNSUPPORTED_SUFFIXES[suffix]} or .txt"
        raise UnreadableFileError(path, reason)
    if suffix in _RECORD_READERS:
        return _RECORD_READERS[suffix](path)
    text = _PROSE_READERS.get(suffix, _read_plain_text)(path)
    cues = parse_transcript(text, path)
    return [Record(text) if cues is None else make_timed_record(cues)]


def _read_plain_text(path: Path) -> str:
    text = read_text(path)
    if _ARPA_HEADER.search(text[:_ARPA_HEADER_CHARS]):
        reason = "an ARPA language model, not text; pass it to --general or to mix"
        raise UnreadableFileError(path, reason)
    return dehyphenate_text(text)


def _make_document(record: Record, source: str, topic: str | None) -> Document:
    times = []
    offset = 0
    for cue in record.cues:
        times.append((offset, cue.start_s, cue.end_s))
        offset += len(_clean_text(cue.text)) + 1
    return Document(
        id=record.id or (f"{source}:{record.number}" if record.number else source),
        text=_clean_text(record.text),
        topic=_normalize_nfc(record.topic) if record.topic else topic,
        source=source,
        times=tuple(times),
    )


def _clean_text(text: str) -> str:
    text = strip_ansi_escapes(text).replace("\0", "")  # JSON can encode both
    # In blocks, because most then pass Unicode's quick check and need no normalization.
    return text if text.isascii() else _LINE_BLOCK.sub(lambda lines: _normalize_nfc(lines[0]), text)


def _normalize_nfc(text: str) -> str:
    """macOS file names and some PDFs have decomposed accents."""
    return unicodedata.normalize("NFC", text)
