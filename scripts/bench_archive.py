"""Measure `segment`, `search`, `train --about` and `attribute`.

    python scripts/bench_archive.py [choi bbc ir about deft05 scale neural]

With no part named, all but `neural` run. Times are CPU seconds.
"""

import argparse
import itertools
import random
from collections import defaultdict
from functools import partial

import numpy as np
from benchmark import CLI, DATA, measure_command, measure_cpu_time, print_table
from data_sets import get_or_train_profile, read_records, write_records

import asradapt
from asradapt.analysis.authorship.hmm import Smoothing, compute_author_probabilities
from asradapt.analysis.retrieval.bm25 import select_relevant_documents
from asradapt.analysis.retrieval.query_expansion import METHODS
from asradapt.jobs.attribute import AuthorModels
from asradapt.jobs.search import Archive, read_queries
from asradapt.text.documents import read_documents
from asradapt.text.sentences import split_sentences

TEXT = DATA / "text"
CHOI = TEXT / "choi/3-11.jsonl.gz"
SPEECHES = TEXT / "deft05/ordered-labelled.jsonl.gz"
COLLECTIONS = ("cranfield", "cisi", "npl")
JOINED_TEXTS = 150
FOLDS = 5
SUBJECTS = {
    "business": "companies, markets and the economy",
    "entertainment": "film and music",
    "politics": "election party minister",
    "sport": "sport football tennis rugby",
    "tech": "computers and technology",
}


def compute_pk(true_sizes, sizes):
    """How often two sentences half a mean segment apart are wrongly joined or wrongly parted."""
    true, predicted = (np.repeat(np.arange(len(values)), values) for values in (true_sizes, sizes))
    k = max(1, round(len(true) / len(true_sizes) / 2))
    return np.mean((true[k:] == true[:-k]) != (predicted[k:] == predicted[:-k]))


def format_precision_recall(correct_count, predicted_count, expected):
    """Precision, recall and F1."""
    figures = (
        correct_count / max(predicted_count, 1),
        correct_count / expected,
        2 * correct_count / (predicted_count + expected),
    )
    return [f"{figure:.3f}" for figure in figures]


def measure_segmenter(name, path, truth, **options):
    results, cpu_s = measure_cpu_time(lambda: asradapt.segment(path, lines=True, **options))
    pairs = [(record["sizes"], result.sizes) for record, result in zip(truth, results, strict=True)]
    cuts = [[set(np.cumsum(sizes[:-1])) for sizes in pair] for pair in pairs]
    counts = np.sum(
        [(len(true & predicted), len(predicted), len(true)) for true, predicted in cuts], axis=0
    )
    return (
        name,
        f"{np.mean([compute_pk(*pair) for pair in pairs]):.3f}",
        *format_precision_recall(*counts),
        f"{cpu_s:.1f}",
    )


def compare_segmenters(title, path, truth, methods):
    generate_rows = (
        measure_segmenter(name, path, truth, **options) for name, options in methods.items()
    )
    print_table([title, "Pk", "Precision", "Recall", "F1", "CPU s"], generate_rows)


def write_joined_news(unit, split="test"):
    """Texts of three articles, or of three of their paragraphs; neighbours differ in topic."""
    spans = []
    for record in read_records(TEXT / f"bbc/{split}.jsonl.gz"):
        paragraphs = record["text"].split("\n\n")[1:]  # a headline would give the answer away
        for text in paragraphs if unit == "paragraphs" else ["\n\n".join(paragraphs)]:
            if sentences := split_sentences(text, "en"):
                spans.append((record["topic"], sentences))
    rng, records = random.Random(0), []
    while len(records) < JOINED_TEXTS:
        topics, parts = zip(*rng.sample(spans, 3), strict=True)
        if topics[0] != topics[1] != topics[2]:
            text = "\n".join(itertools.chain.from_iterable(parts))
            records.append({"id": len(records), "text": text, "sizes": list(map(len, parts))})
    return write_records(f"bbc-{split}-{unit}", records), records


def get_news_profile():
    return get_or_train_profile("bbc", TEXT / "bbc/train.jsonl.gz")


def bench_choi():
    methods = {"default": {}, "periodic + history": {"select": "history"}}
    compare_segmenters("choi", CHOI, read_records(CHOI), methods)


def bench_bbc():
    profile = {"profile": get_news_profile()}
    methods = {"default, no profile": {}, "default": profile} | {
        f"{finder} + {selector}": profile | {"candidates": finder, "select": selector}
        for finder in ("cache", "bigrams", "periodic")
        for selector in ("all", "topics", "history")
    }
    for unit in ("articles", "paragraphs"):
        compare_segmenters(f"bbc {unit}", *write_joined_news(unit), methods)


def bench_neural():
    compare_segmenters("choi", CHOI, read_records(CHOI), {"--neural": {"neural": True}})
    for unit in ("articles", "paragraphs"):
        methods = {"--neural": {"neural": True, "profile": get_news_profile()}}
        compare_segmenters(f"bbc {unit}", *write_joined_news(unit), methods)


def compute_average_precisions(collection, method):
    """Return average precision by query id, and the 95th percentile of query time on NPL."""
    directory = TEXT / "ir" / collection
    relevant = defaultdict(set)
    for line in (directory / "qrels.txt").read_text().splitlines():
        query, _, document, grade = line.split()
        if int(grade) > 0:
            relevant[query].add(document)
    archive, queries = (
        Archive(directory / "docs.jsonl.gz", expand=method),
        read_queries(directory / "queries.jsonl"),
    )
    precisions = {}
    for query, expected in relevant.items():
        ranks = 1 + np.flatnonzero(
            [d in expected for d, _ in archive.rank_documents(queries[query])]
        )
        precisions[int(query)] = (np.arange(1, len(ranks) + 1) / ranks).sum() / len(expected)
    if collection != "npl":
        return precisions, None
    return precisions, np.percentile(
        [measure_cpu_time(partial(archive.search, q))[1] for q in queries.values()], 95
    )


def bench_ir():
    def generate_rows():
        baseline = None
        for method in sorted(METHODS, key=lambda name: name != "none"):
            results = [compute_average_precisions(collection, method) for collection in COLLECTIONS]
            all_queries = [np.mean(list(predicted.values())) for predicted, _ in results]
            even = [
                np.mean([p for q, p in predicted.items() if q % 2 == 0]) for predicted, _ in results
            ]
            means = np.mean([all_queries, even], axis=1)
            baseline = means if baseline is None else baseline
            gains = (f"{gain:+.1%}" for gain in means / baseline - 1)
            figures = (f"{figure:.3f}" for figure in [*all_queries, means[0]])
            yield method, *figures, *gains, f"{results[-1][1] * 1000:.1f}"

    header = ["--expand", *COLLECTIONS, "Mean", "Gain", "Gain, even queries", "NPL query, ms"]
    print_table(header, generate_rows())


def bench_about():
    documents = list(read_documents(TEXT / "bbc/test.jsonl.gz"))

    def generate_rows():
        for topic, query in SUBJECTS.items():
            predicted = [
                document.topic for document in select_relevant_documents(documents, query, "en")
            ]
            expected = sum(document.topic == topic for document in documents)
            yield query, *format_precision_recall(predicted.count(topic), len(predicted), expected)

    print_table(["--about", "Precision", "Recall", "F1"], generate_rows())


def get_deft05_profile():
    return get_or_train_profile("deft05", TEXT / "deft05/train-sentences.jsonl.gz", lang="fr")


def bench_deft05():
    profile, speeches = get_deft05_profile(), read_records(SPEECHES)
    truth = [np.array([label == "M" for label in speech["labels"]]) for speech in speeches]

    def count_matches(predicted):
        """[speech, 3]: Mitterrand's sentences found, those proposed, and those to find."""
        return np.array(
            [((f & t).sum(), f.sum(), t.sum()) for f, t in zip(predicted, truth, strict=True)]
        )

    def generate_rows():
        for method in ("ngram", "poles", "fusion", "sequence"):
            results = asradapt.attribute(SPEECHES, profile, lines=True, method=method)
            predicted = [np.array(result.labels) == "mitterrand" for result in results]
            yield method, *format_precision_recall(*count_matches(predicted).sum(axis=0))

        authors = AuthorModels(profile)
        guest = authors.names.index("mitterrand")
        sentence_scores = authors.score_sentences(
            [speech["text"].strip().split("\n") for speech in speeches]
        )
        independent = [table.argmax(axis=1) == guest for table, _ in sentence_scores]
        yield (
            "each sentence alone",
            *format_precision_recall(*count_matches(independent).sum(axis=0)),
        )

        def count_smoothed_matches(smoothing):
            tables = (
                compute_author_probabilities(*values, authors.priors, smoothing)
                for values in sentence_scores
            )
            return count_matches([table.argmax(axis=1) == guest for table in tables])

        grid = [Smoothing(*x) for x in itertools.product((0.5, 0.75, 1), (0, 0.5, 1), (0, 0.5, 1))]
        tallies = np.array([count_smoothed_matches(smoothing) for smoothing in grid])
        fold_of = np.arange(len(speeches)) % FOLDS
        total = 0
        for fold in range(FOLDS):
            correct_count, predicted_count, expected = tallies[:, fold_of != fold].sum(axis=1).T
            total += tallies[
                np.argmax(correct_count / (predicted_count + expected)), fold_of == fold
            ].sum(axis=0)
        yield "sequence, cross-validated", *format_precision_recall(*total)

    print_table(["deft05", "Precision", "Recall", "F1"], generate_rows())


def bench_scale():
    """Each input is one long document, the hardest case, but for the collection to search."""
    npl = TEXT / "ir/npl"
    jobs = {
        "segment": (CHOI, ["--lines", "--json"]),
        "attribute": (SPEECHES, ["--lines", "--json", "-p", get_deft05_profile().path]),
        "search": (npl / "docs.jsonl.gz", ["--trec", "--queries", npl / "queries.jsonl"]),
    }

    def generate_rows():
        for command, (source, options) in jobs.items():
            texts = [record["text"] for record in read_records(source)]
            for times in (1, 10):
                copies = texts * times if command == "search" else ["\n".join(texts * times)]
                path = write_records("archive-scale", [{"text": text} for text in copies])
                measurement = measure_command(*CLI, command, path, *options)
                words = times * sum(len(text.split()) for text in texts)
                yield (
                    command,
                    f"{words:,}",
                    f"{measurement.cpu_s:.1f}",
                    f"{measurement.peak_mb:.0f}",
                )

    print_table(["Command", "Words", "CPU s", "Peak MB"], generate_rows())


PARTS = {
    part.__name__.removeprefix("bench_"): part
    for part in (
        bench_choi,
        bench_bbc,
        bench_ir,
        bench_about,
        bench_deft05,
        bench_scale,
        bench_neural,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=" ".join(PARTS))
    for name in parser.parse_args().parts or list(PARTS)[:-1]:
        PARTS[name]()
