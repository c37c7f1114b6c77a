"""Parsing a CSV or TSV file: its delimiter, header row and quoting."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from asradapt.text.readers import files
from asradapt.text.readers.files import UnreadableFileError, check_count, iterate_lines

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 20


def normalize_field_name(name: str) -> str:
    return name.strip().lower()


def parse_table(
    text: str, path: Path, roles: Sequence[Sequence[str]]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line number and the cells, by normalized column name, of each nonblank row.

    Each of `roles` lists the names of one column, likeliest first. The first role is required.
    """
    csv.field_size_limit(files.MAX_FILE_BYTES)
    check_count(sum(map(text.count, ";\t|,")), files.MAX_VALUES, "cells", path)
    title_line_count, delimiter = _find_header(text, path, roles)
    table = text.split("\n", title_line_count)[-1]
    is_quoted = _has_valid_quoting(table, delimiter, path)
    # Tab-separated files are often written with no quoting, so a lone quote is text there.
    if not is_quoted and delimiter != "\t":
        reason = 'a quotation mark is never closed; write one inside a cell as ""'
        raise UnreadableFileError(path, reason)
    rows = csv.reader(
        (f"{line}\n" for line in iterate_lines(table)),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
    )
    header = list(map(normalize_field_name, next(rows)))
    if repeated := [name for name in roles[0] if header.count(name) > 1]:
        raise UnreadableFileError(path, f'two columns are named "{repeated[0]}"; rename one')
    for row in rows:
        line_number = title_line_count + rows.line_num
        if len(header) == 1:
            row = [f"{delimiter} ".join(row)]
        if any(map(str.strip, row[len(header) :])):
            reason = f"line {line_number} has more cells than the header; quote its text"
            raise UnreadableFileError(path, reason)
        is_header = list(map(normalize_field_name, row)) == header
        if any(map(str.strip, row)) and not is_header:
            row += [""] * (len(header) - len(row))
            yield line_number, dict(zip(header, row, strict=False))


def _find_header(text: str, path: Path, roles: Sequence[Sequence[str]]) -> tuple[int, str]:
    """Return the header's line index and delimiter. A title can be a column name too."""
    lines = text[: 2**20].split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
    candidates = []
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            cells = _split_header(line, delimiter)
            if ranks := [roles[0].index(cell) for cell in cells if cell in roles[0]]:
                role_count = sum(not set(cells).isdisjoint(names) for names in roles)
                is_title = sum(map(bool, cells)) == 1 and (
                    len(cells) > 1 or _precedes_header(lines[index + 1 :])
                )
                candidates.append((-role_count, is_title, min(ranks), index, delimiter))
    if candidates:
        _, is_title, _, index, delimiter = min(candidates, key=lambda candidate: candidate[:4])
        if not (is_title and _precedes_header(lines[index + 1 :])):
            return index, delimiter
    rows = [_split_header(line, delimiter) for line in lines for delimiter in DELIMITERS]
    widest_row = max((list(filter(None, row)) for row in rows[: 3 * len(DELIMITERS)]), key=len)
    columns = ", ".join(repr(cell[:20]) for cell in widest_row[:10])
    reason = f'no column is named "{roles[0][0]}"; give that name to the one to read ({columns})'
    raise UnreadableFileError(path, reason)


def _split_header(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return list(map(normalize_field_name, cells))


def _precedes_header(following_lines: list[str]) -> bool:
    """Return whether the next nonblank line is several short names, such as "speaker,notes"."""
    line = next((line for line in following_lines if line.strip(f"{DELIMITERS} ")), "")
    name = r'"?[^\W\d]\w*(?: \w+)?"?'
    return bool(re.fullmatch(rf"{name}(?:[{DELIMITERS}]{name})+", line.strip()))


def _has_valid_quoting(table: str, delimiter: str, path: Path) -> bool:
    padded_quote = re.compile(rf'" ++(?=[{delimiter}\n]|\Z)')
    lines = (f"{line}\n" for line in iterate_lines(padded_quote.sub('"', table)))
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row_index, _ in enumerate(filter(None, rows)):
            check_count(row_index, files.MAX_RECORDS, "records", path)
    except csv.Error:
        check_count(table.count("\n"), files.MAX_RECORDS, "records", path)
        return False
    return True
