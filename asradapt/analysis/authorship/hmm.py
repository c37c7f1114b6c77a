"""The default authorship method: an HMM whose state is the author of each sentence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from asradapt.topics.calibration import Floats, softmax

# Probabilities of resampling the author at a sentence, from long insertions to independent
# sentences. The posteriors under each rate are averaged, weighted by the text's likelihood.
CHANGE_RATES = np.array([0.01, 0.03, 0.1, 0.3, 1.0])


@dataclass(frozen=True)
class Smoothing:
    likelihood_weight: float = 1.0  # values below 1 discount the correlated errors of neighbors
    boundary_power: float = 0.5  # exponent of the topic-boundary probability in a transition
    prior_power: float = 0.5  # exponent of an author's fraction of the training text in the prior


def compute_author_probabilities(
    sentence_probs: Floats, boundaries: Floats, author_fractions: Floats, smoothing: Smoothing
) -> Floats:
    """Return posteriors [sentence, author] by the forward-backward algorithm.

    `sentence_probs` has the classifier's output for each sentence, `boundaries` the probability of
    a topic change before each sentence, and `author_fractions` each author's fraction of the
    training text.
    """
    likelihoods = np.maximum(sentence_probs, 1e-9) ** smoothing.likelihood_weight
    prior = softmax(smoothing.prior_power * np.log(author_fractions))
    boundary_weights = np.maximum(boundaries, 1e-4) ** smoothing.boundary_power
    boundary_weights /= boundary_weights[1:].mean() if len(boundary_weights) > 1 else 1
    changes = (1 - (1 - CHANGE_RATES) ** boundary_weights[:, None])[
        :, :, None
    ]  # [sentence, rate, 1]

    forward = np.empty((len(sentence_probs), len(CHANGE_RATES), len(prior)))
    scales = np.empty((len(sentence_probs), len(CHANGE_RATES), 1))
    state = prior
    for index, change in enumerate(changes):
        state = (state + change * (prior - state)) * likelihoods[index]
        scales[index] = state.sum(axis=1, keepdims=True)
        forward[index] = state = state / scales[index]
    backward = np.ones_like(forward)
    for index in range(len(sentence_probs) - 1, 0, -1):
        ahead = backward[index] * likelihoods[index] / scales[index]
        backward[index - 1] = ahead + changes[index] * ((ahead @ prior)[:, None] - ahead)

    log_likelihoods = np.log(scales).sum(axis=0)
    return (forward * backward * np.exp(log_likelihoods - logsumexp(log_likelihoods))).sum(axis=1)
