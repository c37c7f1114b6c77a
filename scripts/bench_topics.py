"""Topic accuracy, calibration, tracking, speed and discovery. Name parts to run only those."""

import argparse
import gzip
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress
from pathlib import Path

import numpy as np
from benchmark import CLI, DATA, WORK, measure_command, measure_cpu_time, print_table

import asradapt
from asradapt.jobs.classify import CLOSE_RATIO
from asradapt.text.documents import read_documents
from asradapt.text.spoken import spoken_sentences, verbalize_text
from asradapt.topics.classifier import METHODS, classify_words
from asradapt.topics.discovery import discover_topics
from asradapt.topics.model import TopicModel
from asradapt.topics.tracker import TopicTracker

LANGUAGES = {"bbc": "en", "20news": "en", "french": "fr", "arabic": "ar"}
OUTPUT_DIRECTORY = WORK / "topics"
BOOKS = DATA / "speech" / "books" / "text"
WIKIPEDIA = DATA / "text" / "general-en" / "wikipedia.txt.gz"
PUNCTUATION = str.maketrans(dict.fromkeys('.,;:!?()[]"', " "))


@dataclass(frozen=True)
class Split:
    texts: list[str]
    labels: list[str]
    words: list[list[str]]

    def get_openings(self) -> list[str]:
        return [" ".join(text.split()[:20]) for text in self.texts]


def get_split_path(name: str, split: str) -> Path:
    return DATA / "text" / name / f"{split}.jsonl.gz"


def verbalize_texts(texts: list[str], name: str) -> list[list[str]]:
    lang = LANGUAGES.get(name, "en")
    return [list(map(sys.intern, verbalize_text(text, lang))) for text in texts]


@cache
def read_split(name: str, split: str) -> Split:
    with gzip.open(get_split_path(name, split)) as lines:
        records = [json.loads(line) for line in lines]
    texts = [record["text"] for record in records]
    return Split(texts, [record["topic"] for record in records], verbalize_texts(texts, name))


@cache
def train_model(name: str, stemming: bool = True) -> TopicModel:
    """Stored and loaded again, as in a profile: storing rounds the weights."""
    train, directory = read_split(name, "train"), OUTPUT_DIRECTORY / "model"
    TopicModel.train(train.words, train.labels, LANGUAGES[name], stemming=stemming).save(directory)
    return TopicModel.load(directory)


@cache
def get_test_inputs(name: str) -> list[list[list[str]]]:
    test = read_split(name, "test")
    return [test.words, verbalize_texts(test.get_openings(), name)]


def is_prediction_correct(model: TopicModel, probabilities: np.ndarray, labels) -> np.ndarray:
    return np.array(model.topics)[probabilities.argmax(axis=1)] == np.array(labels)


def classify_test_split(name: str, method: str = "best", stemming: bool = True) -> Iterator[tuple]:
    """For whole documents, then for their openings: the predictions, and which are correct."""
    model, labels = train_model(name, stemming), read_split(name, "test").labels
    for texts in get_test_inputs(name):
        predictions = classify_words(model, texts, method)
        yield predictions, is_prediction_correct(model, predictions.probabilities, labels)


def format_percentages(fractions) -> str:
    return " / ".join(f"{100 * fraction:.1f}" for fraction in fractions)


def compute_calibration_error(probabilities: np.ndarray, is_correct: np.ndarray) -> float:
    claimed = probabilities.max(axis=1)
    bins = np.minimum(claimed * 10, 9).astype(int)
    return np.abs(np.bincount(bins, claimed - is_correct)).sum() / len(is_correct)


def score_linear_svc(name: str) -> str:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    train, test = read_split(name, "train"), read_split(name, "test")
    peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(random_state=0))
    peer.fit(train.texts, train.labels)
    return format_percentages(
        peer.score(texts, test.labels) for texts in (test.texts, test.get_openings())
    )


def bench_accuracy() -> None:
    """Per cent right, whole document / first 20 words. "No topic fits" counts as wrong."""

    def generate_rows() -> Iterator[list[str]]:
        for method in METHODS:
            for stemming in (True, False):
                results = (classify_test_split(name, method, stemming) for name in LANGUAGES)
                cells = [
                    format_percentages((is_correct & v.has_topic).mean() for v, is_correct in item)
                    for item in results
                ]
                yield [method + (", stems" if stemming else ", words"), *cells]
        yield ["LinearSVC", *map(score_linear_svc, LANGUAGES)]

    print_table(["Method", *LANGUAGES], generate_rows())


def bench_calibration() -> None:
    """Per cent, whole document / first 20 words."""

    def format_row(name: str) -> list[str]:
        results = list(classify_test_split(name))
        truth = np.searchsorted(train_model(name).topics, read_split(name, "test").labels)
        close, either = [], []
        for predictions, is_correct in results:
            ranked = np.sort(predictions.probabilities, axis=1)
            has_second = ranked[:, -2] >= CLOSE_RATIO * ranked[:, -1]
            second_right = np.argsort(predictions.probabilities, axis=1)[:, -2] == truth
            close.append(has_second.mean())
            either.append((predictions.has_topic & (is_correct | has_second & second_right)).mean())
        errors = (
            compute_calibration_error(predictions.probabilities, is_correct)
            for predictions, is_correct in results
        )
        return [
            name,
            format_percentages(errors),
            format_percentages(close),
            format_percentages(either),
        ]

    header = ["Set", "Calibration error", "Given a second label", "Either label right"]
    print_table(header, map(format_row, LANGUAGES))


def bench_novelty() -> None:
    """Per cent of texts that get "no topic fits", whole document / first 20 words."""
    domains, train, test = (
        read_split("domains", "all"),
        read_split("bbc", "train"),
        read_split("bbc", "test"),
    )

    def filter_by_label(split: Split, keep: Callable[[str], bool]) -> list[list[str]]:
        return list(compress(split.words, map(keep, split.labels)))

    def format_rejection_rates(model: TopicModel, texts: list[list[str]]) -> str:
        cut = (texts, [words[:20] for words in texts])
        return format_percentages(
            1 - classify_words(model, batch).has_topic.mean() for batch in cut
        )

    def generate_rows() -> Iterator[list[str]]:
        for name in LANGUAGES:
            predictions = [predictions for predictions, _ in classify_test_split(name)]
            yield [
                name,
                "its own test split",
                format_percentages(1 - item.has_topic.mean() for item in predictions),
            ]
        for field in sorted(set(domains.labels)):
            yield [
                "bbc",
                field,
                format_rejection_rates(train_model("bbc"), filter_by_label(domains, field.__eq__)),
            ]
        yield [
            "bbc",
            "french",
            format_rejection_rates(train_model("bbc"), read_split("french", "test").words),
        ]
        for excluded_topic in train_model("bbc").topics:
            labels = [label for label in train.labels if label != excluded_topic]
            model = TopicModel.train(filter_by_label(train, excluded_topic.__ne__), labels, "en")
            yield [
                f"bbc without {excluded_topic}",
                excluded_topic,
                format_rejection_rates(model, filter_by_label(test, excluded_topic.__eq__)),
            ]

    print_table(["Profile", "Text", "No topic fits"], generate_rows())


def bench_tracking() -> None:
    """300 test documents end to end: words right %, calibration error %, median words of lag."""

    def format_cell(name: str, method: str) -> str:
        model, test = train_model(name), read_split(name, "test")
        selected = np.random.default_rng(0).permutation(len(test.words))[:300]
        texts = [test.words[index][:400] for index in selected]
        lengths = [len(text) for text in texts]
        labels = np.array(test.labels)[selected]
        probabilities = TopicTracker(model, method).advance(list(chain.from_iterable(texts)))
        is_correct = is_prediction_correct(model, probabilities, np.repeat(labels, lengths))
        documents = np.split(is_correct, np.cumsum(lengths))[1:-1]
        changes = zip(documents, labels[1:] != labels[:-1], strict=True)
        lag = np.median([item.argmax() if item.any() else np.inf for item, new in changes if new])
        fractions = format_percentages(
            [is_correct.mean(), compute_calibration_error(probabilities, is_correct)]
        )
        return f"{fractions} / {'never' if np.isinf(lag) else round(lag)}"

    rows = ([method, *(format_cell(name, method) for name in LANGUAGES)] for method in METHODS)
    print_table(["Method", *LANGUAGES], rows)


def bench_speed() -> None:
    """The rate is by the clock for a command, which uses every core, and else by CPU time."""
    profile = OUTPUT_DIRECTORY / "bbc"
    asradapt.train([get_split_path("bbc", "train")], profile, overwrite=True)
    model, texts = train_model("bbc"), read_split("bbc", "train").words
    books = list(read_documents([BOOKS]))
    book_words = verbalize_texts([book.text for book in books], "books")

    def format_row(name: str, words: int, cpu_s: float, wall_s: float | None = None) -> list[str]:
        wall = f"{wall_s:.2f}" if wall_s else ""
        return [name, f"{words:,}", f"{cpu_s:.2f}", wall, f"{words / (wall_s or cpu_s) / 1e6:.2f}"]

    def generate_rows() -> Iterator[list[str]]:
        words = sum(map(len, texts))
        _, cpu_s = measure_cpu_time(lambda: [TopicTracker(model).advance(text) for text in texts])
        yield format_row("Tracker, 5 topics, a fresh one for each document", words, cpu_s)
        _, cpu_s = measure_cpu_time(lambda: classify_words(model, texts))
        yield format_row("Classifier alone, 5 topics", words, cpu_s)
        _, cpu_s = measure_cpu_time(
            lambda: asradapt.classify([get_split_path("bbc", "train")], profile)
        )
        yield format_row(
            "`classify()` from the file, in a process that has met its words", words, cpu_s
        )
        for name, paths in {
            "bbc train": [get_split_path("bbc", "train")],
            "domains": [get_split_path("domains", "all")],
            "general-en as one document": [WIKIPEDIA],
        }.items():
            words = sum(len(verbalize_text(item.text, "en")) for item in read_documents(paths))
            measurement = measure_command(*CLI, "classify", *paths, "-p", profile, "--json")
            yield format_row(
                f"`classify` command with start-up, {name}",
                words,
                measurement.cpu_s,
                measurement.wall_s,
            )
        labels = [str(book.topic) for book in books]
        _, cpu_s = measure_cpu_time(lambda: TopicModel.train(book_words, labels, "en"))
        yield format_row("Training the topic model, books", sum(map(len, book_words)), cpu_s)

    print_table(
        ["Job", "Words", "CPU seconds", "Wall seconds", "Million words a second"], generate_rows()
    )


def bench_scale() -> None:
    """CPU seconds with 100 topics, each an equal stretch of general-en."""
    with gzip.open(WIKIPEDIA, "rt", encoding="utf-8") as file:
        words = list(map(sys.intern, file.read().lower().translate(PUNCTUATION).split()))
    texts = [words[start : start + 500] for start in range(0, len(words), 500)]
    labels = [f"{100 * number // len(texts):02}" for number in range(len(texts))]
    model, train_s = measure_cpu_time(lambda: TopicModel.train(texts, labels, "en"))
    model.save(OUTPUT_DIRECTORY / "large")
    size_mb = sum(file.stat().st_size for file in (OUTPUT_DIRECTORY / "large").iterdir()) / 1e6
    model, load_s = measure_cpu_time(lambda: TopicModel.load(OUTPUT_DIRECTORY / "large"))
    _, track_s = measure_cpu_time(
        lambda: [TopicTracker(model).advance(text) for text in texts[:2000]]
    )
    _, classify_s = measure_cpu_time(lambda: classify_words(model, texts[:2000]))
    print_table(
        ["Words", "Train", "Stored MB", "Load", "Track 1M words", "Classify 1M words"],
        [
            [
                f"{len(words):,}",
                *(f"{x:.1f}" for x in (train_s, size_mb, load_s, track_s, classify_s)),
            ]
        ],
    )


def bench_discovery() -> None:
    """Purity: the fraction of sentences that have their topic's most frequent true label."""

    def format_row(name: str, path: Path) -> list[object]:
        documents = list(read_documents([path]))
        spoken = [spoken_sentences(document.text, "en") for document in documents]
        pairs = zip(documents, spoken, strict=True)
        truth = {id(sentence): item.topic for item, sentences in pairs for sentence in sentences}
        topics, cpu_s = measure_cpu_time(lambda: discover_topics(spoken, "en"))
        tallies = [Counter(truth[id(item)] for item in chain(*spans)) for spans in topics.values()]
        purity = sum(max(tally.values()) for tally in tallies) / len(truth)
        words = sum(map(len, chain(*spoken)))
        true_topics = len(set(truth.values()))
        return [name, f"{words:,}", true_topics, len(topics), f"{purity:.1%}", f"{cpu_s:.1f}"]

    sources = {
        "bbc": get_split_path("bbc", "train"),
        "books": BOOKS,
        "domains": get_split_path("domains", "all"),
    }
    header = ["Set", "Words", "True topics", "Found", "Purity", "CPU seconds"]
    print_table(header, (format_row(name, path) for name, path in sources.items()))


def bench_unsorted() -> None:
    """Perplexity on bbc's test split, from its training split with and without the labels."""
    unlabeled_path = OUTPUT_DIRECTORY / "unsorted.jsonl"
    records = (json.dumps({"text": text}) + "\n" for text in read_split("bbc", "train").texts)
    unlabeled_path.write_text("".join(records), encoding="utf-8")

    def generate_rows() -> Iterator[list[object]]:
        for order in (2, 3):
            gains = []
            for name, path in (
                ("sorted", get_split_path("bbc", "train")),
                ("unsorted", unlabeled_path),
            ):
                profile = OUTPUT_DIRECTORY / f"{name}-{order}"
                asradapt.train([path], profile, order=order, overwrite=True)
                result = asradapt.perplexity([get_split_path("bbc", "test")], profile)
                gains.append(1 - result.topic / result.general)
                topics = len(asradapt.Profile.load(profile).topics)
                figures = [f"{result.general:.1f}", f"{result.topic:.1f}", f"{gains[-1]:.1%}"]
                yield [order, name, topics, *figures, f"{gains[-1] / gains[0]:.0%}"]

    print_table(
        ["Order", "Text", "Topics", "General", "Topic", "Gain", "Of sorted"], generate_rows()
    )


PARTS = (
    bench_accuracy,
    bench_calibration,
    bench_novelty,
    bench_tracking,
    bench_speed,
    bench_scale,
    bench_discovery,
    bench_unsorted,
)

if __name__ == "__main__":
    parts = {part.__name__.removeprefix("bench_"): part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    selected = parser.parse_args().parts or list(parts)
    if unknown := set(selected) - set(parts):
        parser.error(f"no part named {', '.join(sorted(unknown))}")
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for name in selected:
        print(f"## {name}\n\n{parts[name].__doc__}\n", flush=True)
        parts[name]()
