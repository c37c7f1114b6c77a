"""Inverse text normalization on the test cases of NVIDIA's NeMo-text-processing (Apache 2.0).

    python scripts/bench_itn.py PATH_TO_A_CLONE [--verbose]

A hash of the spoken form splits the cases in two. --verbose prints development cases only.
"""

import argparse
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmark import print_table

from asradapt.text.forms import WrittenForms
from asradapt.text.scoring import comparable_words
from asradapt.text.word import Word
from asradapt.text.written import write_words

CATEGORIES = "cardinal date decimal electronic fraction measure money ordinal telephone time"
OUTCOMES = ("Expected form", "Same digits", "Left in words", "Other form", "Value differs")


def read_cases(clone: Path, lang: str) -> Iterator[tuple[str, str]]:
    directory = clone / f"tests/nemo_text_processing/{lang}/data_inverse_text_normalization"
    for category in CATEGORIES.split():
        for path in directory.glob(f"test_cases_{category}.txt"):
            for line in path.read_text("utf-8").splitlines():
                spoken, _, expected = line.partition("~")
                yield spoken, expected


def normalize_style(text: str, lang: str) -> str:
    """Remove case, spaces, English commas, superscripts, and the zeros in "0.5" and "07:00"."""
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r"\b0(?=\d:|\.\d)|:00", "", text)
    return re.sub(r"[\s,]" if lang == "en" else r"\s", "", text)


def extract_digits(text: str, lang: str) -> str:
    return "".join(re.findall(r"\d|[.,](?=\d)", normalize_style(re.sub("[²³]", "", text), lang)))


def classify_output(spoken: str, expected: str, output: str, lang: str) -> str:
    if normalize_style(output, lang) == normalize_style(expected, lang):
        return "Expected form"
    if not extract_digits(output, lang):
        return "Left in words"
    if extract_digits(output, lang) == extract_digits(expected, lang):
        return "Same digits"
    is_equivalent = comparable_words(output, lang) == comparable_words(spoken, lang)
    return "Other form" if is_equivalent else "Value differs"


def count_outcomes(clone: Path, lang: str, is_held_out: bool, is_verbose: bool) -> Counter[str]:
    forms, counts = WrittenForms.empty(lang), Counter[str]()
    for spoken, expected in read_cases(clone, lang):
        if zlib.crc32(spoken.encode()) % 2 != is_held_out:
            continue
        words = write_words(list(map(Word, spoken.split())), forms, lang)
        output = " ".join(word.text for word in words)
        outcome = classify_output(spoken, expected, output, lang)
        counts[outcome] += 1
        if is_verbose and outcome != "Expected form":
            print(f"{outcome}: {spoken} -> {output} (expected {expected})")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    splits = ["development"] if arguments.verbose else ["development", "held out"]
    rows = []
    for lang in ("en", "fr"):
        for split in splits:
            counts = count_outcomes(arguments.clone, lang, split == "held out", arguments.verbose)
            rows.append([f"{lang}, {split}", counts.total(), *(counts[name] for name in OUTCOMES)])
    print_table(["Split", "Cases", *OUTCOMES], rows)


if __name__ == "__main__":
    main()
