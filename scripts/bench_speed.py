"""Time every command through the CLI and through Python, on a tiny, a usual and a large input.

Usage: bench_speed.py [tiny] [usual] [large] [COMMAND...]

Each runs in a new process. The CLI's time is that of the whole process, and Python's that of the
call. dictate and serve run in real time, so bench_live.py measures them.
"""

import gzip
import json
import os
import shutil
import sys
import wave
from itertools import chain, cycle, islice

from benchmark import CLI, DATA, ROOT, WORK, measure_command, print_table
from data_sets import SPEECH, write_records
from vosk_test_model import get_vosk_test_model

from asradapt.sound.files import read_audio
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_RATE

# Words of text, topics, and seconds of audio.
SIZES = {"tiny": (3_000, 2, 7), "usual": (1_000_000, 10, 600), "large": (10_000_000, 100, 10_800)}
DOCUMENT_WORDS = 500
RECOGNITION_COMMANDS = {"transcribe", "evaluate", "tune", "demo"}
CALL = "import time, asradapt; t = time.time(); asradapt.{}; print(time.time() - t)"


def read_wikipedia_documents(words, topics):
    """Wikipedia, on which no setting of the mixture was chosen. Consecutive runs are the topics."""
    texts, lines = [], []
    with gzip.open(DATA / "text/general-en/wikipedia.txt.gz", "rt", encoding="utf-8") as file:
        for line in file:
            lines.append(line)
            if sum(map(len, map(str.split, lines))) >= DOCUMENT_WORDS:
                texts.append("".join(lines))
                words -= len(texts[-1].split())
                lines = []
            if words <= 0:
                break
    return [
        {"id": str(i), "topic": f"t{i * topics // len(texts)}", "text": text}
        for i, text in enumerate(texts)
    ]


def write_recording(path, seconds):
    """The books and calls end to end, repeated if that is too short."""
    files = sorted(chain((SPEECH / "books").rglob("*.flac"), (SPEECH / "calls").rglob("*.flac")))
    remaining_bytes = seconds * BYTES_PER_S
    with wave.open(str(path), "wb") as output:
        output.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for chunk in chain.from_iterable(map(read_audio, cycle(files))):
            output.writeframes(chunk[:remaining_bytes])
            if (remaining_bytes := remaining_bytes - len(chunk)) <= 0:
                return path
    return path


def generate_jobs(size):
    """Each command's name, CLI arguments and Python arguments."""
    words, topics, seconds = SIZES[size]
    directory = WORK / "speed" / size
    directory.mkdir(parents=True, exist_ok=True)
    records = read_wikipedia_documents(words, topics)
    text = str(write_records(f"speed-{size}", records))
    tenth = str(write_records(f"speed-{size}-tenth", list(islice(records, 0, None, 10))))
    audio = str(write_recording(directory / "audio.wav", seconds))
    profile, arpa, out = (str(directory / name) for name in ("profile", "model.arpa", "out"))
    topic = f"{profile}/topics/0.arpa"
    yield "train", [text, "-o", profile], (text, profile)
    yield "info", [profile], (profile,)  # the CLI compiles the graph; Python finds it cached
    yield "transcribe", [audio, "-p", profile], (audio, profile)
    yield "export", [profile, "-o", out], (profile, out)
    yield "perplexity", [tenth, "-p", profile], (tenth, profile)
    yield "classify", [text, "-p", profile], (text, profile)
    yield "segment", [tenth], (tenth,)
    yield "attribute", [tenth, "-p", profile], (tenth, profile)
    yield "search", [text, "-q", "history of music"], (text, "history of music")
    yield "estimate", [text, "-o", arpa], (text, arpa)
    yield "mix", [arpa, topic, "-o", f"{out}.arpa"], ([arpa, topic], f"{out}.arpa")
    if size != "large":
        speech = str(ROOT / "audio" if size == "tiny" else SPEECH / "printing")
        yield "evaluate", [speech, "-p", profile], (speech, profile)
        yield "tune", [speech, "-p", profile], (speech, profile)
    if size == "tiny":
        yield "demo", [], ()
        yield "--help", [], None


def generate_rows(sizes, commands):
    for size in sizes:
        for name, arguments, values in generate_jobs(size):
            if commands and name not in commands:
                continue
            options = {"engine": "vosk"} if name in RECOGNITION_COMMANDS else {}
            flags = [f"--{key}={value}" for key, value in options.items()]
            cli = measure_command(*CLI, name, *arguments, *flags)
            python = "-"
            # At the large size a second run would only repeat the first, less its start-up.
            if values is not None and size != "large":
                call = CALL.format(f"{name}(*{json.dumps(values)}, **{options})")
                python = f"{float(measure_command(sys.executable, '-c', call).stdout):.1f}"
            yield [
                size,
                name,
                f"{cli.wall_s:.2f}",
                python,
                f"{cli.cpu_s:.1f}",
                f"{cli.peak_mb:.0f}",
            ]


if __name__ == "__main__":
    sizes = [word for word in sys.argv[1:] if word in SIZES] or list(SIZES)
    commands = [word for word in sys.argv[1:] if word not in SIZES]
    cache = WORK / "speed" / "cache"
    if not commands:
        shutil.rmtree(cache, ignore_errors=True)
    os.environ.update(ASRADAPT_MODEL=str(get_vosk_test_model()), ASRADAPT_CACHE=str(cache))
    header = ["Size", "Command", "CLI s", "Python s", "CPU s", "Peak MB"]
    print_table(header, generate_rows(sizes, commands))
