"""Writing a transcript as JSON, and reading it back."""

import json
import logging
import re
from bisect import bisect
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from asradapt.errors import AsradaptError
from asradapt.output.profile_changes import build_change_records
from asradapt.output.transcript import Chapter, Segment, Transcript, join_words
from asradapt.system.paths import StrPath
from asradapt.text.readers.files import parse_json, read_text
from asradapt.text.word import Word
from asradapt.text.word_alignment import diff_words, distribute_time_span

logger = logging.getLogger(__name__)

MAX_TIME_S = 1e9
MAX_EDITED_SEGMENT_WORDS = 2000  # alignment takes quadratic time
_REQUIRED_KEYS = [re.compile(rf'"{key}"\s*:') for key in ("segments", "source", "duration")]
_SECOND_TRANSCRIPT = re.compile(r"\}\n+\{")
# Line breaks would end a cue, and escape codes would act on a terminal.
_SPACES_AND_CONTROLS = re.compile(r"[\x00-\x20\x7f-\x9f\u2028\u2029\ud800-\udfff]+")

type _Seconds = Annotated[float, msgspec.Meta(ge=-MAX_TIME_S, le=MAX_TIME_S)]


class _WordRecord(msgspec.Struct):
    word: str
    start: _Seconds
    end: _Seconds
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    unbiased: str | None = None


class _SegmentRecord(msgspec.Struct):
    start: _Seconds
    end: _Seconds
    text: str
    topic: str | None = None
    words: list[_WordRecord] = []


class _ChapterRecord(msgspec.Struct):
    start: _Seconds
    end: _Seconds
    title: str


class _TranscriptRecord(msgspec.Struct):
    source: str
    duration: _Seconds
    segments: list[_SegmentRecord]
    language: str | None = None  # absent in files of release 0.3.0
    chapters: list[_ChapterRecord] = []


def format_json(transcript: Transcript) -> str:
    """Return one line, so that several transcripts form JSON Lines."""
    words = [word for segment in transcript.segments for word in segment.words]
    record: dict[str, Any] = {
        "source": transcript.source,
        "duration": round(transcript.duration_s, 2),
        "language": transcript.lang,
        "text": transcript.text,
        "segments": [
            _build_time_record(segment)
            | {
                "text": segment.text,
                "topic": segment.topic,
                "words": list(map(_build_word_record, segment.words)),
            }
            for segment in transcript.segments
        ],
        "profile_changes": build_change_records(words),
    }
    if transcript.chapters:
        record["chapters"] = [
            _build_time_record(chapter) | {"title": chapter.title}
            for chapter in transcript.chapters
        ]
    return json.dumps(record, ensure_ascii=False) + "\n"


def _build_time_record(span: Word | Segment | Chapter) -> dict[str, Any]:
    return {"start": round(span.start_s, 2), "end": round(span.end_s, 2)}


def _build_word_record(word: Word) -> dict[str, Any]:
    record = {"word": word.text, **_build_time_record(word)}
    record["confidence"] = round(word.confidence, 3)
    if word.unbiased is not None:
        record["unbiased"] = word.unbiased
    return record


def is_json_transcript(path: StrPath) -> bool:
    """Return whether the JSON file at `path` has the keys of a transcript, even if malformed."""
    try:
        text = read_text(path) if Path(path).is_file() else ""  # a pipe can be read only once
    except AsradaptError, OSError:
        return False
    return all(pattern.search(text) for pattern in _REQUIRED_KEYS)


def read_json_transcript(path: StrPath, default_lang: str) -> Transcript:
    text = read_text(path)
    if _SECOND_TRANSCRIPT.search(text):
        raise AsradaptError(f"{path}: it holds several transcripts. Save each line as a file.")
    try:
        record = msgspec.convert(parse_json(text, path), _TranscriptRecord)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise AsradaptError(f"{path}: not a valid transcript ({error}). Correct it.") from None
    segments = [_parse_segment(segment, path) for segment in record.segments]
    segments = [segment for segment in segments if segment.words]
    return Transcript(
        _sanitize_text(record.source),
        record.duration,
        tuple(segments),
        chapters=_parse_chapters(record.chapters, segments),
        lang=record.language or default_lang,
    )


def _sanitize_text(text: str) -> str:
    return _SPACES_AND_CONTROLS.sub(" ", text).strip()


def _parse_segment(record: _SegmentRecord, path: StrPath) -> Segment:
    words = [
        Word(text, word.start, word.end, word.confidence, unbiased=word.unbiased)
        for word in record.words
        if (text := _sanitize_text(word.word))
    ]
    text = _sanitize_text(record.text)
    if join_words(words) != text:
        logger.info('%s: at %s s, "text" and "words" differ; "text" is used.', path, record.start)
        if max(len(words), text.count(" ")) > MAX_EDITED_SEGMENT_WORDS:
            raise AsradaptError(
                f"{path}: the edited segment at {record.start} s has over "
                f"{MAX_EDITED_SEGMENT_WORDS} words. Split it."
            )
        words = _apply_text_edits(words, text, record)
    return Segment(record.start, record.end, join_words(words), record.topic, tuple(words))


def _apply_text_edits(words: Sequence[Word], text: str, record: _SegmentRecord) -> list[Word]:
    """Return the words of `text`. New words take the time span of those that they replace."""
    texts, edited = text.split(), list(words)
    for start, end, text_start, text_end in reversed(
        diff_words([word.text for word in words], texts)
    ):
        if start < end:
            start_s, end_s = words[start].start_s, words[end - 1].end_s
        else:
            start_s = words[start - 1].end_s if start else record.start
            end_s = words[end].start_s if end < len(words) else record.end
        edited[start:end] = distribute_time_span(texts[text_start:text_end], start_s, end_s)
    return edited


def _parse_chapters(
    records: Sequence[_ChapterRecord], segments: Sequence[Segment]
) -> tuple[Chapter, ...]:
    if not records:
        return ()
    later_starts_s = [record.start for record in records[1:]]
    groups: list[list[Word]] = [[] for _ in records]
    for segment in segments:
        for word in segment.words:
            groups[bisect(later_starts_s, word.start_s)].append(word)
    return tuple(
        Chapter(record.start, record.end, _sanitize_text(record.title), join_words(words))
        for record, words in zip(records, groups, strict=True)
    )
