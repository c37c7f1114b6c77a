"""Extracting the text layer of a PDF."""

import re
from collections import Counter
from pathlib import Path

from asradapt.text.readers.dehyphenation import dehyphenate_text
from asradapt.text.readers.files import UnreadableFileError, check_size, read_bytes


def read_pdf(path: Path) -> str:
    import pypdfium2

    pages = []
    char_count = 0
    try:
        with pypdfium2.PdfDocument(read_bytes(path)) as pdf:
            for page in pdf:
                pages.append(page.get_textpage().get_text_range().replace("\r\n", "\n"))
                page.close()
                char_count += len(pages[-1])
                check_size(char_count, path)
    except pypdfium2.PdfiumError as error:
        reason = "corrupt or encrypted PDF; save it again, without a password"
        raise UnreadableFileError(path, reason) from error
    # PDFium replaces a hyphen at the end of a line, and that line break, with a control character.
    text = re.sub("[\ufffe\x02]", "-\n", "\n".join(_remove_running_headers(pages)))
    if not text.strip():
        raise UnreadableFileError(path, "scanned PDF with no text; run OCR on it first")
    return dehyphenate_text(text)


def _remove_running_headers(pages: list[str]) -> list[str]:
    """Remove a page's first and last line if many pages have them, ignoring numbers."""
    page_lines = [page.strip().split("\n") for page in pages]
    counts = Counter(
        line for lines in page_lines for line in {_mask_numbers(lines[0]), _mask_numbers(lines[-1])}
    )
    for lines in page_lines:
        for index in (0, -1):
            if len(lines) > 1 and counts[_mask_numbers(lines[index])] >= max(3, len(pages) / 3):
                del lines[index]
    return ["\n".join(lines) for lines in page_lines]


def _mask_numbers(line: str) -> str:
    return re.sub(r"\d+", "0", line.strip())
