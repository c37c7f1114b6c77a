"""Speed and accuracy of the text code: python scripts/bench_text.py [PART ...]"""

import json
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby, islice

import jiwer
from benchmark import DATA, measure_cpu_time, print_table
from data_sets import get_speech_profile
from vosk_test_model import get_vosk_test_model

import asradapt
from asradapt.sound.files import read_audio
from asradapt.text.documents import read_documents
from asradapt.text.forms import WrittenForms
from asradapt.text.punctuation import predict_punctuation
from asradapt.text.sentences import split_sentences
from asradapt.text.spoken import spoken_sentences, verbalize_text
from asradapt.text.token_normalizer import (
    EDGE_PUNCTUATION,
    get_token_normalizer,
    normalize_characters,
)
from asradapt.text.word import Word
from asradapt.text.written import write_utterance

BOOKS = DATA / "speech" / "books" / "text"
TEST_SENTENCES = 3000


def read_texts(*sources: object) -> list[str]:
    return [document.text for document in read_documents(map(str, sources))]


def measure_uncached(function: Callable[[], object]) -> float:
    get_token_normalizer.cache_clear()
    return measure_cpu_time(function)[1]


def benchmark_speed() -> None:
    books = read_texts(BOOKS)
    words = sum(len(verbalize_text(text, "en")) for text in books)
    no_forms = WrittenForms.empty("en")
    utterances = [
        list(map(Word, words)) for text in books for words in spoken_sentences(text, "en")
    ]
    steps: dict[str, Callable[[], object]] = {
        "Reading": lambda: read_texts(BOOKS),
        "Spoken words": lambda: [verbalize_text(text, "en") for text in books],
        "Spoken sentences": lambda: [spoken_sentences(text, "en") for text in books],
        "Formatting": lambda: [write_utterance(words, no_forms, "en") for words in utterances],
        "Learning written forms": lambda: WrittenForms.learn(books, "en"),
    }
    times = ((name, measure_uncached(function)) for name, function in steps.items())
    print_table(
        [f"Step ({words:,} words)", "CPU s", "Million words a second"],
        ([name, f"{cpu_s:.2f}", f"{words / cpu_s / 1e6:.1f}"] for name, cpu_s in times),
    )


def benchmark_layout() -> None:
    books = [text[:100_000] for text in read_texts(BOOKS)]

    def wrap_lines(text: str) -> str:
        paragraphs = text.split("\n\n")
        return "\n\n".join(textwrap.fill(p, 70, break_on_hyphens=False) for p in paragraphs)

    def count_sentences(transform: Callable[[str], str]) -> Counter[str]:
        return Counter(s.upper() for text in books for s in split_sentences(transform(text), "en"))

    transforms = {
        "Wrapped at 70 columns": wrap_lines,
        "All capitals": str.upper,
        "Both": lambda text: wrap_lines(text).upper(),
    }
    clean = count_sentences(str)
    print_table(
        ["Layout", f"Sentences found as in the clean text (of {clean.total():,})"],
        (
            [name, f"{(clean & count_sentences(transform)).total() / clean.total():.1%}"]
            for name, transform in transforms.items()
        ),
    )


def strip_punctuation(text: str) -> str:
    return " ".join(
        filter(
            None, (normalize_characters(token).strip(EDGE_PUNCTUATION) for token in text.split())
        )
    )


def measure_round_trip(name: str, lang: str) -> list[str]:
    directory = DATA / "text" / name
    learned_forms = WrittenForms.learn(islice(read_texts(directory / "train.jsonl.gz"), 3000), lang)
    sentences = [
        s for t in read_texts(directory / "test.jsonl.gz") for s in split_sentences(t, lang)
    ]
    sentences = [s for s in sentences[:: len(sentences) // TEST_SENTENCES] if strip_punctuation(s)]
    spoken = [list(map(Word, verbalize_text(sentence, lang))) for sentence in sentences]
    outputs = [spoken] + [
        [write_utterance(words, forms, lang) for words in spoken]
        for forms in (WrittenForms.empty(lang), learned_forms)
    ]
    references = list(map(strip_punctuation, sentences))
    hypotheses = (
        [strip_punctuation(" ".join(word.text for word in s)) for s in item] for item in outputs
    )
    return [name, *(f"{jiwer.wer(references, item):.1%}" for item in hypotheses)]


def benchmark_forms() -> None:
    print_table(
        ["Text", "Left as spoken", "Rules alone", "Rules and learned forms"],
        (measure_round_trip(name, lang) for name, lang in [("bbc", "en"), ("french", "fr")]),
    )


def decode_recordings(name: str) -> Iterator[tuple[str, list[str], list[Word], list[float]]]:
    """Yield each recording's name, references, words and sentence-end odds."""
    directory, profile = DATA / "speech" / name, get_speech_profile(name)
    recognizer = asradapt.Recognizer(profile, engine="vosk", model=get_vosk_test_model())
    lines = map(json.loads, (directory / "manifest.jsonl").read_text("utf-8").splitlines())
    for recording, group in groupby(lines, lambda line: line["recording"]):
        clips = list(group)
        chunks = (chunk for clip in clips for chunk in read_audio(directory / clip["audio"]))
        stream = recognizer.stream()
        words = [word for item in recognizer.recognize(chunks, stream) for word in item.words]
        log_odds = stream.score_sentence_ends([word.text for word in words])
        references = [clip["text"] for clip in clips]
        # The calls are cut at full stops, and the references leave those out.
        yield (
            recording,
            [f"{r}." for r in references] if name == "calls" else references,
            words,
            log_odds,
        )


def align_reference_punctuation(references: list[str], words: list[Word]) -> list[str]:
    """Return the reference's punctuation after each recognized word, by alignment."""
    spoken_words, marks = [], []
    for sentence in split_sentences(" ".join(references), "en"):
        for clause in sentence.replace("; ", ", ").replace(": ", ", ").split(", "):
            if spoken := verbalize_text(clause, "en"):
                spoken_words += spoken
                marks += [""] * (len(spoken) - 1) + [","]
        marks[-1] = "."
    [alignment] = jiwer.process_words(
        " ".join(spoken_words), " ".join(w.text for w in words)
    ).alignments
    aligned_marks = [""] * len(words)
    for chunk in alignment:
        for offset, mark in enumerate(marks[chunk.ref_start_idx : chunk.ref_end_idx]):
            if mark:
                aligned_marks[min(chunk.hyp_start_idx + offset, chunk.hyp_end_idx - 1)] = mark
    return aligned_marks


def compute_f1(reference_marks: list[str], marks: list[str], mark_types: str) -> float:
    expected = {index for index, mark in enumerate(reference_marks) if mark and mark in mark_types}
    predicted = {index for index, mark in enumerate(marks) if mark and mark in mark_types}
    return 2 * len(expected & predicted) / (len(expected) + len(predicted))


def score_punctuation(
    recording: str, references: list[str], words: list[Word], log_odds: list[float]
) -> list[object]:
    reference_marks = align_reference_punctuation(references, words)
    pause_marks = predict_punctuation(words, "en")
    combined_marks = predict_punctuation(words, "en", lambda _: log_odds)
    scores = (
        compute_f1(reference_marks, pause_marks, ".?"),
        compute_f1(reference_marks, combined_marks, ".?"),
        compute_f1(reference_marks, combined_marks, ","),
        compute_f1(reference_marks, combined_marks, ".?,"),
    )
    return [recording, reference_marks.count("."), *(f"{score:.2f}" for score in scores)]


def benchmark_punctuation() -> None:
    print_table(
        [
            "Recording",
            "Sentences",
            "Ends, pauses alone",
            "Ends, with the model",
            "Commas",
            "Any mark",
        ],
        (
            score_punctuation(*item)
            for name in ("calls", "printing")
            for item in decode_recordings(name)
        ),
    )


PARTS = {
    "speed": benchmark_speed,
    "layout": benchmark_layout,
    "forms": benchmark_forms,
    "punctuation": benchmark_punctuation,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
