"""Online EM for mixture weights, with exponential decay (Bigi 2000, chapter IV, section 4.1)."""

import numpy as np
from numpy.typing import NDArray


class OnlineEm:
    """Scales each component's prior weight by its recent responsibilities.

    The E step computes each token's posterior over the components. The M step multiplies a weight
    by the ratio of its expected count to its prior count. With constant priors this is the standard
    update; it also lets the priors vary with the topic and the history.
    """

    def __init__(
        self, component_count: int, decay_tokens: float, pseudo_count: float, steps: int
    ) -> None:
        """`pseudo_count` is added to both counts of each component."""
        self._decay_tokens, self._pseudo_count = decay_tokens, pseudo_count
        self._sums = np.zeros(
            (steps, 2, 1, component_count)
        )  # expected and prior counts, per EM step

    def get_weights(self, priors: NDArray) -> NDArray[np.float64]:
        """Return the current weights for each row of `priors`."""
        ratios = (self._sums[:, 0] + self._pseudo_count) / (self._sums[:, 1] + self._pseudo_count)
        return normalize_rows(priors * ratios.prod(axis=0))

    def observe_tokens(self, priors: NDArray, probs: NDArray) -> NDArray[np.float64]:
        """Update the counts with the tokens, and return the weights before each."""
        growth = np.exp(np.arange(len(probs) + 1) / self._decay_tokens)[:, None]
        weights = normalize_rows(priors)
        for sums in self._sums:
            increments = np.stack([normalize_rows(weights * probs), weights]) * growth[:-1]
            cumulative = np.concatenate([sums, increments], axis=1).cumsum(axis=1) / growth
            sums[:] = cumulative[:, -1:]
            expected_counts, prior_counts = cumulative[:, :-1] + self._pseudo_count
            weights = normalize_rows(weights * expected_counts / prior_counts)
        return weights


def normalize_rows(rows: NDArray) -> NDArray[np.float64]:
    return rows / (rows @ np.ones(rows.shape[1]))[:, None]  # much faster than sum() on short rows
