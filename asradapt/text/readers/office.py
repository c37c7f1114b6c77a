"""Extracting the body text of Word, OpenDocument, RTF, EPUB and PowerPoint files."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asradapt.text.readers.files import UnreadableFileError, check_count, check_size, read_bytes

if TYPE_CHECKING:
    from anydoc import Block, Inline

MAX_XML_TAGS = 4_000_000  # in a Word file; anydoc has limits of its own
MAX_RTF_CONTROL_WORDS = 3_000_000

_WORD_CHILD_KEYS = ("sections", "elements", "rows", "cells", "items", "content", "nested")
_WORD_NOTE_TYPES = ("footnote", "endnote")  # office_oxide returns comments as endnotes
# anydoc reads RTF's hidden text and tracked deletions as ordinary text.
_RTF_INVISIBLE_RUN = re.compile(
    rb"\\(?<!\\\\)(?:v|deleted)1?(?![a-z\d])(?:[^\\{}]++|\\(?!v0|deleted0|plain).)*+", re.DOTALL
)
# It does the same with OpenDocument's comments and hidden text.
_ODT_COMMENT = re.compile(
    rb"<office:annotation[ >](?:[^<]++|<(?!/?office:annotation[ >]))*+</office:annotation>"
)
_ODT_STYLE = re.compile(rb'<style:style [^<>]*?style:name="([^"<>]*)"[^<>]*>\s*(<[^<>]*>)')
_ODT_SPAN = re.compile(rb'<text:span text:style-name="([^"<>]*)">[^<]*</text:span>')


def read_docx(path: Path) -> str:
    """Return the visible body text, with tracked changes accepted."""
    # Unlike anydoc, office_oxide omits hidden text and keeps a paragraph with a text box intact.
    import office_oxide

    content = read_bytes(path)
    with _report_corruption(path):
        _check_archive_size(content, path)
        document = office_oxide.Document.from_bytes(content, "docx").to_ir()
    return "".join(_iterate_word_text(document)).strip()


def read_office_document(path: Path) -> str:
    """Return the body text of an ODT, RTF, EPUB or PPTX file, with any speaker notes."""
    import anydoc

    content = read_bytes(path)
    if content.startswith(b"{\\rtf"):
        check_count(content.count(b"\\"), MAX_RTF_CONTROL_WORDS, "RTF control words", path)
        content = _RTF_INVISIBLE_RUN.sub(b"", content)
    with _report_corruption(path):
        try:
            if anydoc.format_from_bytes(content) == "odt":
                content = _remove_invisible_odt_text(content, path)
            document = anydoc.to_document(content)
        except anydoc.ResourceLimitError as error:
            raise UnreadableFileError(path, f"{error}; split it into smaller files") from error
    return "\n\n".join(filter(str.strip, _iterate_paragraphs(document.blocks)))


@contextmanager
def _report_corruption(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableFileError:
        raise
    except Exception as error:  # zipfile and zlib alone raise a dozen types for a corrupt archive
        reason = "corrupt or encrypted file; save it again, without a password"
        raise UnreadableFileError(path, reason) from error


def _remove_invisible_odt_text(content: bytes, path: Path) -> bytes:
    """Return the archive with only its XML parts, and without comments or hidden spans."""
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(output, "w") as copy:
        parts = [
            part for part in archive.infolist() if part.filename.endswith((".xml", "mimetype"))
        ]
        check_size(sum(part.file_size for part in parts), path)
        for part in parts:
            copy.writestr(part.filename, _remove_invisible_odt_elements(archive.read(part)))
    return output.getvalue()


def _remove_invisible_odt_elements(xml: bytes) -> bytes:
    hidden_styles = {
        style[1] for style in _ODT_STYLE.finditer(xml) if b'display="none"' in style[2]
    }
    if hidden_styles:
        xml = _ODT_SPAN.sub(lambda span: b"" if span[1] in hidden_styles else span[0], xml)
    return _ODT_COMMENT.sub(b"", xml)


def _check_archive_size(content: bytes, path: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(sum(entry.file_size for entry in archive.infolist()), path)
        tag_count = 0
        for entry in archive.infolist():
            if "/media/" not in entry.filename:
                with archive.open(entry) as part:
                    while block := part.read(2**22):
                        tag_count += block.count(b"<")
                        check_count(tag_count, MAX_XML_TAGS, "XML tags", path)


def _iterate_word_text(node: dict[str, Any]) -> Iterator[str]:
    node_type = node.get("type")
    if node_type == "text":
        yield node["text"]
    elif node_type == "line_break":
        yield "\n"
    elif node_type not in _WORD_NOTE_TYPES:
        for key in _WORD_CHILD_KEYS:
            children = node.get(key) or []
            for child in children if isinstance(children, list) else [children]:
                yield from _iterate_word_text(child)
        if node_type in ("paragraph", "heading") and node.get("content"):
            yield "\n\n"


def _iterate_paragraphs(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if block.content:
            yield "".join(_iterate_inline_text(block.content))
        elif block.list:
            for item in block.list.items:
                yield from _iterate_paragraphs(item.blocks)
        elif block.table:
            for cell in (slot.cell for row in block.table.grid for slot in row):
                yield from _iterate_paragraphs(cell.blocks if cell else [])
        else:
            yield from _iterate_paragraphs(block.blocks or [])


def _iterate_inline_text(inlines: Iterable[Inline]) -> Iterator[str]:
    for inline in inlines:
        if inline.kind == "text":
            yield inline.text or ""
        elif inline.kind == "line_break":
            yield "\n"
        else:
            yield from _iterate_inline_text(inline.content or [])
