"""The output formats. A format's name is also its file suffix."""

from collections.abc import Callable
from pathlib import Path

from asradapt.output.json_transcript import format_json
from asradapt.output.markdown import format_chapters_markdown, format_markdown
from asradapt.output.proofreading import format_html
from asradapt.output.subtitles import format_chapters_vtt, format_srt, format_vtt
from asradapt.output.transcript import Transcript

type Writer = Callable[[Transcript], str]

SUBTITLE_FORMATS = frozenset({"srt", "vtt"})


def format_text(transcript: Transcript) -> str:
    return "".join(f"{segment.text}\n" for segment in transcript.segments)


WRITERS: dict[str, Writer] = {
    "txt": format_text,
    "md": format_markdown,
    "html": format_html,
    "json": format_json,
    "srt": format_srt,
    "vtt": format_vtt,
}
# The files that `chapters=True` adds beside a transcript.
CHAPTER_WRITERS: dict[str, Writer] = {
    "chapters.vtt": lambda transcript: format_chapters_vtt(transcript.chapters),
    "chapters.md": lambda transcript: format_chapters_markdown(
        transcript.chapters, Path(transcript.source).stem
    ),
}
