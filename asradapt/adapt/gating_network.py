"""The gating network: prior weights of the cache LM and the retrieval LM, given a history.

Its features never depend on the word being scored. scripts/fit_gate.py fits it and writes
gate.json.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.components import Components
from asradapt.adapt.unigram_rescaling import Histories
from asradapt.ngram.model import BOS

PARAMETERS_PATH = Path(__file__).with_name("gate.json")
MAX_LOG_ODDS = 4  # the static models always keep a positive weight
MIN_HISTORY_COUNT = 1e-3  # a component whose history count is smaller gets weight 0


def compute_features(
    histories: Histories, totals: NDArray, similarity: NDArray, components: Components
) -> NDArray[np.float64]:
    """`totals` has the history's count per order: in the cache LM, then in the retrieval LM."""
    older, previous = histories.ngrams[:, -3], histories.ngrams[:, -2]
    index = components.passage_index
    log_corpus_size = np.log10(np.clip(len(index.ids), 1e3, 1e7)) / 3 - 1
    # The order of these columns is that of the first layer's rows in gate.json.
    return np.column_stack(
        [
            np.log(totals + 0.1) / 3,
            similarity,
            index.log_counts[previous] / 5,
            index.log_counts[older] / 5,
            index.successor_salience[previous],
            index.successor_salience[older],
            previous == BOS,
            index.salience[previous],
            np.full(len(totals), log_corpus_size),
            np.full(len(totals), components.baseline is not None),
            np.log(histories.backoffs),
        ]
    )


def compute_priors(features: NDArray, totals: NDArray) -> NDArray[np.float64]:
    """Return unnormalized weights: 1 for the static models, then one per column of `totals`."""
    first_weight, first_bias, second_weight, second_bias = _load_layers()
    hidden = np.maximum(features @ first_weight + first_bias, 0)
    odds = np.exp(np.minimum(hidden @ second_weight + second_bias, MAX_LOG_ODDS))
    return np.column_stack([np.ones(len(features)), odds * (totals > MIN_HISTORY_COUNT)])


@cache
def _load_layers() -> list[NDArray[np.float64]]:
    return [np.array(layer) for layer in json.loads(PARAMETERS_PATH.read_bytes())]
