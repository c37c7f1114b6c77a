"""Fitting the weights that an engine applies while decoding, by decoding once for each value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.rescoring import Weights
from asradapt.evaluation.dataset import Sample
from asradapt.evaluation.decoding import DecodedSample, decode_samples, normalize_words
from asradapt.evaluation.wer import align_words
from asradapt.recognition.recognizer import Recognizer
from asradapt.text.scoring import comparable_words


@dataclass(frozen=True)
class GridSearchResult:
    weights: Weights
    decoded_samples: list[DecodedSample]  # with `weights`
    error_reduction: int  # by cross-validation


def search_decoding_weights(
    recognizer: Recognizer,
    samples: Sequence[Sample],
    decoded_samples: list[DecodedSample],
    fold_count: int,
) -> GridSearchResult:
    """Optimize each weight of the engine's grid in turn. `decoded_samples` is the starting point.

    A weight changes only if selecting it on the other folds reduces the errors of held-out folds.
    """
    best = GridSearchResult(recognizer.weights, decoded_samples, 0)
    for name, values in recognizer.engine.decoding_weight_grid.items():
        current = getattr(best.weights, name)
        candidates = [(best.weights, best.decoded_samples)]
        # argmin returns the first minimum, so a tie goes to the value nearest to the current one.
        for value in sorted(set(values) - {current}, key=lambda value: abs(value - current)):
            weights = replace(best.weights, **{name: value})  # type: ignore[arg-type]
            label = f"Decoding with {name}={value:g}"
            candidates.append((weights, list(decode_samples(recognizer, samples, label, weights))))
        errors = np.array(
            [
                _count_fold_errors(samples, decoded, recognizer.lang, fold_count)
                for _, decoded in candidates
            ]
        )
        totals = errors.sum(axis=1)
        selected = (totals[:, None] - errors).argmin(axis=0)
        reduction = int(totals[0] - errors[selected, np.arange(fold_count)].sum())
        if reduction > 0:
            best = GridSearchResult(*candidates[totals.argmin()], best.error_reduction + reduction)
    return best


def _count_fold_errors(
    samples: Sequence[Sample], decoded_samples: Sequence[DecodedSample], lang: str, fold_count: int
) -> NDArray[np.int64]:
    """Folds are equal parts of the reference, so they are the same for every decoding."""
    errors: list[int] = []
    for sample, decoded in zip(samples, decoded_samples, strict=True):
        reference = comparable_words(sample.text, lang)
        errors += locate_errors(reference, normalize_words(decoded.words, lang))
    return np.array([fold.sum() for fold in np.array_split(np.array(errors), fold_count)], np.int64)


def locate_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> list[int]:
    """Return the error count before each reference word, and after the last one."""
    matches = [*align_words(reference, hypothesis).matches, len(reference)]
    errors = [0] * (len(reference) + 1)
    next_reference_index = unmatched_count = 0
    for reference_index in matches:
        if reference_index is None:
            unmatched_count += 1
            continue
        errors[next_reference_index] = max(unmatched_count, reference_index - next_reference_index)
        next_reference_index, unmatched_count = reference_index + 1, 0
    return errors
