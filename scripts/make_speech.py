"""Synthesize the example recordings, or the recordings of a jargon benchmark.

    uv pip install piper-tts
    python scripts/make_speech.py examples   # rewrites audio/ from the texts in its manifest
    python scripts/make_speech.py jargon     # scripts/jargon.jsonl to .cache/benchmarks/jargon/

Piper samples noise, so two runs give slightly different audio.
"""

import argparse
import json
import os
from collections import Counter
from functools import cache
from pathlib import Path

import av
import numpy as np
import soxr
from benchmark import ROOT, WORK

from asradapt.inference.hub import resolve_model_directory
from asradapt.sound.pcm import SAMPLE_RATE

PADDING_S = 0.25  # Piper's audio has no leading or trailing silence
SPEAKERS = ("john", "kristin", "norman")
# For each set: its sentences, output directory and speakers.
SETS = {
    "examples": (ROOT / "audio" / "manifest.jsonl", ROOT / "audio", SPEAKERS),
    "jargon": (ROOT / "scripts" / "jargon.jsonl", WORK / "jargon", SPEAKERS),
    "jargon-development": (
        ROOT / "scripts" / "jargon-development.jsonl",
        WORK / "jargon-development",
        ("ljspeech", "cori"),
    ),
}


@cache
def load_voice(speaker: str):
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it on import
    from piper_tts import PiperVoice

    locale, quality = ("en_GB", "high") if speaker == "cori" else ("en_US", "medium")
    name = f"en/{locale}/{speaker}/{quality}/{locale}-{speaker}-{quality}.onnx"
    directory = resolve_model_directory("rhasspy/piper-voices", [name, f"{name}.json"])
    return PiperVoice.load(directory / name, directory / f"{name}.json")


def synthesize_speech(text: str, speaker: str) -> np.ndarray:
    voice = load_voice(speaker)
    signal = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    signal = soxr.resample(signal, voice.config.sample_rate, SAMPLE_RATE)
    signal = np.pad(signal, int(PADDING_S * SAMPLE_RATE))
    return (signal * 0.7 * 32767).astype(np.int16)  # headroom for the resampler's overshoot


def write_flac(samples: np.ndarray, path: Path) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("flac", rate=SAMPLE_RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def save_utterance(samples: np.ndarray, path: Path, **labels: str) -> str:
    """Write the audio, and return its line of the manifest."""
    write_flac(samples, path)
    duration_s = round(len(samples) / SAMPLE_RATE, 2)
    return json.dumps({"audio": path.name, **labels, "duration": duration_s}) + "\n"


def synthesize_set(sentences_path: Path, output_directory: Path, speakers: tuple[str, ...]) -> None:
    """Synthesize the `text` of each line. The speakers alternate within each `topic`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    counts, manifest = Counter(), []
    for record in map(json.loads, sentences_path.read_text("utf-8").splitlines()):
        topic, text = record["topic"], record["text"]
        speaker = speakers[counts[topic] % len(speakers)]
        counts[topic] += 1
        path = output_directory / f"{topic}-{counts[topic]}.flac"
        labels = {"text": text, "topic": topic, "speaker": speaker, "recording": topic}
        manifest.append(save_utterance(synthesize_speech(text, speaker), path, **labels))
    (output_directory / "manifest.jsonl").write_text("".join(manifest), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", choices=SETS)
    synthesize_set(*SETS[parser.parse_args().set])
