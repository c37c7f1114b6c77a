"""Linear interpolation of models whose words and orders differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from asradapt.errors import AsradaptError
from asradapt.ngram.backoff_weights import build_normalized_model, exp10
from asradapt.ngram.corpus import create_vocabulary, encode_words
from asradapt.ngram.model import BOS, NO_WORD, UNK, NgramModel, decode_rows
from asradapt.ngram.sorting import find_unique_keys
from asradapt.ngram.table_builder import add_missing_suffixes

MIN_PROB = 1e-40  # keeps the product over a history within a float's range


@dataclass(frozen=True)
class SharedModel:
    """A model normalized over a shared vocabulary that is larger than its own.

    Its <unk> probability is split evenly among <unk> and the shared words that it lacks. Giving
    each of them all of it would favor the model with the smallest vocabulary.
    """

    model: NgramModel
    shared_ids: NDArray[np.int32]  # of each of the model's words
    local_ids: NDArray[np.int32]  # of each shared word, UNK if it is lacking; then NO_WORD
    unknown_fraction: float

    def compute_probs(self, ngrams: NDArray) -> NDArray[np.float64]:
        """Return P(last word | the words before it) for each row of shared word ids."""
        local_ngrams = self.local_ids[ngrams]
        fractions = np.where(local_ngrams[:, -1] == UNK, self.unknown_fraction, 1)
        return exp10(self.model.log10_probs(local_ngrams)) * fractions


def merge_vocabularies(models: Sequence[NgramModel]) -> tuple[dict[str, int], list[SharedModel]]:
    """Return the ids of all the words, in order of `models`, and each model over them."""
    vocabulary = create_vocabulary()
    all_ids = [encode_words(vocabulary, model.words) for model in models]
    shared = []
    for model, shared_ids in zip(models, all_ids, strict=True):
        own_ids = np.full(len(vocabulary) + 1, UNK, np.int32)
        own_ids[shared_ids], own_ids[NO_WORD] = np.arange(len(shared_ids)), NO_WORD
        missing_count = len(vocabulary) - len(shared_ids)
        shared.append(SharedModel(model, shared_ids, own_ids, 1 / (missing_count + 1)))
    return dict(vocabulary), shared


def fit_weights(
    probs: ArrayLike, *, max_steps: int = 500, tolerance: float = 1e-7
) -> NDArray[np.float64]:
    """Fit maximum-likelihood mixture weights by EM. `probs` is [token, model]."""
    table = np.asarray(probs, np.float64)
    table = table[table.sum(axis=1) > 0]  # drop tokens of probability 0 in every model
    weights = np.full(table.shape[1], 1 / table.shape[1])
    for _ in range(max_steps if len(table) else 0):
        ratios = (1 / (table @ weights)) @ table / len(table)
        score_delta = (
            weights @ (ratios - 1) ** 2
        )  # about the step's gain in log likelihood per token
        weights = weights * ratios
        if score_delta < tolerance:
            break
    return weights / weights.sum()


def normalize_weights(weights: ArrayLike, model_count: int) -> NDArray[np.float64]:
    """Validate `weights`, and scale them to sum to 1."""
    values = np.asarray(weights, np.float64)
    if values.shape != (model_count,):
        raise AsradaptError(
            f"{values.size} weights for {model_count} models. Give one for each, as in 0.7,0.3."
        )
    if not (np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise AsradaptError(
            f"The weights {values.tolist()} cannot be used. Give numbers of 0 or more, not all 0."
        )
    values = values / values.max()
    return values / values.sum()


def interpolate(
    models: Sequence[NgramModel], weights: ArrayLike, *, by_history: bool = False
) -> NgramModel:
    """Return a normalized model whose listed n-grams, those of all `models`, are exact mixtures.

    With `by_history`, a model's weight after a history is scaled by how likely it finds that
    history (Bayesian interpolation, Allauzen and Riley 2011).
    """
    weights = normalize_weights(weights, len(models))
    completed, suffixes = zip(*map(add_missing_suffixes, models), strict=True)
    vocabulary, members = merge_vocabularies(completed)
    union = _NgramUnion(members, suffixes, list(vocabulary))

    sums = [np.zeros(len(keys)) for keys in union.keys]
    for model_index, weight in enumerate(weights):
        history_weights = np.full(1, weight)
        for index, probs in enumerate(union.compute_member_probs(model_index)):
            if by_history:
                history_weights = history_weights[union.histories[index]] * probs.clip(MIN_PROB)
                if index == 0:
                    history_weights[BOS] = weight  # every sentence has one
                sums[index] += history_weights
            else:
                sums[index] += weight * probs
    if by_history:
        for index in reversed(range(1, len(sums))):
            sums[index] /= np.maximum(sums[index - 1][union.histories[index]], 1e-300)
    return build_normalized_model(union.words, union.keys, sums, union.suffixes)


class _NgramUnion:
    """The n-grams that any of the models lists. Each list has an entry for each order."""

    def __init__(
        self,
        members: list[SharedModel],
        member_suffixes: Sequence[list[NDArray[np.int64]]],
        words: list[str],
    ) -> None:
        vocabulary_size = len(words)
        self.members, self.words = members, words
        self.keys = [np.arange(vocabulary_size)]
        self.suffixes = [np.zeros(vocabulary_size, np.int64)]
        self.member_rows = [[member.shared_ids.astype(np.int64)] for member in members]
        for index in range(1, max(member.model.order for member in members)):
            model_indices = [n for n, member in enumerate(members) if member.model.order > index]
            parts = []
            for model_index in model_indices:
                model, rows = members[model_index].model, self.member_rows[model_index]
                histories, last_words = np.divmod(model.tables[index].keys, len(model.words))
                parts.append(rows[-1][histories] * vocabulary_size + rows[0][last_words])
            keys, all_rows = find_unique_keys(np.concatenate(parts))
            suffixes = np.empty(len(keys), np.int64)
            part_rows = np.split(all_rows, np.cumsum([len(part) for part in parts])[:-1])
            for model_index, new_rows in zip(model_indices, part_rows, strict=True):
                suffixes[new_rows] = self.member_rows[model_index][-1][
                    member_suffixes[model_index][index]
                ]
                self.member_rows[model_index].append(new_rows)
            self.keys.append(keys)
            self.suffixes.append(suffixes)
        self.histories = [keys // vocabulary_size for keys in self.keys]

    def compute_member_probs(self, model_index: int) -> Iterator[NDArray[np.float64]]:
        """Yield one model's probability of every n-gram, order by order, without searching."""
        member, rows = self.members[model_index], self.member_rows[model_index]
        model, vocabulary_size = member.model, len(self.words)
        unknown = has_unknown = member.local_ids[:-1] == UNK
        has_unknown_ngrams = any((t.keys % len(model.words) == UNK).any() for t in model.tables[1:])
        has_unknown_ngrams |= bool(model.tables[0].log10_backoff[UNK])
        has_unknown_ngrams |= model.order > 1 and bool((model.get_history_rows(2) == UNK).any())

        probs = member.compute_probs(self.keys[0][:, None])
        yield probs
        for index in range(1, len(self.keys)):
            probs = probs[self.suffixes[index]]
            if index < model.order:
                backoffs = np.ones(len(self.keys[index - 1]))
                backoffs[rows[index - 1]] = exp10(model.tables[index - 1].log10_backoff)
                probs *= backoffs[self.histories[index]]
                probs[rows[index]] = exp10(model.tables[index].log10_prob)
            if index < model.order and has_unknown_ngrams:
                # Its n-grams with <unk> stand for every word that it lacks.
                has_unknown = (
                    has_unknown[self.histories[index]] | unknown[self.keys[index] % vocabulary_size]
                )
                probs[has_unknown] = member.compute_probs(
                    decode_rows(self.keys[: index + 1], has_unknown)
                )
            yield probs
