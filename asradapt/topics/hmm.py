"""The default tracker's model: a hidden Markov model whose state is the topic.

The topic may change only between blocks of words. That costs almost no accuracy, and leaves one
step of Python a block instead of one a word.
"""

import numpy as np
from numpy.typing import NDArray

from asradapt.topics.calibration import Floats
from asradapt.topics.terms import Ids
from asradapt.topics.text_batch import Indices

BLOCK_WORDS = 12
CHANGE_PER_BLOCK = 0.03  # a new topic every 400 words


class HmmFilter:
    """Forward filter. A `posterior_scale` below 1 flattens the probabilities of similar topics."""

    def __init__(self, term_log_odds: NDArray[np.float32], posterior_scale: float = 1.0) -> None:
        self._term_log_odds, self._posterior_scale = term_log_odds, posterior_scale
        self._state = np.ones(term_log_odds.shape[1])  # proportional to the probabilities
        self._words_into_block = 0

    def filter_terms(self, ids: Ids) -> Floats:
        """[word, topic]: the probabilities after each of these terms."""
        topic_count = len(self._state)
        start, stop = self._words_into_block, self._words_into_block + len(ids)
        log_odds = np.zeros((stop // BLOCK_WORDS + 1, BLOCK_WORDS, topic_count))
        log_odds.reshape(-1, topic_count)[start:stop] = self._term_log_odds.take(ids, axis=0)
        log_odds = _RUNNING_SUM @ log_odds
        likelihoods = np.exp(log_odds[:, -1])
        ones = np.ones(topic_count)
        transition_mass = ones * (CHANGE_PER_BLOCK / (1 - CHANGE_PER_BLOCK) / topic_count)
        state = self._state
        states = [state]
        for block_likelihoods in likelihoods[:-1]:
            state = state * block_likelihoods / state.dot(block_likelihoods) + transition_mass
            states.append(state)
        self._state, self._words_into_block = state * likelihoods[-1], stop % BLOCK_WORDS
        log_odds += np.log(states)[:, None]
        odds = np.exp(self._posterior_scale * log_odds.reshape(-1, topic_count)[start:stop])
        return odds / odds.dot(ones)[:, None]


_RUNNING_SUM = np.tri(BLOCK_WORDS)  # as a product: several times quicker than cumsum on this axis


def fit_posterior_scale(probabilities: Floats, labels: Indices) -> float:
    """Return the posterior scale that maximizes the likelihood of `labels`."""

    def compute_log_likelihood(posterior_scale: float) -> float:
        odds = probabilities**posterior_scale
        return np.log(odds[np.arange(len(labels)), labels] / odds.sum(axis=1)).sum()

    return max(np.linspace(1, 0.5, 11).tolist(), key=compute_log_likelihood)
