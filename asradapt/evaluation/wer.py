"""Word alignment for WER, and bootstrap confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import jiwer
import numpy as np

BOOTSTRAP_ROUNDS = 2000


@dataclass(frozen=True)
class Alignment:
    words: list[str]
    errors: int
    matches: list[int | None]  # for each word, the index of the reference word that it matches


def align_words(reference: Sequence[str], words: Sequence[str]) -> Alignment:
    result = jiwer.process_words(" ".join(reference), " ".join(words))
    matches: list[int | None] = [None] * len(words)
    for chunk in result.alignments[0]:
        if chunk.type == "equal":
            reference_indexes = range(chunk.ref_start_idx, chunk.ref_end_idx)
            matches[chunk.hyp_start_idx : chunk.hyp_end_idx] = reference_indexes
    errors = int(result.substitutions + result.deletions + result.insertions)
    return Alignment(list(words), errors, matches)


def bootstrap_rate_interval(
    errors: Sequence[int], totals: Sequence[int]
) -> tuple[float, float] | None:
    """Return the 95% interval of sum(errors) / sum(totals), by resampling the pairs."""
    if len(totals) < 2 or not any(totals):
        return None
    rng, pairs = np.random.default_rng(0), np.array([errors, totals], float)
    draws = (rng.integers(len(totals), size=len(totals)) for _ in range(BOOTSTRAP_ROUNDS))
    error_sums, total_sums = np.array([pairs[:, draw].sum(axis=1) for draw in draws]).T
    is_defined = total_sums > 0
    low, high = np.quantile(error_sums[is_defined] / total_sums[is_defined], [0.025, 0.975])
    return float(low), float(high)
