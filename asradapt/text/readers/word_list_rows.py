"""Splitting a word list into columns, whether it was typed or saved from a spreadsheet."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from asradapt.text.readers.files import UnreadableFileError
from asradapt.text.readers.tables import MAX_TITLE_ROWS

type NumberedLine = tuple[int, str]

# Column names, in lower case and without anything but letters.
_COLUMN_NAMES = {
    "written": re.compile(
        r"(word|term|terme|phrase|mot|keyword|hotword|name|nom|expression)s?|written(form|as)?"
        r"|vocabulary|spelling|text"
    ),
    "sounds_like": re.compile(r"(sound|pron|phonetic|spoken|sepron).*"),
    "boost": re.compile(r"boost.*|weight|poids"),
    "ignored": re.compile(r"|id|(note|remark|comment|definition|description)s?|category"),
}
_DEFAULT_COLUMNS = ["written", "sounds_like", "boost"]
_SPREADSHEET_SUFFIXES = {".csv", ".tsv"}
_QUOTED_CELL = re.compile(r'"[^"]*"')
_UNCLOSED_QUOTE = re.compile(r'(?:^|[,;\t|] *)"(?:[^"]|"")*+$')


class Row(NamedTuple):
    line_number: int
    written: str
    sounds_like: str
    boost: str


def split_rows(lines: list[NumberedLine], path: Path) -> list[Row]:
    """Return the rows of entries, without title rows, headers and empty rows."""
    lines = [(number, line) for number, line in lines if line.strip(',;|\t" ')]
    if header := _find_header(lines, path):
        header_index, delimiter, columns = header
        header_cells = _split_cells(lines[header_index], delimiter, path)
        lines = lines[header_index + 1 :]
    else:
        delimiter, columns, header_cells = _detect_delimiter(lines, path), _DEFAULT_COLUMNS, []
    rows = []
    for line in lines:
        cells = _split_cells(line, delimiter, path)
        if cells == header_cells:
            continue
        if delimiter == "," and columns[-1] == "boost" and len(cells) == len(columns) + 1:
            cells[-2:] = [",".join(filter(None, cells[-2:]))]  # an unquoted decimal comma
        if any(cells[len(columns) :]):
            reason = f"line {line[0]}: too many columns; write Word | sounds like | boost"
            raise UnreadableFileError(path, reason)
        by_column = dict(zip(columns, cells, strict=False))
        rows.append(Row(line[0], *(by_column.get(column, "") for column in _DEFAULT_COLUMNS)))
    return rows


def _find_header(lines: list[NumberedLine], path: Path) -> tuple[int, str, list[str]] | None:
    """Return the header's index in `lines`, its delimiter, and the role of each column."""
    for index, line in enumerate(lines[:MAX_TITLE_ROWS]):
        for delimiter in filter(line[1].__contains__, "|\t;,"):
            cells = _split_cells(line, delimiter, path)
            roles = [_get_column_role(cell) for cell in cells]
            if "written" not in roles and None in roles and {"sounds_like", "boost"} <= {*roles}:
                roles[roles.index(None)] = "written"
            name_count = sum(bool(cell and role) for cell, role in zip(cells, roles, strict=True))
            if roles.count("written") != 1 or name_count < 2:
                continue
            if None in roles and "sounds_like" not in roles:  # it could be that column
                reason = (
                    f"line {line[0]}: unknown column {cells[roles.index(None)]!r}; "
                    "name the columns Word, Sounds like, Boost or Notes"
                )
                raise UnreadableFileError(path, reason)
            return index, delimiter, [role or "" for role in roles]
    # In a typed list, "Word" or "Name" on the first line can be an entry.
    if lines and path.suffix.lower() in _SPREADSHEET_SUFFIXES:
        first_line = lines[0][1]
        if re.fullmatch(r'"?[\w ]+"?', first_line) and _get_column_role(first_line) == "written":
            return 0, "", _DEFAULT_COLUMNS
    return None


def _get_column_role(cell: str) -> str | None:
    name = re.sub(r"[\W\d_]", "", cell.lower())
    return next((role for role, names in _COLUMN_NAMES.items() if names.fullmatch(name)), None)


def _detect_delimiter(lines: list[NumberedLine], path: Path) -> str:
    """Return "," or ";" if it separates columns, and "" if it can only be part of a phrase."""
    texts = [_QUOTED_CELL.sub('""', line) for _, line in lines]
    if any("|" in text or "\t" in text for text in texts):
        return ""
    is_spreadsheet = path.suffix.lower() in _SPREADSHEET_SUFFIXES
    for delimiter, separator in (";", ";"), (",", r"(?<!\d),(?! )|,(?![ \d])"):
        count = sum(bool(re.search(separator, text)) for text in texts)
        boost_row = re.compile(rf"[^{delimiter}]+{delimiter}[^{delimiter}\d]*{delimiter} *[\d.,]+")
        has_boost = any(map(boost_row.fullmatch, texts))
        if has_boost or (count and is_spreadsheet) or 2 * count > len(texts):
            return delimiter
    for (line_number, _), text in zip(lines, texts, strict=True):
        if text.count(", ") >= (1 if is_spreadsheet else 3):
            reason = (
                f"line {line_number}: the comma could be part of a phrase or separate columns; "
                "put one entry on each line, with quotes around a phrase or | between columns"
            )
            raise UnreadableFileError(path, reason)
    return ""


def _split_cells(line: NumberedLine, delimiter: str, path: Path) -> list[str]:
    """Split at `delimiter`; if that is "", at bars, or at tabs in a line that has no bar."""
    line_number, text = line
    if delimiter in ("", "|", "\t"):
        delimiter = "|" if "|" in _QUOTED_CELL.sub("", text) else "\t"
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if text.count('"') % 2 and _UNCLOSED_QUOTE.search(text):
            reason = f"line {line_number}: a quotation mark is never closed; keep a cell on a line"
            raise UnreadableFileError(path, reason) from error
        cells = text.split(delimiter)  # the quotes are part of a phrase
    return [" ".join(cell.split()) for cell in cells]
