"""WER, confidence calibration, CPU time and memory of Whisper and `--neural`, on held-out speakers.

    python scripts/bench_engines.py vosk+profile+neural whisper-base --sets books calls

Each row runs in its own process and on one thread. Each recording is one uncut stream. With no rows
named, all are run, which takes about an hour of CPU time.
"""

import argparse
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from benchmark import measure_command, measure_cpu_time, print_table
from data_sets import SPEECH_SETS, get_speech_profile, is_development, read_speech_samples
from speech_scores import SpeechScores
from vosk_test_model import get_vosk_test_model

from asradapt import Recognizer
from asradapt.evaluation.decoding import normalize_words
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import BYTES_PER_S

ROWS = [
    *("vosk+profile", "vosk+profile+neural"),
    *("whisper-tiny", "whisper-tiny+profile"),
    *("whisper-base", "whisper-base+profile", "whisper-base+profile+neural"),
    *("whisper-small", "whisper-small+profile"),
]
HEADER = ["Row", "Speech", "Errors", "WER %", "ECE", "CPU s per audio s", "Start-up s", "Peak MB"]
MAX_READER_S = 180  # of each reader of the books, to limit the cost of Whisper's rows


def read_recordings(set_name: str, arguments: argparse.Namespace) -> Iterator[tuple[bytes, str]]:
    """Yield the PCM and the reference text of each recording."""
    samples = read_speech_samples(set_name)
    samples = [sample for sample in samples if is_development(sample) == arguments.development]
    durations_s: Counter[str] = Counter()
    for recording, group in groupby(samples, lambda sample: sample.recording):
        reader, pcms, texts = recording.split("-")[0], [], []
        for sample in group:
            if set_name != "books" or arguments.all_books or durations_s[reader] < MAX_READER_S:
                pcms.append(b"".join(read_audio(sample.audio)))
                texts.append(sample.text)
                durations_s[reader] += len(pcms[-1]) / BYTES_PER_S
        if texts:
            yield b"".join(pcms), " ".join(texts)


def load_recognizer(row: str, set_name: str) -> Recognizer:
    engine, _, size = row.split("+")[0].partition("-")
    profile = get_speech_profile(set_name) if "+profile" in row else None
    model = size or get_vosk_test_model()
    return Recognizer(profile, engine=engine, model=model, neural="+neural" in row)


def measure_row(row: str, set_name: str, arguments: argparse.Namespace) -> dict[str, float]:
    recognizer = load_recognizer(row, set_name)
    totals = Counter({"load_s": time.process_time()})
    scores = SpeechScores(get_speech_profile(set_name))
    for pcm, text in read_recordings(set_name, arguments):
        utterances, cpu_s = measure_cpu_time(lambda pcm=pcm: list(recognizer.recognize([pcm])))
        totals.update(cpu_s=cpu_s, audio_s=len(pcm) / BYTES_PER_S)
        words = [word for utterance in utterances for word in utterance.words]
        scores.add_transcript(text, normalize_words(words, "en"))
        scores.add_confidences(text, words)
    totals.update(errors=scores.error_count, words=scores.word_count)
    return {**totals, "ece": scores.compute_calibration_error()}


def run_row(row: str, set_name: str) -> list[object]:
    flags = [flag for flag in ("--development", "--all-books") if flag in sys.argv]
    command = [sys.executable, __file__, row, "--sets", set_name, *flags]
    measure_command(*command, "--step", "prepare")  # excludes downloads, conversion and compilation
    measurement = measure_command(*command, "--step", "measure")
    totals = json.loads(measurement.stdout)
    return [
        row,
        f"{set_name}, {totals['audio_s']:.0f} s",
        f"{totals['errors']} of {totals['words']}",
        f"{100 * totals['errors'] / totals['words']:.1f}",
        f"{totals['ece']:.3f}",
        f"{totals['cpu_s'] / totals['audio_s']:.3f}",
        f"{totals['load_s']:.1f}",
        f"{measurement.peak_mb:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("rows", nargs="*", default=ROWS, help=", ".join(ROWS))
    parser.add_argument("--sets", nargs="+", choices=SPEECH_SETS, default=["books", "calls"])
    parser.add_argument("--development", action="store_true", help="use the development speakers")
    parser.add_argument("--all-books", action="store_true", help="not only 3 minutes per reader")
    parser.add_argument("--step", choices=["prepare", "measure"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step == "prepare":
        load_recognizer(arguments.rows[0], arguments.sets[0])
    elif arguments.step == "measure":
        print(json.dumps(measure_row(arguments.rows[0], arguments.sets[0], arguments)))
    else:
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")
        rows = (run_row(row, set_name) for row in arguments.rows for set_name in arguments.sets)
        print_table(HEADER, rows)


if __name__ == "__main__":
    main()
