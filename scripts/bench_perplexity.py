"""Perplexity under the general, topic and adapted models, and the speed of scoring.

Usage: bench_perplexity.py [--development]
"""

import json
import sys

from benchmark import CLI, DATA, measure_command, print_table
from data_sets import get_or_train_profile, write_text_splits

RUNS = [("bbc", "en", 2), ("bbc", "en", 3), ("french", "fr", 3), ("domains", "en", 3)]


def measure_perplexity(text, profile):
    measurement = measure_command(*CLI, "perplexity", text, "-p", profile.path, "--json")
    return json.loads(measurement.stdout), measurement


def measure_throughput():
    """Score enough text that start-up time is negligible."""
    profile = get_or_train_profile("bbc-3", write_text_splits("bbc")[0], order=3)
    result, measurement = measure_perplexity(DATA / "text/domains/all.jsonl.gz", profile)
    tokens = result["tokens"] + result["oov"]
    speed = f"{round(tokens / measurement.wall_s, -3):,.0f}"
    return [f"{tokens:,}", f"{measurement.wall_s:.1f}", f"{measurement.cpu_s:.1f}", speed]


def measure_row(name, lang, order, development):
    train, test = write_text_splits(name, development)
    label = f"{name}{'-development' * development}-{order}"
    profile = get_or_train_profile(label, train, lang=lang, order=order)
    measure_perplexity(test, profile)  # the first run also fills the cache
    result, measurement = measure_perplexity(test, profile)
    general = result["general"]
    reductions = (
        f"{result[key]:.1f} ({result[key] / general - 1:+.1%})" for key in ("topic", "adapted")
    )
    counts = f"{result['tokens']:,}", f"{result['oov']:,}"
    speed = f"{round(result['tokens'] / measurement.wall_s, -3):,.0f}"
    return [name, order, *counts, f"{general:.1f}", *reductions, speed]


if __name__ == "__main__":
    header = ["Set", "Order", "Tokens", "Unknown", "General", "Topic", "Adapted", "Tokens a second"]
    print_table(header, (measure_row(*settings, "--development" in sys.argv) for settings in RUNS))
    print_table(["Tokens", "Wall s", "CPU s", "Tokens a second"], [measure_throughput()])
