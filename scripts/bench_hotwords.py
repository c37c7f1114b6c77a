"""Hotword recall and false insertions, with a profile that has a word list and no documents.

    uv pip install piper-tts   # for the first run, which synthesizes the audio
    python scripts/bench_hotwords.py --engine vosk --sizes 10 5000

scripts/hotwords.jsonl has model-written entries, each with a sentence that is spelled for the
synthesizer. A list has the first of these entries, and then distractors: rare words of the
`domains` text. The unrelated speech is the `offtopic` set.
"""

import argparse
import json
import random
import re
from collections import Counter
from pathlib import Path

from benchmark import DATA, ROOT, WORK, print_table
from data_sets import read_records, read_speech_samples
from make_speech import synthesize_speech, write_flac
from vosk_test_model import get_vosk_test_model

import asradapt
from asradapt.sound.files import read_audio
from asradapt.text.minimal_pairs import get_zipf_frequency
from asradapt.text.scoring import comparable_words
from asradapt.text.written import write_utterance

DIRECTORY = WORK / "hotwords"
SPEAKERS = ("kristin", "norman")
MAX_DISTRACTOR_ZIPF = 3.0  # once per million words
HEADER = ["Entries", "Recall", "Unrelated words", "False insertions", "Per 1,000 words"]


def read_entries() -> list[dict[str, str]]:
    lines = (ROOT / "scripts" / "hotwords.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines))


def sample_distractors(count: int) -> list[str]:
    records = read_records(DATA / "text/domains/all.jsonl.gz") if count else []
    counts = Counter(word for r in records for word in re.findall(r"\b[a-z]{4,}\b", r["text"]))
    words = [
        word
        for word, word_count in sorted(counts.items())
        if word_count > 1 and get_zipf_frequency(word, "en") < MAX_DISTRACTOR_ZIPF
    ]
    return random.Random(0).sample(words, count)


def get_audio_path(index: int, text: str, speaker: str) -> Path:
    path = DIRECTORY / f"{speaker}-{index:02}.flac"
    if not path.exists():
        write_flac(synthesize_speech(text, speaker), path)
    return path


def transcribe_file(recognizer: asradapt.Recognizer, path: Path) -> str:
    return " ".join(
        word.text
        for utterance in recognizer.recognize(read_audio(path))
        for word in write_utterance(utterance.words, recognizer.forms, "en")
    )


def count_occurrences(terms: list[str], text: str) -> Counter[str]:
    """Count `terms`, which are in comparable form, as whole words of `text`."""
    text = f" {' '.join(comparable_words(text, 'en'))} "
    return Counter({term: text.count(f" {term} ") for term in terms})


def measure_row(size: int, engine: str, model: str | Path | None) -> list[object]:
    entries = read_entries()[:size]
    lines = [entry["entry"] for entry in entries] + sample_distractors(size - len(entries))
    terms = [line.partition(" |")[0] for line in lines]
    word_list = DIRECTORY / f"words-{size}.txt"
    word_list.write_text("\n".join(lines), "utf-8")
    profile = asradapt.train([], word_list.with_suffix(""), words=word_list, overwrite=True).profile
    recognizer = asradapt.Recognizer(profile, engine=engine, model=model)

    correct_count = 0
    for index, entry in enumerate(entries):
        for speaker in SPEAKERS:
            text = transcribe_file(recognizer, get_audio_path(index, entry["speech"], speaker))
            correct_count += terms[index] in text
            if terms[index] not in text:
                print(f"<!-- missed {terms[index]}: {text} -->")

    comparable_terms = [" ".join(comparable_words(term, "en")) for term in terms]
    insertions, word_count = Counter(), 0
    for sample in read_speech_samples("offtopic/books"):
        counts = count_occurrences(comparable_terms, transcribe_file(recognizer, sample.audio))
        insertions += counts - count_occurrences(comparable_terms, sample.text)
        word_count += len(comparable_words(sample.text, "en"))
    print(f"<!-- inserted: {dict(insertions)} -->")
    recall = f"{correct_count} of {len(SPEAKERS) * len(entries)}"
    rate = f"{1000 * insertions.total() / word_count:.1f}"
    return [size, recall, word_count, insertions.total(), rate]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--engine", default="vosk")
    parser.add_argument("--model")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10, 5000])
    arguments = parser.parse_args()
    model = arguments.model or (get_vosk_test_model() if arguments.engine == "vosk" else None)
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    print_table(HEADER, (measure_row(size, arguments.engine, model) for size in arguments.sizes))


if __name__ == "__main__":
    main()
