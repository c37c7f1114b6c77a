"""Length-dependent temperature scaling of classifier scores into calibrated probabilities."""

from typing import Annotated

import msgspec
import numpy as np
import scipy
from numpy.typing import NDArray

from asradapt.topics.text_batch import Indices

Floats = NDArray[np.float64]
type StoredFloat = Annotated[float, msgspec.Meta(gt=-1e6, lt=1e6)]  # also rejects NaN

REFERENCE_TERM_COUNT = 30
PRIOR_STRENGTH = 10.0  # L2 weight: about this many held-out errors outweigh the defaults


def softmax(logits: Floats) -> Floats:
    """Equal to scipy.special.softmax, whose import would slow the start of every command."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


class Calibration(msgspec.Struct, frozen=True):
    """For a text of n terms, scores are scaled by weight * (n / REFERENCE_TERM_COUNT) ** power."""

    weights: list[StoredFloat]
    powers: list[StoredFloat]

    def _scale_scores(self, scores: Floats, log_lengths: Floats) -> Floats:
        scales = np.array(self.weights)[:, None] * np.exp(np.outer(self.powers, log_lengths))
        return scales[:, :, None] * scores

    def compute_probabilities(self, scores: Floats, lengths: Indices) -> Floats:
        """Return probabilities [text, topic] from `scores` [classifier, text, topic]."""
        return softmax(self._scale_scores(scores, _compute_log_lengths(lengths)).sum(axis=0))

    def fit_parameters(self, scores: Floats, lengths: Indices, labels: Indices) -> Calibration:
        """Return the MAP calibration for held-out texts, with this one as the prior mean."""
        prior = np.concatenate([np.log(self.weights), self.powers])
        log_lengths = _compute_log_lengths(lengths)
        scores = scores - scores[:, np.arange(len(labels)), labels, None]  # the label scores 0

        def unpack_parameters(values: Floats) -> Calibration:
            log_weights, powers = np.split(values, 2)
            return Calibration(np.exp(log_weights).tolist(), powers.tolist())

        def compute_loss_and_gradient(values: Floats) -> tuple[float, Floats]:
            scaled = unpack_parameters(values)._scale_scores(scores, log_lengths)
            logits = scaled.sum(axis=0)
            probabilities = softmax(logits)
            loss = (logits.max(axis=1) - np.log(probabilities.max(axis=1))).sum()
            expected = np.einsum("vtk,tk->vt", scaled, probabilities)
            gradient = np.concatenate([expected.sum(axis=1), expected @ log_lengths])
            prior_gradient = PRIOR_STRENGTH * (values - prior)
            return loss + prior_gradient @ (values - prior) / 2, gradient + prior_gradient

        bounds = [(value - 3, value + 3) for value in prior]
        best = scipy.optimize.minimize(
            compute_loss_and_gradient, prior, jac=True, bounds=bounds, tol=1e-6
        )
        return unpack_parameters(best.x)


def _compute_log_lengths(lengths: Indices) -> Floats:
    # Clipped, because a fit on short chunks does not extrapolate to books.
    return np.log(np.clip(lengths, 1, 1000) / REFERENCE_TERM_COUNT)
