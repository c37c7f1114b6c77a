"""An evaluation as one self-contained web page."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

from asradapt.evaluation.lambda_sweep import LAMBDAS
from asradapt.evaluation.results import Comparison, Evaluation
from asradapt.output.templates import render_template
from asradapt.system.atomic import write_file_atomically

TOPIC_COLORS = (
    "#2a6fbb",
    "#e08a1e",
    "#2c9a5f",
    "#c8453c",
    "#8a5fbf",
    "#1aa3b5",
    "#c4529c",
    "#8c6d3f",
)
OTHER_COLORS = {
    "other topics": "#b5a642",
    "cache": "#f0d9b5",
    "passages": "#cfe3cf",
    "general": "#aab2bd",
    "recognizer": "#dde1e6",
}
MAX_DISPLAYED_WORDS = 25
MIN_BAR_PERCENT = 0.1

type StyledWords = list[tuple[str, str]]  # each word and its CSS class, or ""


class Row(NamedTuple):
    comparison: Comparison
    reference: StyledWords
    baseline: StyledWords
    adapted: StyledWords


@dataclass(frozen=True)
class Bar:
    """One utterance's mixture weights, stacked. Positions are percentages of the chart."""

    x: float
    width: float
    label: str
    parts: list[tuple[str, float, float]]  # name, top, height


def write_report(evaluation: Evaluation, path: Path) -> None:
    colors = _assign_colors(evaluation)
    rows = list(map(_build_row, evaluation.comparisons))
    page = render_template(
        Path(__file__).with_name("report.html"),
        result=evaluation,
        rows=rows,
        fixed=Counter(word for row in rows for word, style in row.adapted if style == "fixed"),
        broken=Counter(word for row in rows for word, style in row.reference if style == "broken"),
        max_displayed_words=MAX_DISPLAYED_WORDS,
        colors=colors,
        bars=_build_bars(evaluation, colors),
        recordings=_count_recording_words(evaluation),
        lambdas=LAMBDAS,
    )
    with write_file_atomically(path) as temp_path:
        temp_path.write_text(page, "utf-8")


def _build_row(comparison: Comparison) -> Row:
    baseline, adapted = comparison.baseline, comparison.adapted
    baseline_matches = set(baseline.matches)
    broken = baseline_matches - set(adapted.matches)
    return Row(
        comparison,
        [(word, "broken" * (index in broken)) for index, word in enumerate(comparison.reference)],
        [
            (word, "wrong" * (index is None))
            for word, index in zip(baseline.words, baseline.matches, strict=True)
        ],
        [
            (word, "wrong" if index is None else "fixed" * (index not in baseline_matches))
            for word, index in zip(adapted.words, adapted.matches, strict=True)
        ],
    )


def _assign_colors(evaluation: Evaluation) -> dict[str, str]:
    """The topics with the highest total weight get a color each."""
    totals: Counter[str] = Counter()
    for comparison in evaluation.comparisons:
        for utterance in comparison.utterances:
            totals.update(utterance.weights)
    topics = [name for name, _ in totals.most_common() if name.startswith("topic:")]
    colors = dict(zip(topics, TOPIC_COLORS, strict=False)) | OTHER_COLORS
    if len(topics) <= len(TOPIC_COLORS):
        del colors["other topics"]
    return colors


def _build_bars(evaluation: Evaluation, colors: dict[str, str]) -> list[Bar]:
    utterances = [
        utterance for comparison in evaluation.comparisons for utterance in comparison.utterances
    ]
    word_count = sum(len(utterance.words) for utterance in utterances)
    bars, x = [], 0.0
    for utterance in utterances:
        heights = dict.fromkeys(colors, 0.0)
        for name, weight in utterance.weights.items():
            heights[name if name in colors else "other topics"] += 100 * weight
        tops = (100 - total for total in accumulate(heights.values()))
        parts = [
            (name, top, height)
            for (name, height), top in zip(heights.items(), tops, strict=True)
            if height > MIN_BAR_PERCENT
        ]
        width = 100 * len(utterance.words) / word_count
        bars.append(Bar(x, width, f"{utterance.topic or 'no topic'}: {utterance.text}", parts))
        x += width
    return bars


def _count_recording_words(evaluation: Evaluation) -> list[tuple[str, int]]:
    """Return each recording's name and word count, for the labels of the weight chart."""
    groups = groupby(evaluation.comparisons, lambda comparison: comparison.sample.recording)
    return [
        (name, sum(len(utterance.words) for item in group for utterance in item.utterances))
        for name, group in groups
    ]
