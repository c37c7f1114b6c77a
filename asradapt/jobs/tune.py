"""`tune`: fitting the rescoring and decoding weights to the user's transcribed speech."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.adapt.rescoring import (
    HypothesisVerifier,
    ScoreComponents,
    Weights,
    compute_posteriors,
)
from asradapt.adapt.stream import select_best_hypothesis
from asradapt.engines.options import RecognizerOptions
from asradapt.errors import AsradaptError
from asradapt.evaluation.dataset import Sample, read_dataset
from asradapt.evaluation.decoding import (
    DecodedSample,
    create_dataset_recognizer,
    decode_samples,
    normalize_words,
)
from asradapt.evaluation.grid_search import search_decoding_weights
from asradapt.evaluation.wer import align_words
from asradapt.profile.store import Profile, to_profile
from asradapt.recognition.recognizer import Recognizer
from asradapt.system.paths import StrPath
from asradapt.text.scoring import comparable_words

FOLD_COUNT = 5
POSTERIOR_SCALE = 3.0  # with softer posteriors, the fit inflates the weights just to sharpen them
L2_PENALTY = 4.0  # in word errors, per squared unit of distance from the initial weights


@dataclass(frozen=True)
class TuningExample:
    """An n-best list, the recognized words on either side, and the reference for all of them."""

    nbest: NBest
    score_components: ScoreComponents
    left: list[str]
    right: list[str]
    reference: list[str]
    lang: str
    verify_hypothesis: HypothesisVerifier | None = None

    @cached_property
    def errors(self) -> NDArray[np.int64]:
        return np.array(list(map(self._count_hypothesis_errors, self.nbest)))

    def count_errors(self, weights: Weights) -> int:
        return self._count_hypothesis_errors(
            select_best_hypothesis(
                self.nbest, self.score_components, weights, self.verify_hypothesis
            )
        )

    def _count_hypothesis_errors(self, hypothesis: Hypothesis) -> int:
        words = [*self.left, *normalize_words(hypothesis.words, self.lang), *self.right]
        return align_words(self.reference, words).errors


@dataclass(frozen=True)
class Tuning:
    words: int
    wer_before: float
    wer_after: float  # by cross-validation: each utterance is scored by weights fitted without it
    weights: dict[str, float]
    stored: bool


def tune(source: StrPath, profile: Profile | StrPath, **options: Any) -> Tuning:
    """Fit the weights, and store them if they reduce WER. `options` are those of `Recognizer`."""
    profile = to_profile(profile)
    samples = read_dataset(source, profile.lang)
    recognizer = create_dataset_recognizer(samples, profile, RecognizerOptions(**options))
    decoded_samples = list(decode_samples(recognizer, samples, "Decoding"))
    examples, error_count, word_count = collect_examples(recognizer, samples, decoded_samples)
    names = list(recognizer.engine.decoding_weight_grid)
    utterance_count = (
        sum(len(decoded.utterances) for decoded in decoded_samples) if names else len(examples)
    )
    if utterance_count < FOLD_COUNT or not word_count:
        raise AsradaptError(
            f"{source}: {utterance_count} utterances are too few to tune on. "
            "Give a few minutes of transcribed speech."
        )
    search = search_decoding_weights(recognizer, samples, decoded_samples, FOLD_COUNT)
    weights, error_reduction = search.weights, search.error_reduction
    if error_reduction:
        examples = collect_examples(recognizer, samples, search.decoded_samples)[0]
    if len(examples) >= FOLD_COUNT:
        rescoring_names = ["first_pass", "mixture", "word"]
        rescoring_names += ["neural", "neural_discount"] if recognizer.neural else []
        names += rescoring_names
        rescoring_reduction = _cross_validate_fit(examples, weights, rescoring_names)
        if rescoring_reduction > 0 or not error_reduction:
            weights = fit_weights(examples, weights, rescoring_names)
            error_reduction += rescoring_reduction
    values = {name: round(getattr(weights, name), 3) for name in names}
    if error_reduction > 0:
        profile.store_weights(recognizer.name, values)
    wer_after = (error_count - error_reduction) / word_count
    return Tuning(word_count, error_count / word_count, wer_after, values, error_reduction > 0)


def _cross_validate_fit(
    examples: Sequence[TuningExample], start: Weights, names: Sequence[str]
) -> int:
    """Return the errors that fitting removes from held-out folds."""
    error_reduction = 0
    for fold in map(np.ndarray.tolist, np.array_split(np.arange(len(examples)), FOLD_COUNT)):
        weights = fit_weights([*examples[: fold[0]], *examples[fold[-1] + 1 :]], start, names)
        for index in fold:
            example = examples[index]
            error_reduction += example.count_errors(start) - example.count_errors(weights)
    return error_reduction


def collect_examples(
    recognizer: Recognizer, samples: Sequence[Sample], decoded_samples: Iterable[DecodedSample]
) -> tuple[list[TuningExample], int, int]:
    """Return the examples, the error count of `decoded_samples`, and the reference word count."""
    examples, error_count, word_count, lang = [], 0, 0, recognizer.lang
    verify_hypothesis = recognizer.engine.first_pass.verify_hypothesis
    for sample, decoded in zip(samples, decoded_samples, strict=True):
        results = [
            (result.nbest, result.score_components, normalize_words(result.utterance.words, lang))
            for result in decoded.results
        ]
        reference = comparable_words(sample.text, lang)
        alignment = align_words(reference, [word for _, _, texts in results for word in texts])
        error_count += alignment.errors
        word_count += len(reference)

        # A sample can hold many utterances. Each is scored in the context of the selected
        # hypotheses, between the nearest correct word on either side.
        start = 0
        for nbest, score_components, texts in results:
            stop = start + len(texts)
            first, last = _find_anchors(alignment.matches, start, stop)
            span_reference = reference[
                _get_reference_start(alignment.matches, first) : _get_reference_end(
                    alignment.matches, last
                )
            ]
            left, right = alignment.words[first + 1 : start], alignment.words[stop:last]
            if len(nbest) > 1:
                examples.append(
                    TuningExample(
                        nbest,
                        score_components,
                        left,
                        right,
                        span_reference,
                        lang,
                        verify_hypothesis,
                    )
                )
            start = stop
    return examples, error_count, word_count


def _find_anchors(matches: list[int | None], start: int, stop: int) -> tuple[int, int]:
    """Return the indexes of the nearest correct words outside a span, or -1 and len(matches)."""
    first = next((index for index in range(start - 1, -1, -1) if matches[index] is not None), -1)
    last = next(
        (index for index in range(stop, len(matches)) if matches[index] is not None), len(matches)
    )
    return first, last


def _get_reference_start(matches: list[int | None], index: int) -> int:
    return 0 if index < 0 else (matches[index] or 0) + 1


def _get_reference_end(matches: list[int | None], index: int) -> int | None:
    return matches[index] if index < len(matches) else None


def fit_weights(examples: Sequence[TuningExample], start: Weights, names: Sequence[str]) -> Weights:
    """Minimize the expected error count (minimum Bayes risk), which is smooth in the weights."""
    from scipy.optimize import minimize

    origin = np.array([getattr(start, name) for name in names])

    def build_weights(values: NDArray) -> Weights:
        return replace(start, **dict(zip(names, values.tolist(), strict=True)))

    def compute_risk(values: NDArray, posterior_scale: float) -> float:
        weights = build_weights(values)
        expected = sum(
            compute_posteriors(example.score_components.combine_scores(weights), posterior_scale)
            @ example.errors
            for example in examples
        )
        return float(expected + L2_PENALTY * np.square(values - origin).sum())

    def minimize_risk(values: NDArray, posterior_scale: float) -> NDArray:
        return minimize(
            compute_risk, values, (posterior_scale,), "L-BFGS-B", options={"ftol": 1e-5}
        ).x

    # Sharp posteriors have no gradient if the correct hypothesis scores low, so also anneal.
    fits = [
        minimize_risk(values, POSTERIOR_SCALE)
        for values in (origin, minimize_risk(origin, start.sharpness))
    ]
    return build_weights(min(fits, key=lambda values: compute_risk(values, POSTERIOR_SCALE)))
