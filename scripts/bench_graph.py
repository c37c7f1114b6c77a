"""Measure the compiled graph. Usage: bench_graph.py [PART...]; docs/benchmarks/graph.md has them.

Decoding here is plain Vosk, on the model's own settings, except in `recall`.
"""

import json
import os
import sys
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import bench_minimal_pairs
import jiwer
import vosk
from benchmark import CLI, ROOT, WORK, measure_command, print_table
from data_sets import get_speech_profile, is_development, read_speech_samples
from vosk_test_model import get_vosk_test_model

import asradapt
from asradapt.graph.kaldi.compiler import LEXICON_FILE
from asradapt.graph.kaldi.prepare import prepare_baseline_entry
from asradapt.pronunciation.g2p import G2pModel
from asradapt.pronunciation.lexicon import Lexicon
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_RATE
from asradapt.text.scoring import comparable_words
from asradapt.text.word import Word

MODEL = get_vosk_test_model()
STEP_BYTES = BYTES_PER_S // 4
COMPILE = """
import sys, pathlib, asradapt
from asradapt.graph.kaldi.prepare import prepare_model
prepare_model(pathlib.Path(sys.argv[1]), asradapt.Profile.load(sys.argv[2]).get_user_language())
"""


@cache
def load_baseline_lexicon() -> Lexicon:
    return Lexicon.load(prepare_baseline_entry(MODEL) / LEXICON_FILE)


def benchmark_g2p() -> None:
    """One word in fifty is held out. Settings were chosen on another fiftieth."""
    lexicon = load_baseline_lexicon()
    held_out = {word for word in lexicon.rows_by_word if zlib.crc32(word.encode()) % 50 == 0}
    started = time.process_time()
    model = G2pModel.train(
        lexicon.select_rows(
            measure_row for measure_row, word in enumerate(lexicon.words) if word not in held_out
        )
    )
    trained = time.process_time()
    words = sorted(held_out)
    predictions = [
        [variant.phones for variant in items] for items in model.predict_pronunciations(words)
    ]
    rate = len(words) / (time.process_time() - trained)

    def format_error_rate(variant_count: int) -> str:
        references = map(lexicon.get_pronunciations, words)
        misses = [
            set(t).isdisjoint(g[:variant_count])
            for t, g in zip(references, predictions, strict=True)
        ]
        return f"{sum(misses) / len(words):.1%}"

    print_table(
        ["Held-out words", "Top-1 error", "Top-4 error", "Training CPU s", "Words/s"],
        [
            [
                len(words),
                format_error_rate(1),
                format_error_rate(4),
                f"{trained - started:.1f}",
                f"{rate:.0f}",
            ]
        ],
    )


def benchmark_compilation() -> None:
    # A child's peak memory counts its parent's, so any training is done in another process.
    with ProcessPoolExecutor(1) as pool:
        books, domains = (
            profile.path for profile in pool.map(get_speech_profile, ["books", "jargon"])
        )
    audio = ROOT / "audio" / "finance-3.flac"
    steps = {
        "books, empty cache": [sys.executable, "-c", COMPILE, MODEL, books],
        "domains, model already read": [sys.executable, "-c", COMPILE, MODEL, domains],
        "books, cached": [sys.executable, "-c", COMPILE, MODEL, books],
        "`transcribe` of 5.5 s, books, cached": [
            *CLI,
            "transcribe",
            audio,
            "-p",
            books,
            "-m",
            MODEL,
            "--engine",
            "vosk",
        ],
    }
    with tempfile.TemporaryDirectory() as directory:
        runs = {
            name: measure_command("env", f"ASRADAPT_CACHE={directory}", *step)
            for name, step in steps.items()
        }
    print_table(
        ["Step", "Wall s", "CPU s", "Peak MB"],
        ([n, f"{r.wall_s:.1f}", f"{r.cpu_s:.1f}", f"{r.peak_mb:.0f}"] for n, r in runs.items()),
    )


def decode_pcm(recognizer: vosk.KaldiRecognizer, pcm: bytes) -> list[dict]:
    results = [
        recognizer.Result()
        for start in range(0, len(pcm), STEP_BYTES)
        if recognizer.AcceptWaveform(pcm[start : start + STEP_BYTES])
    ]
    return list(map(json.loads, [*results, recognizer.FinalResult()]))


def decode_with_vosk(model_dir: Path, samples: list) -> tuple[list[str], float]:
    """Each sample's transcript, and the CPU seconds taken per second of audio."""
    vosk.SetLogLevel(-1)
    model = vosk.Model(os.fspath(model_dir))
    texts, recording, cpu_s, audio_s = [], None, 0.0, 0.0
    for sample in samples:
        pcm = b"".join(read_audio(sample.audio))
        started = time.process_time()
        if sample.recording != recording:
            recognizer, recording = vosk.KaldiRecognizer(model, SAMPLE_RATE), sample.recording
        results = decode_pcm(recognizer, pcm)
        cpu_s, audio_s = cpu_s + time.process_time() - started, audio_s + len(pcm) / BYTES_PER_S
        texts.append(" ".join(result["text"] for result in results))
    return texts, cpu_s / audio_s


def align_transcripts(samples: list, texts: list[str]) -> jiwer.WordOutput:
    references = [" ".join(comparable_words(sample.text, "en")) for sample in samples]
    return jiwer.process_words(references, [" ".join(comparable_words(t, "en")) for t in texts])


@cache
def decode_baseline(speech: str) -> tuple[list[str], float]:
    return decode_with_vosk(MODEL, read_speech_samples(speech))


def benchmark_export(*names: str) -> None:
    def measure_row(name: str) -> list[str]:
        samples = read_speech_samples(name)
        directory = asradapt.export(get_speech_profile(name), WORK / "exported", model=MODEL).path
        baseline, baseline_cpu = decode_baseline(name.replace("/calls", "/books"))
        texts, cpu = decode_with_vosk(directory, samples)
        before, after = (
            align_transcripts(samples, baseline).wer,
            align_transcripts(samples, texts).wer,
        )
        test = [index for index, sample in enumerate(samples) if not is_development(sample)]
        test_before, test_after = (
            align_transcripts([samples[i] for i in test], [items[i] for i in test]).wer
            for items in (baseline, texts)
        )
        ratios = f"{after / before:.2f}", f"{test_after / test_before:.2f}"
        return [name, f"{before:.1%}", f"{after:.1%}", *ratios, f"{cpu / baseline_cpu:.2f}"]

    header = ["Speech", "Baseline", "Exported", "Ratio", "Ratio, test speakers", "CPU time ratio"]
    print_table(header, map(measure_row, names))


def benchmark_oov_recall() -> None:
    """Measure the recall of the reference words that are OOV and occur in the profile."""

    def measure_row(name: str) -> list[object]:
        profile = get_speech_profile(name)
        oov_words = {word for word in profile.word_counts if word not in load_baseline_lexicon()}
        samples = [
            s
            for s in read_speech_samples(name)
            if oov_words.intersection(comparable_words(s.text, "en"))
        ]
        recognizer = asradapt.Recognizer(profile, engine="vosk", model=MODEL)
        texts = [
            " ".join(utterance.text for utterance in recognizer.recognize(read_audio(sample.audio)))
            for sample in samples
        ]
        output = align_transcripts(samples, texts)
        reference_count = sum(
            word in oov_words for reference in output.references for word in reference
        )
        correct_count = sum(
            word in oov_words
            for reference, chunks in zip(output.references, output.alignments, strict=True)
            for chunk in chunks
            if chunk.type == "equal"
            for word in reference[chunk.ref_start_idx : chunk.ref_end_idx]
        )
        return [name, reference_count, correct_count, f"{correct_count / reference_count:.0%}"]

    print_table(
        ["Speech", "OOV tokens", "Correct", "Recall"], map(measure_row, ["books", "jargon"])
    )


def benchmark_export_minimal_pairs() -> None:
    """Run the test split of bench_minimal_pairs.py on an export, in unmodified Vosk."""
    profile = bench_minimal_pairs.get_profile("test")
    directory = asradapt.export(profile, WORK / "exported", model=MODEL).path
    vosk.SetLogLevel(-1)

    def recognize_words(model: vosk.Model, pcm: bytes) -> list[Word]:
        recognizer = vosk.KaldiRecognizer(model, SAMPLE_RATE)
        recognizer.SetWords(True)
        entries = (e for result in decode_pcm(recognizer, pcm) for e in result.get("result", ()))
        return [Word(entry["word"], entry["start"], entry["end"]) for entry in entries]

    baseline, adapted = (partial(recognize_words, vosk.Model(str(p))) for p in (MODEL, directory))
    rows = bench_minimal_pairs.measure_rows(baseline, adapted, "test")
    print_table(bench_minimal_pairs.HEADER, rows)


PARTS = {
    "g2p": benchmark_g2p,
    "compile": benchmark_compilation,
    "recall": benchmark_oov_recall,
    "export-pairs": benchmark_export_minimal_pairs,
    "export-books": lambda: benchmark_export("books"),
    "export-offtopic": lambda: benchmark_export("offtopic/books", "offtopic/calls"),
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"No part named {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
