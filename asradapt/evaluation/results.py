"""The results of `evaluate`."""

from dataclasses import dataclass
from typing import Any

from asradapt.adapt.hypotheses import Utterance
from asradapt.evaluation.dataset import Sample
from asradapt.evaluation.wer import Alignment

type Interval = tuple[float, float] | None


@dataclass(frozen=True)
class Comparison:
    """One sample. The reference and both hypotheses have the same text normalization."""

    sample: Sample
    reference: list[str]
    baseline: Alignment
    adapted: Alignment
    utterances: list[Utterance]  # of the adapted recognizer
    topic_text: str | None  # tracked on the reference
    topic_dictated: str | None  # tracked on the adapted hypothesis


@dataclass(frozen=True)
class Evaluation:
    """The field names are the keys of `evaluate --json`, in which "stock" means the baseline.

    Rates range from 0 to 1. Topic accuracies are None unless samples name the profile's topics.
    """

    engine: str
    words: int
    wer_stock: float
    wer_adapted: float
    wer_stock_interval: Interval
    wer_adapted_interval: Interval
    ratio_interval: Interval  # of adapted errors to baseline errors
    topic_accuracy_text: float | None
    topic_accuracy_dictated: float | None
    confusion: dict[str, dict[str, int]]  # by true topic, then by `Comparison.topic_dictated`
    sweep: dict[str, list[float]]
    comparisons: list[Comparison]

    @property
    def predicted_topics(self) -> list[str]:
        """The columns of `confusion`."""
        return sorted({topic for row in self.confusion.values() for topic in row})

    def build_summary(self) -> dict[str, Any]:
        """Return the JSON-serializable fields: all except `comparisons`."""
        return {key: value for key, value in vars(self).items() if key != "comparisons"}
