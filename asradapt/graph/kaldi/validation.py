"""Detecting a corrupt model before Vosk loads it, since Kaldi may abort the process."""

import subprocess
import sys
from pathlib import Path

from asradapt.graph.kaldi import model_directory
from asradapt.graph.kaldi.binary_reader import CorruptModelError

# Loads a model and decodes a second of noise.
LOAD_TEST_SCRIPT = """
import os, random, sys, vosk
vosk.SetLogLevel(-1)
recognizer = vosk.KaldiRecognizer(vosk.Model(sys.argv[1]), 16000)
recognizer.SetWords(True)
recognizer.AcceptWaveform(random.Random(0).randbytes(32000))
recognizer.FinalResult()
os._exit(0)
"""
LOAD_TIMEOUT_S = 60
MIN_LOAD_BYTES_PER_S = 2_000_000  # a slow disk; the largest models have gigabytes


def require_files(model_dir: Path, files: dict[str, Path]) -> None:
    required_names = [
        model_directory.LEXICON_GRAPH,
        model_directory.GRAMMAR,
        model_directory.DISAMBIGUATION_IDS,
    ]
    required_names = [] if model_directory.STATIC_GRAPH in files else required_names
    if (model_dir / model_directory.ACOUSTIC_MODEL).is_file():
        required_names.append(model_directory.OPTIONS)
    for name in required_names:
        if name not in files:
            raise CorruptModelError(model_dir, f"{name} is missing")


def run_load_test(model_dir: Path, files: dict[str, Path]) -> None:
    """Load the model in a subprocess, as only Kaldi can parse most of its files."""
    timeout_s = (
        LOAD_TIMEOUT_S + sum(path.stat().st_size for path in files.values()) / MIN_LOAD_BYTES_PER_S
    )
    with model_directory.create_model_overlay(model_dir, None, {}) as overlay_directory:
        command = [sys.executable, "-P", "-c", LOAD_TEST_SCRIPT, str(overlay_directory)]
        try:
            process = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout_s
            )
        except subprocess.TimeoutExpired:
            raise CorruptModelError(
                model_dir, f"Vosk did not load it in {timeout_s:.0f} s"
            ) from None
    if process.returncode:
        lines = (
            process.stderr.decode(errors="replace")
            .replace(str(overlay_directory), ".")
            .splitlines()
        )
        errors = [line for line in lines if line.startswith(("ERROR", "ASSERTION"))]
        cause = (errors or lines[-1:] or [f"exit status {process.returncode}"])[0]
        cause = "".join(filter(str.isprintable, cause.partition(") ")[2] or cause))[:160]
        raise CorruptModelError(model_dir, f"Vosk cannot use it: {cause.strip()}")
