"""Estimating, reading, mixing and pruning n-gram models, and the morphological model.

Usage: bench_ngram.py [arpa] [speed] [smoothing] [mix] [morphology] [memory]

With no part named, all but `memory` run. `speed` uses lmplz if it is on PATH.
"""

import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import kenlm
import numpy as np
from benchmark import CLI, DATA, WORK, measure_command, measure_cpu_time, print_table
from vosk_test_model import get_vosk_test_model

from asradapt.graph.kaldi.grammar_fst import read_grammar
from asradapt.ngram.arpa import read_arpa, write_arpa
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.corpus_reader import read_corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.mixing import fit_weights, interpolate
from asradapt.ngram.model import UNK
from asradapt.ngram.morphology import MorphologicalModel
from asradapt.ngram.morphology_classes import RuleClassModel
from asradapt.ngram.pruning import prune_entropy
from asradapt.ngram.smoothing import SMOOTHINGS

GENERAL_EN = DATA / "text/general-en/wikipedia.txt.gz"
REPEATS = 3
PAPER_VOCABULARY = 18_119


def load_kenlm(path):
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    return kenlm.Model(str(path), config)


def compute_perplexity(probs):
    return np.exp(-np.log(probs).mean())


def read_split(name, part, lang):
    return read_corpus([DATA / "text" / name / f"{part}.jsonl.gz"], tokenized=False, lang=lang)


def get_known_ngrams(test, model):
    """The test tokens in the model's ids, without the words that it does not know."""
    ngrams = test.in_vocabulary(model.word_ids).ngrams(max(3, model.order))
    return ngrams[ngrams[:, -1] != UNK]


def benchmark_arpa(directory):
    """Every file is read, written so that kenlm loads it, and gives the published scores."""
    models = {}
    for path in sorted((DATA / "arpa").glob("*/*.arpa")):
        models[f"{path.parent.name}/{path.name}"] = model = read_arpa(path)
        write_arpa(model, directory / "copy.arpa")
        load_kenlm(directory / "copy.arpa")
    errors = []
    for line in (DATA / "arpa/expected.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        model = models[case["file"]]
        ids = np.array([model.word_ids.get(word, UNK) for word in case["context"] + case["words"]])
        ends = range(len(case["context"]) + 1, len(ids) + 1)
        score = sum(model.log10_probs(ids[None, :end])[0] for end in ends)
        errors.append(abs(score - case["log10"]))
    mixed = interpolate(list(models.values()), [1] * len(models))
    all_word_ids = np.arange(len(mixed.words))
    histories = [h for order in range(1, mixed.order) for h in mixed.get_ngrams(order)[::97]]
    sums = [
        np.sum(
            10 ** mixed.log10_probs(np.c_[np.tile(history, (len(all_word_ids), 1)), all_word_ids])
        )
        for history in histories
    ]
    print_table(
        ["Files read", "Published scores", "Largest error (log10)", "All mixed: sums miss 1 by"],
        [[len(models), len(errors), f"{max(errors):.1e}", f"{np.abs(np.log(sums)).max():.1e}"]],
    )
    if max(errors) > 1e-3:
        sys.exit("a published score does not hold")


def benchmark_speed(directory):
    """Text file to ARPA file. Perplexity is kenlm's, on every 200th line, which is held out."""
    lines = gzip.decompress(GENERAL_EN.read_bytes()).splitlines(keepends=True)
    held_out = lines[::200]
    del lines[::200]
    text, output = directory / "text.txt", directory / "model.arpa"
    text.write_bytes(b"".join(lines))
    del lines
    commands = {"asradapt": [*CLI, "estimate", "--tokenized", "--order", 3, text, "-o", output]}
    if shutil.which("lmplz"):
        files = ["-T", directory, "--text", text, "--arpa", output]
        commands["lmplz"] = ["lmplz", "-o", 3, "-S", "2G", *files]

    runs = {name: [] for name in commands}
    for _ in range(REPEATS):
        for name, command in commands.items():
            runs[name].append(measure_command(*command))
            output.replace(directory / f"{name}.arpa")
            os.sync()  # so that one run's writing is not charged to the next

    def measure_row(name):
        model = load_kenlm(directory / f"{name}.arpa")
        result = [name]
        for figure, digits in (("wall_s", 1), ("cpu_s", 1), ("peak_mb", 0)):
            median = np.median([getattr(measurement, figure) for measurement in runs[name]])
            result.append(f"{median:.{digits}f}")
        for sentences in (filter(bytes.strip, held_out), held_out):
            scores = [score for line in sentences for score, _, _ in model.full_scores(line)]
            result.append(f"{10 ** -np.mean(scores):.2f}")
        return result

    header = ["Tool", "Wall s", "CPU s", "Peak MB", "Perplexity", "With blank lines scored"]
    print_table(header, [measure_row(name) for name in commands])
    model, read_s = measure_cpu_time(lambda: read_arpa(directory / "asradapt.arpa"))
    _, write_s = measure_cpu_time(lambda: write_arpa(model, output))
    _, kenlm_s = measure_cpu_time(lambda: load_kenlm(output))
    print_table(
        ["N-grams", "read_arpa, CPU s", "kenlm.Model, CPU s", "write_arpa, CPU s"],
        [[f"{sum(model.counts):,}", f"{read_s:.1f}", f"{kenlm_s:.1f}", f"{write_s:.1f}"]],
    )


def benchmark_memory(directory):
    """Ten copies of general-en: as they are, and with some words respelled in each copy."""
    text = directory / "text.txt"

    def measure_row(label, copies, endings):
        with text.open("wb") as file:
            for copy in range(copies):
                with gzip.open(GENERAL_EN) as source:
                    while block := source.read(2**20):
                        for ending in endings:
                            block = block.replace(ending + b" ", b"%s%d " % (ending, copy))
                        file.write(block)
        measurement = measure_command(
            *CLI, "estimate", "--tokenized", text, "-o", directory / "model.arpa", "--json"
        )
        result = json.loads(measurement.stdout)
        sizes = f"{result['words']:,}", f"{sum(result['ngrams']):,}"
        return [label, *sizes, f"{measurement.cpu_s:.0f}", f"{measurement.peak_mb:.0f}"]

    cases = [("general-en", 1, []), ("Ten copies", 10, []), ("Ten, respelled", 10, [b"e", b"s"])]
    print_table(
        ["Text", "Words", "N-grams", "CPU s", "Peak MB"], (measure_row(*case) for case in cases)
    )


def benchmark_smoothing(_):
    """bbc, trained on `train`; perplexity on the known words of `test`."""
    train, test = read_split("bbc", "train", "en"), read_split("bbc", "test", "en")

    def score(model):
        return f"{compute_perplexity(10 ** model.log10_probs(get_known_ngrams(test, model))):.1f}"

    orders = range(1, 7)
    measure_rows = (
        [name, *(score(estimate_model(train, n, name)) for n in orders)] for name in SMOOTHINGS
    )
    print_table(["Smoothing", *(f"Order {order}" for order in orders)], measure_rows)

    unpruned = estimate_model(train)

    def measure_row(min_counts):
        by_count = estimate_model(train, min_counts=min_counts)
        size = sum(by_count.counts)
        return [min_counts, f"{size:,}", score(by_count), score(prune_entropy(unpruned, size))]

    header = ["Minimum counts", "N-grams", "Pruned by count", "By entropy, same size"]
    print_table(header, map(measure_row, [[1, 1], [1, 2], [2, 2], [4, 4]]))


def benchmark_mix(_):
    """The Vosk model's own n-grams with a general model and a model for each book."""
    baseline, _ = read_grammar(get_vosk_test_model() / "graph/Gr.fst", None)
    books = sorted((DATA / "speech/books/text").iterdir())
    corpora = [read_corpus([book], tokenized=False, lang="en") for book in books]
    domain_models, estimate_s = measure_cpu_time(
        lambda: list(map(estimate_model, [Corpus.concatenate(corpora), *corpora]))
    )
    weights = [len(domain_models), *[1] * len(domain_models)]
    mixed, mix_s = measure_cpu_time(
        lambda: interpolate([baseline, *domain_models], weights, by_history=True)
    )
    pruned, prune_s = measure_cpu_time(lambda: prune_entropy(mixed, sum(baseline.counts)))
    steps = [
        (
            f"Estimate {len(domain_models)} models",
            sum(sum(model.counts) for model in domain_models),
            estimate_s,
        ),
        ("Mix them with Vosk's, by history", sum(mixed.counts), mix_s),
        ("Prune to the size of Vosk's", sum(pruned.counts), prune_s),
    ]
    print_table(["Step", "N-grams", "CPU s"], ([a, f"{n:,}", f"{s:.1f}"] for a, n, s in steps))


def benchmark_morphology(_):
    """Trigrams; every model scores the same known test words. No weight is fitted on `test`."""

    def measure_rows(label, train, test, lang):
        word_model = estimate_model(train)
        ngrams = get_known_ngrams(test, word_model)
        word_probs = 10 ** word_model.log10_probs(ngrams)
        default, train_s = measure_cpu_time(lambda: MorphologicalModel.train_if_useful(train, lang))
        candidates = [("default", default, default.weight)]
        if lang == "ar":
            training, held_out = train.split_held_out(len(train.ids))
            validation_model = estimate_model(training)
            tuning = get_known_ngrams(held_out, validation_model)
            probs = np.c_[
                10 ** validation_model.log10_probs(tuning),
                RuleClassModel(training, lang).compute_probs(tuning),
            ]
            candidates.append(("as published", RuleClassModel(train, lang), fit_weights(probs)[1]))
        for name, model, weight in candidates:
            assert model.words == word_model.words
            all_word_ids = np.arange(len(model.words))
            total = model.compute_probs(
                np.c_[np.tile(ngrams[9, :2], (len(all_word_ids), 1)), all_word_ids]
            ).sum()
            assert abs(total - 1) < 1e-5
            morphology_probs = model.compute_probs(ngrams)
            before = compute_perplexity(word_probs)
            after = compute_perplexity(weight * morphology_probs + (1 - weight) * word_probs)
            yield [
                *(
                    label,
                    f"{len(model.words):,}",
                    name,
                    f"{before:.1f}",
                    f"{compute_perplexity(morphology_probs):.1f}",
                ),
                *(f"{weight:.2f}", f"{after:.1f}", f"{after / before - 1:+.1%}"),
                f"{train_s:.1f}" if model is default else "",
            ]

    def measure_all_rows():
        for name, lang in (("arabic", "ar"), ("french", "fr"), ("bbc", "en")):
            train, test = read_split(name, "train", lang), read_split(name, "test", lang)
            yield from measure_rows(name, train, test, lang)
            if lang == "ar":
                counts = train.count_words()
                common = counts >= np.sort(counts)[-PAPER_VOCABULARY]
                yield from measure_rows(
                    "arabic, common words", train.filter_vocabulary(common), test, lang
                )

    header = ["Set", "Vocabulary", "Model", "Words", "Morphology", "Weight", "Mixed", "Change"]
    print_table([*header, "Training, CPU s"], measure_all_rows())


if __name__ == "__main__":
    # Those that measure memory go first: a child's peak is never below its parent's.
    parts = {
        part.__name__.removeprefix("benchmark_"): part
        for part in (
            benchmark_memory,
            benchmark_speed,
            benchmark_arpa,
            benchmark_smoothing,
            benchmark_mix,
            benchmark_morphology,
        )
    }
    WORK.mkdir(parents=True, exist_ok=True)
    for name in sorted(sys.argv[1:] or list(parts)[1:], key=list(parts).index):
        with tempfile.TemporaryDirectory(dir=WORK) as temp_directory:
            parts[name](Path(temp_directory))
