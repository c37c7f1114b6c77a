"""Back-off n-gram models, indexed so that the total probability of a word prefix is one lookup.

A model is P(w | h) = excess(h, w) + backoff(h) x P(w | h less its oldest word). With each history's
words in alphabetical order, those that share a prefix are a range, and their excess is a
difference of cumulative sums.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.unigram_rescaling import Rescaler
from asradapt.ngram.model import EOS, NgramModel


@dataclass(frozen=True)
class PrefixTable:
    """The n-grams of several models. A node is one history of one model; node 0 is any unseen."""

    keys: NDArray[np.int64]  # node x rank_count + alphabetical rank of the word; ascending
    cumulative_excess: NDArray[np.float64]  # of the entries before each index
    children: NDArray[np.int32]  # the node of each entry, as a history
    backoffs: NDArray[np.float32]  # by node
    roots: NDArray[np.int64]  # each model's empty history

    @classmethod
    def from_models(cls, models: Iterable[NgramModel], ranks: Mapping[str, int]) -> PrefixTable:
        """`ranks` gives every word of the models its index in alphabetical order."""
        keys, excess, children, backoffs, roots = [], [], [], [np.ones(1, np.float32)], []
        node_count = 1
        for model in models:
            rescaler, word_count = Rescaler.from_model(model), len(model.words)
            word_ranks = np.array([ranks[word] for word in model.words])
            histories, word_ids = np.divmod(rescaler.keys, word_count)
            nodes = node_count + np.concatenate([np.zeros(word_count, np.int64), histories + 1])
            word_ids = np.concatenate([np.arange(word_count), word_ids])
            model_keys = nodes * len(ranks) + word_ranks[word_ids]
            model_excess = np.concatenate([rescaler.unigrams, rescaler.excess.data])
            model_excess[word_ids <= EOS] = 0  # the special words begin with no prefix
            order = model_keys.argsort()
            history_count = len(rescaler.backoffs) - 1
            keys.append(model_keys[order])
            excess.append(model_excess[order])
            children.append(np.where(order < history_count, node_count + 1 + order, 0).astype("i4"))
            backoffs += [np.ones(1, np.float32), rescaler.backoffs[:history_count]]
            roots.append(node_count)
            node_count += 1 + history_count
        return cls(
            np.concatenate([*keys, [np.iinfo(np.int64).max]]),  # a search never runs off the end
            np.cumulative_sum(np.concatenate(excess), dtype=np.float64, include_initial=True),
            np.concatenate([*children, np.zeros(1, np.int32)]),
            np.concatenate(backoffs),
            np.array(roots),
        )

    def find_children(self, keys: NDArray[np.int64]) -> NDArray[np.int32]:
        indices = self.keys.searchsorted(keys)
        return np.where(self.keys[indices] == keys, self.children[indices], 0)

    def sum_excess(self, key_ranges: NDArray[np.int64]) -> NDArray[np.float64]:
        """Sum the entries from `key_ranges[0]` up to `key_ranges[1]`, element by element."""
        starts, ends = self.cumulative_excess[self.keys.searchsorted(key_ranges)]
        return ends - starts
