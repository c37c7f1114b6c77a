"""A transcript as SRT or WebVTT cues."""

import html
from collections.abc import Iterator, Sequence
from functools import partial

from asradapt.output.timestamps import format_cue_time
from asradapt.output.transcript import Chapter, Transcript, join_words
from asradapt.text.word import Word

MAX_LINE_CHARACTERS = 42  # the conventional limits: two such lines, for at most 7 s
MAX_CUE_S = 7.0
MIN_CUE_S = 1.0
# SRT has no escapes, and players parse <...> and {...} as styles. A word joiner is invisible.
_SRT_ESCAPES = str.maketrans({"<": "<\u2060", ">": "\u2060>", "{": "{\u2060"})


def format_srt(transcript: Transcript) -> str:
    return "".join(
        f"{number}\n{format_cue_time(start_s, ',')} --> {format_cue_time(end_s, ',')}\n"
        f"{text.translate(_SRT_ESCAPES)}\n\n"
        for number, (start_s, end_s, text) in enumerate(_build_cues(transcript), 1)
    )


def format_vtt(transcript: Transcript) -> str:
    return "WEBVTT\n\n" + "".join(_format_vtt_cue(*cue) for cue in _build_cues(transcript))


def format_chapters_vtt(chapters: Sequence[Chapter]) -> str:
    """Return a track for `<track kind="chapters">`."""
    return "WEBVTT\n\n" + "".join(
        f"{number}\n"
        + _format_vtt_cue(chapter.start_s, chapter.end_s, " ".join(chapter.title.split()))
        for number, chapter in enumerate(chapters, 1)
    )


def _format_vtt_cue(start_s: float, end_s: float, text: str) -> str:
    times = f"{format_cue_time(start_s)} --> {format_cue_time(end_s)}"
    return f"{times}\n{html.escape(text, quote=False)}\n\n"


def _build_cues(transcript: Transcript) -> Iterator[tuple[float, float, str]]:
    groups = [group for segment in transcript.segments for group in _split_into_cues(segment.words)]
    next_starts_s = [group[0].start_s for group in groups[1:]] + [transcript.duration_s]
    for words, next_start_s in zip(groups, next_starts_s, strict=False):
        start_s = words[0].start_s
        end_s = max(words[-1].end_s, min(start_s + MIN_CUE_S, next_start_s))
        lines = [words]
        if len(join_words(words)) > MAX_LINE_CHARACTERS and len(words) > 1:
            break_index = min(range(1, len(words)), key=partial(_measure_longer_line, words))
            lines = [words[:break_index], words[break_index:]]
        yield start_s, end_s, "\n".join(map(join_words, lines))


def _split_into_cues(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Split a segment into cues, preferably at punctuation or pauses."""
    start = 0
    while start < len(words):
        end = start + 1
        while end < len(words) and _is_within_cue_limits(words[start : end + 1]):
            end += 1
        if end < len(words):
            end = max(range((start + end + 1) // 2, end + 1), key=partial(_score_break, words))
        yield words[start:end]
        start = end


def _is_within_cue_limits(words: Sequence[Word]) -> bool:
    return words[-1].end_s - words[0].start_s <= MAX_CUE_S and any(
        _measure_longer_line(words, index) <= MAX_LINE_CHARACTERS for index in range(1, len(words))
    )


def _score_break(words: Sequence[Word], index: int) -> tuple[bool, bool, bool, float, int]:
    """Score a cue boundary before `words[index]`; higher is better."""
    last_character = words[index - 1].text[-1:]
    avoids_orphan = len(words) - index > 2
    pause_s = round(words[index].start_s - words[index - 1].end_s, 1)
    return last_character in ".?!", last_character in ",;:", avoids_orphan, pause_s, index


def _measure_longer_line(words: Sequence[Word], break_index: int) -> int:
    return max(len(join_words(words[:break_index])), len(join_words(words[break_index:])))
