"""A transcript and its audio as one offline page for proofreading."""

import base64
import hashlib
from pathlib import Path

from asradapt.output.paragraphs import build_sections
from asradapt.output.profile_changes import group_by_change
from asradapt.output.templates import render_template
from asradapt.output.timestamps import format_clock_time
from asradapt.output.transcript import Transcript

UNCERTAIN_CONFIDENCE = 0.8  # words below this are marked
_TEMPLATE_PATH = Path(__file__).with_suffix(".html")


def format_html(transcript: Transcript) -> str:
    """Embed `transcript.mp3`. If it is empty, the page asks for the recording."""
    script = _TEMPLATE_PATH.with_suffix(".js").read_text("utf-8")
    return render_template(
        _TEMPLATE_PATH,
        transcript=transcript,
        title=Path(transcript.source).stem,
        sections=build_sections(transcript),
        group_by_change=group_by_change,
        format_clock_time=format_clock_time,
        uncertain_confidence=UNCERTAIN_CONFIDENCE,
        audio_base64=base64.b64encode(transcript.mp3).decode(),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
