"""Printing that several commands share."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from asradapt.text.documents import SkippedFile


def sanitize_text(text: object) -> str:
    """Replace newlines, escape codes and other unprintable characters with spaces."""
    if (text := str(text)).isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, default=vars))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> None:
    """Left-align the first `left` columns and a non-numeric last column; right-align the rest."""
    cells = [list(map(sanitize_text, row)) for row in (header, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    is_last_column_text = not any(row[-1][:1].isdigit() for row in cells)
    lines = []
    for row in cells:
        padded = [
            cell.ljust(width)
            if i < left or (is_last_column_text and i == len(row) - 1)
            else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append("  ".join(padded).rstrip())
    click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]))


def print_skipped_files(skipped_files: Sequence[SkippedFile]) -> None:
    from asradapt.jobs.document_batches import format_skipped_files

    for line in format_skipped_files(skipped_files):
        click.echo(sanitize_text(line), err=True)
