"""Reading files that hold many documents, each with fields: JSON Lines, JSON and CSV."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from asradapt.text.readers.files import (
    MAX_RECORDS,
    UnreadableFileError,
    check_count,
    parse_json,
    parse_json_lines,
    read_text,
)
from asradapt.text.readers.markup import strip_html_tags
from asradapt.text.readers.subtitles import Cue
from asradapt.text.readers.tables import normalize_field_name, parse_table

# The accepted names of each field, in order of precedence.
TEXT_FIELDS = ("text", "texte", "content", "body", "transcript", "sentence", "document")
TOPIC_FIELDS = ("topic", "thème", "theme", "category", "label")
ID_FIELDS = ("id",)
_UNAMBIGUOUS_TEXT_FIELDS = ("text", "texte")
_SAMPLE_RECORD_COUNT = 1000


class Record(NamedTuple):
    text: str
    id: str | None = None
    topic: str | None = None
    cues: tuple[Cue, ...] = ()
    number: int | None = None  # of the line or item, in a file of several records


def make_timed_record(cues: list[Cue]) -> Record:
    """Return a record with one line of text for each cue."""
    cues = [cue._replace(text=" ".join(cue.text.split())) for cue in cues if cue.text.strip()]
    return Record("\n".join(cue.text for cue in cues), cues=tuple(cues))


def read_json_records(path: Path) -> Iterator[Record]:
    """Read JSON Lines, a JSON array or one JSON object, regardless of the file's suffix."""
    text = read_text(path)
    if re.match(r"\s*+(\{.*\}[^\S\n]*+\n\s*+\{|\Z)", text):
        return _parse_records(parse_json_lines(text, path), path, "line")
    content = parse_json(text, path)
    if isinstance(content, list):
        check_count(len(content), MAX_RECORDS, "records", path)
        return _parse_records(enumerate(content, 1), path, "item")
    return _parse_records([(None, content)], path, "line")


def read_table(path: Path) -> Iterator[Record]:
    """Yield a record for each row of a CSV or TSV file."""
    rows = parse_table(read_text(path), path, [TEXT_FIELDS, TOPIC_FIELDS, ID_FIELDS])
    return _parse_records(rows, path, "line")


def _parse_records(
    items: Iterable[tuple[int | None, Any]], path: Path, unit: str
) -> Iterator[Record]:
    normalized = ((number, _normalize_fields(item)) for number, item in items)
    sample = list(islice(normalized, _SAMPLE_RECORD_COUNT))
    _check_text_field([fields for _, fields in sample], path)
    for count, (number, fields) in enumerate(chain(sample, normalized), 1):
        check_count(count, MAX_RECORDS, "records", path)
        yield _parse_record(fields, path, number, unit)


def _normalize_fields(item: Any) -> dict[str, Any]:
    if not isinstance(item, dict):
        return {TEXT_FIELDS[0]: item}
    return {normalize_field_name(name): value for name, value in item.items()}


def _check_text_field(records: list[dict[str, Any]], path: Path) -> None:
    """Raise if a name such as "document" would select a title while another field has the text."""
    word_counts: Counter[str] = Counter()
    for fields in records:
        for name, value in fields.items():
            if isinstance(value, str) and name not in (*TOPIC_FIELDS, *ID_FIELDS):
                word_counts[name] += value.count(" ")
    selected = next((name for name in TEXT_FIELDS if name in word_counts), None)
    if selected is None or selected in _UNAMBIGUOUS_TEXT_FIELDS:
        return
    [(longest, word_count)] = word_counts.most_common(1)
    if word_count > word_counts[selected]:
        reason = f'the text could be in {selected!r} or {longest!r}; rename the right one to "text"'
        raise UnreadableFileError(path, reason)


def _parse_record(fields: dict[str, Any], path: Path, number: int | None, unit: str) -> Record:
    location = f"{unit} {number}" if number else "the file"
    text, segments = _get_first_field(fields, TEXT_FIELDS), fields.get("segments")
    cues = list(map(_parse_cue, segments)) if isinstance(segments, list) else []
    if cues and all(cues):
        record = make_timed_record(list(filter(None, cues)))
    elif isinstance(text, str):
        record = Record(strip_html_tags(_replace_surrogates(text).replace("\r\n", "\n"), path))
    elif text is None and not fields.keys().isdisjoint(TEXT_FIELDS):
        record = Record("")
    else:
        reason = f'{location} has no "text" field that holds a string; add one'
        raise UnreadableFileError(path, reason)
    return Record(
        record.text,
        _parse_label(_get_first_field(fields, ID_FIELDS), path, location),
        _parse_label(_get_first_field(fields, TOPIC_FIELDS), path, location),
        record.cues,
        number,
    )


def _get_first_field(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if name in fields), None)


def _parse_label(value: Any, path: Path, location: str) -> str | None:
    if isinstance(value, list | dict):
        reason = f"{location} has several values for its id or topic; give one"
        raise UnreadableFileError(path, reason)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else " ".join(_replace_surrogates(str(value)).split()) or None


def _parse_cue(segment: Any) -> Cue | None:
    try:
        text = _replace_surrogates(segment["text"])
        cue = Cue(text, float(segment["start"]), float(segment["end"]))
    except KeyError, TypeError, ValueError, AttributeError, OverflowError:
        return None
    return cue if math.isfinite(cue.start_s + cue.end_s) else None


def _replace_surrogates(text: str) -> str:
    """JSON can contain an unpaired surrogate, which cannot be encoded as UTF-8."""
    return text if text.isascii() else text.encode(errors="replace").decode()
