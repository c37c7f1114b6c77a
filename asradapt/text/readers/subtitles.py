"""Parsing the cues of SubRip, WebVTT and SubViewer (SBV) files."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from asradapt.text.readers.files import MAX_RECORDS, UnreadableFileError, check_count, read_text
from asradapt.text.readers.speaker_labels import is_name, remove_speaker_labels


class Cue(NamedTuple):
    text: str
    start_s: float
    end_s: float


_TIME = r"((?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,7})?)"
_ARROW = r"[^\S\n]*+(?:[-–—]+ ?>|→)[^\S\n]*+"
_SBV_COMMA = r",(?=\d+:[\d:.]+ *$)"
_CUE_SETTINGS = r"(?:[ \t]++\w+:\S+)*+"
TIMING_LINE = re.compile(
    rf"^[ \t]*+{_TIME}(?:{_ARROW}|{_SBV_COMMA}){_TIME}{_CUE_SETTINGS}", re.MULTILINE
)
_BLANK_LINES = re.compile(r"\n\s*\n")
_VTT_METADATA = re.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?:\s|$)")
_LINE_BREAK_TAG = re.compile(r"<br ?/?>|\\N", re.IGNORECASE)
_MARKUP = re.compile(
    r"</?(?:[bciusv]|em|strong|font|span|lang|ruby|rt)(?:[ .][^<>\n]*)?>"
    r"|<[\d:.]{5,}>|\{\\[^{}\n]*\}",
    re.IGNORECASE,
)
_NON_SPEECH = re.compile(r"\[[^\[\]\n]*\]:?|^ *(?:[-–—](?!\d)|>>+) ?|[♪♫]", re.MULTILINE)
_MAX_ROLL_UP_LINES = 4
_TRANSITION_CUE_S = 0.05  # YouTube repeats the last line in a cue this short


def parse_timestamp(timestamp: str) -> float:
    fields = reversed(timestamp.replace(",", ".").split(":"))
    return round(sum(float(field) * 60**index for index, field in enumerate(fields)), 3)


def split_spoken_lines(text: str) -> list[str]:
    """Return the nonblank lines of a cue, without styling or annotations such as [music]."""
    text = html.unescape(_MARKUP.sub("", _LINE_BREAK_TAG.sub("\n", text)))
    return [line for line in map(str.strip, _NON_SPEECH.sub("", text).split("\n")) if line]


def read_subtitles(path: Path) -> list[Cue]:
    return parse_subtitles(read_text(path), path)


def parse_subtitles(text: str, path: Path) -> list[Cue]:
    """Return the speech of each cue, without speaker labels or lines repeated by scrolling."""
    timings = list(islice(TIMING_LINE.finditer(text), MAX_RECORDS + 1))
    check_count(len(timings), MAX_RECORDS, "cues", path)
    if not timings:
        if text.strip().removeprefix("WEBVTT"):
            reason = "no subtitle times found; rename it to .txt if it is plain text"
            raise UnreadableFileError(path, reason)
        return []
    is_vtt = "WEBVTT" in text[: timings[0].start()]
    ends = [*(timing.start() for timing in timings[1:]), len(text)]
    cue_lines = [
        split_spoken_lines(_extract_payload(text[timing.end() : end], is_vtt, end == len(text)))
        for timing, end in zip(timings, ends, strict=True)
    ]
    _remove_name_lines(cue_lines)
    remove_speaker_labels(cue_lines)
    cues = (
        Cue("\n".join(filter(None, lines)), parse_timestamp(timing[1]), parse_timestamp(timing[2]))
        for timing, lines in zip(timings, cue_lines, strict=True)
    )
    return list(_remove_roll_up_repeats(cues))


def _extract_payload(block: str, is_vtt: bool, is_last: bool) -> str:
    """Return the text between two timing lines, without comments or the next cue's identifier."""
    before, _, last_line = block.rstrip().rpartition("\n")
    touches_timing = block[len(block.rstrip()) :].count("\n") == 1
    follows_blank = "\n" in before[len(before.rstrip()) :]
    if last_line.strip().isdecimal():
        is_identifier = touches_timing or (follows_blank and bool(before.strip()))
    else:
        is_identifier = is_vtt and touches_timing and follows_blank
    paragraphs = _BLANK_LINES.split(before if is_identifier and not is_last else block)
    return "\n".join(text for text in paragraphs if not (is_vtt and _VTT_METADATA.match(text)))


def _remove_name_lines(cue_lines: list[list[str]]) -> None:
    """Remove the speaker's name where it is the first line of every cue, as in Teams exports."""
    counts = Counter(lines[0] for lines in cue_lines if len(lines) > 1 and is_name(lines[0]))
    is_all_capitals = all(line.isupper() for lines in cue_lines for line in lines)
    if counts.total() > max(1, 0.8 * len(cue_lines)) and not is_all_capitals:
        for lines in cue_lines:
            if lines and lines[0] in counts:
                del lines[0]


def _remove_roll_up_repeats(cues: Iterator[Cue]) -> Iterator[Cue]:
    """Roll-up captions begin with the last lines of the previous cue, or extend its last line."""
    previous_lines: list[str] = []
    for cue in cues:
        if not cue.text:
            continue
        lines = cue.text.split("\n")
        may_be_all_repeated = len(lines) > 1 or cue.end_s - cue.start_s < _TRANSITION_CUE_S
        new_text = cue.text
        for start in range(max(0, len(previous_lines) - _MAX_ROLL_UP_LINES), len(previous_lines)):
            overlap = "\n".join(previous_lines[start:])
            extends_line = cue.text.startswith(f"{overlap} ") and overlap[-1].isalnum()
            is_repeat = cue.text == overlap and (may_be_all_repeated or start > 0)
            if is_repeat or extends_line or cue.text.startswith(f"{overlap}\n"):
                new_text = cue.text[len(overlap) + 1 :]
                break
        previous_lines = lines
        if new_text:
            yield cue._replace(text=new_text.replace("\n", " "))
