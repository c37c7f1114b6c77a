"""The mixture's probability of a word prefix, which a search over subword tokens needs."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.array_cache import load_cached_record
from asradapt.adapt.components import Components
from asradapt.adapt.prefix_table import PrefixTable
from asradapt.ngram.arpa import read_arpa
from asradapt.ngram.model import BOS, SPECIAL_WORDS, NgramModel

History = tuple[str, ...]
SENTENCE_START: History = (SPECIAL_WORDS[BOS],)
_LAST_CHARACTER = "\U0010ffff"


def find_word_range(words: Sequence[str], prefix: str, is_complete: bool) -> tuple[int, int]:
    """Return the range of sorted `words` that start with `prefix`, or equal it if `is_complete`."""
    end = prefix + ("\0" if is_complete else _LAST_CHARACTER)
    return bisect_left(words, prefix), bisect_left(words, end)


class UnigramCache:
    """A small unigram model: the recent words, or a word list."""

    def __init__(self, counts: Mapping[str, float]) -> None:
        self._words = sorted(counts)
        self._cumulative_counts = [0.0, *accumulate(map(counts.__getitem__, self._words))]

    def compute_prob(self, prefix: str, is_complete: bool) -> float:
        start, end = find_word_range(self._words, prefix, is_complete)
        counts = self._cumulative_counts
        return (counts[end] - counts[start]) / counts[-1] if end > start else 0.0


class PrefixModels:
    """The mixture's static models in one prefix table. The last is the background model."""

    def __init__(self, table: PrefixTable, sorted_words: list[str], order: int) -> None:
        self.table, self.words, self.order = table, sorted_words, order

    @classmethod
    def from_models(cls, models: Sequence[NgramModel]) -> PrefixModels:
        words = sorted(set(chain.from_iterable(model.words for model in models)))
        table = PrefixTable.from_models(models, _rank_words(words))
        return cls(table, words, max(model.order for model in models))

    @classmethod
    def from_components(cls, components: Components) -> PrefixModels:
        """Index the general, topic and baseline models of `components`, or load them from cache."""
        profile, words = components.profile, sorted(components.word_ids)
        assert components.baseline
        baseline = components.baseline.model

        def read_models() -> Iterator[NgramModel]:
            yield from map(read_arpa, components.arpa_paths)
            yield baseline

        unigrams = baseline.tables[0].log10_prob
        digest = crc32(" ".join(words).encode(), crc32(np.ascontiguousarray(unigrams).data))
        inputs = "prefixes", profile.key, profile.manifest.files, baseline.counts, digest
        table = load_cached_record(
            PrefixTable,
            inputs,
            lambda: PrefixTable.from_models(read_models(), _rank_words(words)),
            profile_key=profile.key,
        )
        return cls(table, words, max(components.ngram_width, baseline.order))


def _rank_words(sorted_words: Sequence[str]) -> dict[str, int]:
    return {word: rank for rank, word in enumerate(sorted_words)}


class PrefixMixture:
    """The mixture at fixed weights, for one segment."""

    def __init__(
        self,
        models: PrefixModels,
        model_weights: NDArray[np.float64],
        caches: Sequence[tuple[float, UnigramCache]] = (),
    ) -> None:
        self._models, self._caches = models, caches
        self._weights = np.stack(
            [model_weights, np.arange(len(model_weights)) == len(model_weights) - 1]
        )
        self._contexts: dict[History, tuple[NDArray, NDArray]] = {}

    def extend_history(self, history: History, word: str) -> History:
        return (*history, word)[1 - self._models.order :] if self._models.order > 1 else ()

    def compute_probs(
        self, history: History, prefix: str, is_complete: bool
    ) -> tuple[float, float]:
        """Return P(the next word starts with `prefix`), under the mixture and the background."""
        start, end = find_word_range(self._models.words, prefix, is_complete)
        mixture = background = 0.0
        if end > start:
            first_keys, coefficients = self._get_context(history)
            excess = self._models.table.sum_excess(first_keys + [[start], [end]])
            mixture, background = np.maximum(coefficients @ excess, 0).tolist()
        for weight, cache in self._caches:
            mixture += weight * cache.compute_prob(prefix, is_complete)
        return mixture, background

    def _get_context(self, history: History) -> tuple[NDArray, NDArray]:
        """Return the first key of each node that `history` backs off through, and its weights."""
        if history not in self._contexts:
            table, words = self._models.table, self._models.words
            nodes = table.roots[None]  # [history length, model]
            for word in history:
                start, end = find_word_range(words, word, True)
                children = table.find_children(nodes * len(words) + start) * (end > start)
                nodes = np.vstack([table.roots, children])
            factors = np.ones(nodes.shape)
            factors[:-1] = table.backoffs[nodes[:0:-1]].cumprod(axis=0)[::-1]
            is_seen = nodes > 0
            coefficients = (self._weights[:, None] * factors)[:, is_seen]
            self._contexts[history] = nodes[is_seen] * len(words), coefficients
        return self._contexts[history]
