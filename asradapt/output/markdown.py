"""A transcript, or its chapters, as Markdown."""

import re
from collections.abc import Sequence
from pathlib import Path

from asradapt.output.paragraphs import build_sections
from asradapt.output.timestamps import format_clock_time
from asradapt.output.transcript import Chapter, Transcript, join_words

# A single "$" is a currency sign; a pair with no digit after the second delimits math.
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&]|\$(?!\d)")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?= |-|$)")


def format_markdown(transcript: Transcript) -> str:
    blocks = [f"# {_escape_markdown(Path(transcript.source).stem)}"]
    for section in build_sections(transcript):
        blocks.append(f"## {_escape_markdown(section.title)}")
        for words in section.paragraphs:
            time = f"**{format_clock_time(words[0].start_s)}** " if transcript.duration_s else ""
            blocks.append(time + _escape_markdown(join_words(words)))
    return "\n\n".join(blocks) + "\n"


def format_chapters_markdown(chapters: Sequence[Chapter], title: str) -> str:
    return f"# {_escape_markdown(title)}\n" + "".join(
        f"\n## {format_clock_time(chapter.start_s)} {_escape_markdown(chapter.title)}\n"
        f"\n{_escape_markdown(chapter.text)}\n"
        for chapter in chapters
    )


def _escape_markdown(text: str) -> str:
    """Return one line that Markdown renders literally."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return _LIST_MARKER.sub(r"\1\\\2", escaped)
