"""A transcript in the response formats of OpenAI's transcription API."""

import math
import zlib
from statistics import fmean
from typing import Any

from aiohttp import web

from asradapt.output.subtitles import format_srt, format_vtt
from asradapt.output.transcript import Segment, Transcript
from asradapt.server.openai_request import TranscriptionRequest

_MIN_CONFIDENCE = 1e-6  # JSON has no -Infinity


def build_response(transcript: Transcript, form: TranscriptionRequest, lang: str) -> web.Response:
    match form.response_format:
        case "text":
            return web.Response(text=transcript.text + "\n")
        case "srt":
            return web.Response(text=format_srt(transcript))
        case "vtt":
            return web.Response(text=format_vtt(transcript))
    usage = {"type": "duration", "seconds": math.ceil(transcript.duration_s)}
    body: dict[str, Any] = {"text": transcript.text, "usage": usage}
    if form.response_format == "verbose_json":
        body |= {
            "task": "transcribe",
            "language": lang,
            "duration": round(transcript.duration_s, 2),
        }
        granularities = form.timestamp_granularities or ["segment"]
        if "segment" in granularities:
            body["segments"] = [_format_segment(*item) for item in enumerate(transcript.segments)]
        if "word" in granularities:
            body["words"] = [
                {"word": word.text, "start": round(word.start_s, 2), "end": round(word.end_s, 2)}
                for segment in transcript.segments
                for word in segment.words
            ]
    return web.json_response(body)


def _format_segment(index: int, segment: Segment) -> dict[str, Any]:
    encoded = segment.text.encode()
    log_confidences = (math.log(max(word.confidence, _MIN_CONFIDENCE)) for word in segment.words)
    return {
        "id": index,
        "start": round(segment.start_s, 2),
        "end": round(segment.end_s, 2),
        "text": f" {segment.text}",  # clients concatenate segments without a separator
        "avg_logprob": round(fmean(log_confidences), 4),
        "compression_ratio": round(len(encoded) / len(zlib.compress(encoded)), 4),
        # Whisper's decoder state, which the schema requires.
        "seek": 0,
        "tokens": [],
        "temperature": 0.0,
        "no_speech_prob": 0.0,
    }
