"""Recognizing a timestamped meeting transcript in the text of a document.

Zoom, Teams, Otter, YouTube and Whisper export these as plain text or Word files.
"""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from asradapt.text.readers.files import MAX_RECORDS, check_count
from asradapt.text.readers.speaker_labels import is_name, remove_speaker_labels
from asradapt.text.readers.subtitles import (
    TIMING_LINE,
    Cue,
    parse_subtitles,
    parse_timestamp,
    split_spoken_lines,
)

_TIME = r"(?:\d{1,2}:)?\d{1,3}:\d\d(?:[.,]\d{1,3})?"
_TIMESTAMP = (
    rf"(?P<bracket>[\[(])?(?P<start>{_TIME})"
    rf"(?: ?(?:-->|->|-|–) ?(?P<end>{_TIME}))?(?(bracket)[\])])"
)
# "[00:01:02] speech", "0:03" alone, or Zoom's "10:02:15 From Dana to Everyone: message".
_TIME_FIRST = re.compile(
    rf"{_TIMESTAMP}(?:(?: ?[-–:])?\s+(?:From [^:]{{1,120}}:\s*)?|$)(?P<text>.*)"
)
# "Dana Whitlock  0:03", "[Dana] 10:02:15" or "Dana (00:03): speech".
_NAME_FIRST = re.compile(
    rf"(?P<name>\S.{{0,80}}?):?(?P<gap>\s{{1,20}}){_TIMESTAMP}(?:(?(bracket):?|:)\s+|:?$)(?P<text>.*)"
)
_BOILERPLATE = re.compile(
    r"Transcribed by https://otter\.ai|.{1,80} (?:started|stopped) transcription"
)
_SAMPLE_CHARS = 4096  # the first timestamp is this close to the start
_MAX_LINES_PER_TIMESTAMP = 40
_MIN_ORDERED_FRACTION = 0.8


class _Marker(NamedTuple):
    line_index: int
    start_s: float
    end_s: float | None
    text: str  # the speech on the same line
    is_unambiguous: bool  # not of the form of "9:30 Coffee" or "John 3:16"


def parse_transcript(text: str, path: Path) -> list[Cue] | None:
    """Return the speech as cues, without speakers or times; None if `text` is ordinary prose."""
    sample = text[:_SAMPLE_CHARS]
    if not re.search(r"\d:\d", sample):
        return None
    timing = TIMING_LINE.search(sample)
    if timing and _is_media_time(timing[1]) and not _extract_prose(sample[: timing.start()]):
        return parse_subtitles(text, path)
    if not any(_parse_marker(line.strip(), 0) for line in sample.split("\n")):
        return None
    check_count(text.count("\n"), MAX_RECORDS, "lines of transcript", path)
    lines = [line.strip() for line in text.split("\n")]
    markers = [marker for index, line in enumerate(lines) if (marker := _parse_marker(line, index))]
    if not _is_transcript(markers, sum(map(bool, lines))):
        return None

    timed_lines: list[tuple[str, float, float]] = []
    for marker, following in pairwise([*markers, markers[-1]._replace(line_index=len(lines))]):
        body = "\n".join([marker.text, *lines[marker.line_index + 1 : following.line_index]])
        end_s = max(marker.start_s, marker.end_s or following.start_s)
        timed_lines += (
            (line, marker.start_s, end_s)
            for line in split_spoken_lines(body)
            if not _BOILERPLATE.fullmatch(line)
        )
    cue_lines = [[line] for line, _, _ in timed_lines]
    remove_speaker_labels(cue_lines)
    preamble = _extract_prose("\n".join(lines[: markers[0].line_index]))
    return [
        *(Cue(paragraph, 0.0, 0.0) for paragraph in preamble),
        *(Cue(line, *timed[1:]) for [line], timed in zip(cue_lines, timed_lines, strict=True)),
    ]


def _parse_marker(line: str, line_index: int) -> _Marker | None:
    if match := _TIME_FIRST.fullmatch(line):
        is_padded = False
    elif ":" in line and (match := _NAME_FIRST.fullmatch(line)):
        # A display name can be anything, but prose has no brackets or padding before a time.
        is_padded = match["gap"] != " " or match["name"].startswith("[")
        if not is_name(match["name"]) and not (is_padded and not match["text"]):
            return None
    else:
        return None
    start, end = match["start"], match["end"]
    is_unambiguous = is_padded or bool(match["bracket"]) or _is_media_time(start)
    end_s = parse_timestamp(end) if end else None
    return _Marker(line_index, parse_timestamp(start), end_s, match["text"], is_unambiguous)


def _is_media_time(timestamp: str) -> bool:
    """Return whether `timestamp` has a form that a time of day in prose does not."""
    return len(timestamp) > len("00:00") or timestamp.startswith(("0:", "00:"))


def _is_transcript(markers: list[_Marker], line_count: int) -> bool:
    """Return whether the timestamps run through the text in order, with speech between them."""
    if not markers or not markers[0].is_unambiguous:
        return False
    if len(markers) == 1:
        return markers[0].line_index == 0 and markers[0].start_s < 60
    ordered_count = sum(first.start_s <= second.start_s for first, second in pairwise(markers))
    bare_count = sum(not marker.text for marker in markers)
    return ordered_count >= _MIN_ORDERED_FRACTION * (
        len(markers) - 1
    ) and 1.5 * bare_count <= line_count <= _MAX_LINES_PER_TIMESTAMP * len(markers)


def _extract_prose(preamble: str) -> list[str]:
    """Return the paragraphs that have a sentence; the rest are a title, date and attendee list."""
    paragraphs = re.split(r"\n\s*\n", preamble)
    return [text for text in paragraphs if re.search(r"\w\w\w[.!?](?:\s|$)", text)]
