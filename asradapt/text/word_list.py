"""Reading a user's hotwords: `Word | sounds like | boost` or `trigger => snippet` on each line."""

import re
from dataclasses import dataclass
from pathlib import Path

from asradapt.system.paths import StrPath
from asradapt.text.hotwords import verbalize_hotword
from asradapt.text.readers.files import UnreadableFileError, iterate_lines, read_text
from asradapt.text.readers.word_list_rows import NumberedLine, Row, split_rows
from asradapt.text.spoken import verbalize_text
from asradapt.text.token_normalizer import normalize_characters

MAX_ENTRIES = 100_000
MAX_WORDS_IN_ENTRY = 20
MAX_LINE_CHARS = 10_000
MAX_BOOST = 1000.0
_MAX_NONBLANK_LINES = 2 * MAX_ENTRIES  # leaves room for comments and repeated entries
_COMMENT = re.compile(r"\s#(?:\s.*|$)")
_BULLET = re.compile(r"^ *[-*•] ")


@dataclass(frozen=True)
class Hotword:
    written: str
    spoken: tuple[str, ...]
    sounds_like: tuple[str, ...] = ()  # in-vocabulary words that sound like the entire entry
    boost: float = 1.0
    snippet: str = ""  # text that dictation inserts in place of the entry


def read_word_list(path: StrPath, lang: str) -> list[Hotword]:
    """Return the entries of a word list. Of two with the same spoken form, the later one wins."""
    path = Path(path)
    table_lines: list[NumberedLine] = []
    rows: list[Row] = []
    snippets: dict[int, str] = {}
    for line_number, line in _read_entry_lines(path):
        trigger, arrow, snippet = line.partition("=>")
        if arrow and trigger.strip() and "|" not in trigger:
            rows.append(Row(line_number, " ".join(trigger.split()), "", ""))
            snippets[line_number] = snippet.strip().replace("\\n", "\n")
        else:
            table_lines.append((line_number, _BULLET.sub("", _COMMENT.sub("", line)).strip(" ")))
    entries: dict[tuple[str, ...], Hotword] = {}
    for row in sorted([*rows, *split_rows(table_lines, path)]):
        try:
            entry = _parse_entry(row, snippets.get(row.line_number), lang)
        except ValueError as error:
            raise UnreadableFileError(path, f"line {row.line_number}: {error}") from error
        entries[entry.spoken] = entry
        if len(entries) > MAX_ENTRIES:
            raise _make_entry_limit_error(path)
    return list(entries.values())


def _read_entry_lines(path: Path) -> list[NumberedLine]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers", ".docx", ".rtf", ".pdf"):
        raise UnreadableFileError(path, "a word list must be plain text; save it as .csv or .txt")
    lines = []
    for line_number, line in enumerate(iterate_lines(read_text(path)), 1):
        if len(line) > MAX_LINE_CHARS:
            reason = f"line {line_number}: over {MAX_LINE_CHARS:,} characters; shorten it"
            raise UnreadableFileError(path, reason)
        if line.strip() and not re.match(r'#|"# |\s*#(?:\s|$)|"?sep=."?$', line):
            lines.append((line_number, line))
        if len(lines) > _MAX_NONBLANK_LINES:
            raise _make_entry_limit_error(path)
    return lines


def _make_entry_limit_error(path: Path) -> UnreadableFileError:
    return UnreadableFileError(path, f"over {MAX_ENTRIES:,} entries; train on it as a document")


def _parse_entry(row: Row, snippet: str | None, lang: str) -> Hotword:
    written, hint, boost = (
        " ".join(normalize_characters(cell).split())
        for cell in (row.written, row.sounds_like, row.boost)
    )
    if re.fullmatch(r"[\d.,]+", hint) and not boost:
        raise ValueError(f'"{hint}" is in the sounds-like column; write {written} | | {hint}')
    if snippet == "":
        raise ValueError("the snippet is empty; write its text after =>")
    sounds_like = tuple(verbalize_text(hint.replace("-", " "), lang))
    spoken = verbalize_hotword(written, lang) or sounds_like
    if not written or not spoken or (hint and not sounds_like):
        raise ValueError("the entry has no spoken form; write Word | sounds like, in letters")
    if max(len(spoken), len(sounds_like)) > MAX_WORDS_IN_ENTRY:
        raise ValueError(f"over {MAX_WORDS_IN_ENTRY} words; put one word or phrase on each line")
    return Hotword(written, spoken, sounds_like, _parse_boost(boost or "1"), snippet or "")


def _parse_boost(cell: str) -> float:
    number = cell.strip("x× ")
    if not re.fullmatch(r"\+?(\d*\.?\d+|\d+,\d\d?)", number):
        raise ValueError(f'the boost "{cell}" is not a positive number; write one such as 2.5')
    boost = float(number.replace(",", "."))
    if not 0 < boost <= MAX_BOOST:
        raise ValueError(f"the boost {cell} is out of range; keep it above 0, up to {MAX_BOOST:g}")
    return boost
