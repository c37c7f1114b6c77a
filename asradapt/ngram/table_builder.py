"""Building a model from n-grams that are unsorted and may lack histories or suffixes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.model import BOS, LOG10_ZERO, NgramModel, NgramTable
from asradapt.ngram.sorting import mark_run_starts, sort_keys


class NgramList(NamedTuple):
    ngrams: NDArray[np.int32]  # word ids, a row per n-gram
    log10_prob: NDArray[np.float32]
    log10_backoff: NDArray[np.float32]


def concatenate_ngram_lists(lists: Sequence[NgramList]) -> NgramList:
    return NgramList(*map(np.concatenate, zip(*lists, strict=True)))


def build_model(words: list[str], lists: Sequence[NgramList]) -> NgramModel:
    """Build a model from a list for each order. Of duplicate n-grams, the first is used.

    Pruning may have dropped an n-gram's history or suffix. Each is restored, with the probability
    that backing off gives it, so no score changes. Mixing and kenlm both need them.
    """
    vocabulary_size, lists = len(words), list(lists)
    unigrams = NgramTable(
        np.arange(vocabulary_size),
        np.full(vocabulary_size, LOG10_ZERO, np.float32),
        np.zeros(vocabulary_size, np.float32),
    )
    word_ids, first_rows = np.unique(lists[0].ngrams[:, 0], return_index=True)
    unigrams.log10_prob[word_ids] = lists[0].log10_prob[first_rows]
    unigrams.log10_backoff[word_ids] = lists[0].log10_backoff[first_rows]
    unigrams.log10_prob[BOS] = LOG10_ZERO  # never predicted, whatever a toolkit wrote for it

    tables = [unigrams]
    while len(tables) < len(lists):
        model = NgramModel(words, tables)
        ngrams, log10_prob, log10_backoff = lists[model.order]
        histories, suffixes = model.find_rows(ngrams[:, :-1]), model.find_rows(ngrams[:, 1:])
        missing = np.concatenate([ngrams[histories < 0, :-1], ngrams[suffixes < 0, 1:]])
        if len(missing):
            backed_off = np.minimum(model.log10_probs(missing), 0).astype(np.float32)
            added = NgramList(missing, backed_off, np.zeros_like(backed_off))
            lists[model.order - 1] = concatenate_ngram_lists([lists[model.order - 1], added])
            tables.pop()
        else:
            keys, indices = sort_keys(histories * vocabulary_size + ngrams[:, -1])
            is_first = mark_run_starts(keys)
            indices = indices[is_first]
            tables.append(NgramTable(keys[is_first], log10_prob[indices], log10_backoff[indices]))
    return NgramModel(words, tables)


def add_missing_suffixes(model: NgramModel) -> tuple[NgramModel, list[NDArray[np.int64]]]:
    """Return an equivalent model that lists every n-gram's suffix, and its suffix rows."""
    suffixes = model.find_suffix_rows()
    if all(rows.min(initial=0) >= 0 for rows in suffixes):
        return model, suffixes
    lists = [
        NgramList(model.get_ngrams(order), table.log10_prob, table.log10_backoff)
        for order, table in enumerate(model.tables, 1)
    ]
    model = build_model(model.words, lists)
    return model, model.find_suffix_rows()
