"""Dropping the n-grams whose loss changes a model least (Stolcke 1998)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.ngram.backoff_weights import build_normalized_model, exp10
from asradapt.ngram.model import BOS, EOS, NgramModel
from asradapt.ngram.table_builder import add_missing_suffixes

EPSILON = 1e-30
FREQUENCY_STEPS = 3
MIN_VISIT_FRACTION = 1e-3  # as a fraction of a history's frequency; guards against rounding


@dataclass(frozen=True)
class _Order:
    """One table in linear probabilities. Histories and suffixes are rows one order down."""

    probs: NDArray[np.float64]
    histories: NDArray[np.int64]
    suffixes: NDArray[np.int64]
    lower: NDArray[np.float64]  # the probability of each suffix
    backoffs: NDArray[np.float64]  # of each history


def validate_pruning_options(max_ngrams: int | None, threshold: float) -> None:
    if max_ngrams is not None and max_ngrams < 1:
        raise AsradaptError(f"A model cannot have {max_ngrams} n-grams. Allow 1 or more.")
    if not 0 <= threshold < 1:
        raise AsradaptError(f"Cannot prune at {threshold}. Give a small fraction, such as 1e-7.")


def prune_entropy(
    model: NgramModel, max_ngrams: int | None = None, *, threshold: float = 0.0
) -> NgramModel:
    """Return a normalized model of at most `max_ngrams` n-grams. All unigrams are kept.

    `threshold` also drops each n-gram whose loss raises perplexity by less than that fraction.
    """
    if model.order == 1 or (not threshold and sum(model.counts) <= (max_ngrams or np.inf)):
        return model
    model, suffixes = add_missing_suffixes(model)
    orders = _build_orders(model, suffixes)
    frequencies = _estimate_frequencies(orders)
    costs = [
        np.full(len(model.words), np.inf),
        *map(_compute_removal_costs, orders[1:], frequencies, strict=False),
    ]

    # An n-gram costs at least as much as any that needs it as a history or a suffix.
    for index in reversed(range(2, model.order)):
        for rows in (orders[index].histories, orders[index].suffixes):
            np.maximum.at(costs[index - 1], rows, costs[index])
    cutoff = np.log1p(threshold) if threshold else -np.inf
    all_costs = np.concatenate(costs[1:])
    excess = min(sum(model.counts) - (max_ngrams or sum(model.counts)), len(all_costs))
    if excess > 0:
        cutoff = max(cutoff, np.partition(all_costs, excess - 1)[excess - 1])
    kept = [cost > cutoff for cost in costs]

    probs = [order.probs[mask] for order, mask in zip(orders, kept, strict=True)]
    kept_suffixes = [suffixes[0]] + [
        (np.cumsum(lower) - 1)[rows[mask]]
        for rows, mask, lower in zip(suffixes[1:], kept[1:], kept, strict=False)
    ]
    keys = [table.keys for table in model.filter_ngrams(kept).tables]
    return build_normalized_model(model.words, keys, probs, kept_suffixes)


def _build_orders(model: NgramModel, suffixes: list[NDArray[np.int64]]) -> list[_Order]:
    orders = []
    lower_probs, backoffs = np.zeros(1), np.zeros(1)
    for index, table in enumerate(model.tables):
        probs, rows = exp10(table.log10_prob).clip(EPSILON), suffixes[index]
        orders.append(
            _Order(probs, model.get_history_rows(index + 1), rows, lower_probs[rows], backoffs)
        )
        lower_probs, backoffs = probs, exp10(table.log10_backoff)
    return orders


def _estimate_frequencies(orders: list[_Order]) -> list[NDArray[np.float64]]:
    """Estimate the frequency of each n-gram in text sampled from the model.

    Stolcke multiplies probabilities along the n-gram, but a Kneser-Ney model's short n-grams hold
    only where no longer one applies. So his estimate is only the start: each
    step draws one more word from the whole model, which leads towards its steady state.
    """
    frequencies = [_to_history_probs(orders[0].probs)]
    for order in orders[1:]:
        frequencies.append(frequencies[-1][order.histories] * order.probs)

    for _ in range(FREQUENCY_STEPS):
        visit_frequencies = _compute_visit_frequencies(orders, [np.ones(1), *frequencies[:-1]])
        from_longer: NDArray | int = 0  # what longer histories add to what backing off would give
        for index in reversed(range(len(orders))):
            order = orders[index]
            visits = visit_frequencies[index][order.histories]
            frequencies[index] = (visits * order.probs + from_longer).clip(EPSILON)
            excess = frequencies[index] - visits * order.backoffs[order.histories] * order.lower
            from_longer = np.bincount(order.suffixes, excess, len(order.backoffs))
        frequencies[0] = _to_history_probs(frequencies[0])
    return frequencies


def _to_history_probs(word_probs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Move the probability of EOS to BOS, which follows it as a history."""
    result = word_probs.copy()
    result[BOS], result[EOS] = result[EOS] if result[EOS] > EPSILON else result.max(), EPSILON
    return result / result.sum()


def _compute_visit_frequencies(orders: list[_Order], frequencies: list[NDArray]) -> list[NDArray]:
    """Return how often each history is the longest match or a back-off target, empty first."""
    result = [frequencies[-1]]
    for index in reversed(range(1, len(orders))):
        shorter = frequencies[index - 1]
        resolved = frequencies[index] - result[0] * orders[index].backoffs
        not_visited = np.bincount(orders[index - 1].suffixes, resolved, len(shorter))
        result.insert(0, np.maximum(shorter - not_visited, shorter * MIN_VISIT_FRACTION))
    return result


def _compute_removal_costs(order: _Order, history_frequencies: NDArray) -> NDArray[np.float64]:
    """Return the relative entropy, in nats, caused by removing each n-gram."""
    probs, lower, histories = order.probs, order.lower, order.histories
    unseen_mass = (1 - np.bincount(histories, probs)).clip(EPSILON)[histories]
    backoff_mass = (1 - np.bincount(histories, lower)).clip(EPSILON)[histories]
    new_backoff = (unseen_mass + probs) / (backoff_mass + lower)
    cost = probs * np.log(probs / (new_backoff * lower)) + unseen_mass * np.log(
        unseen_mass / backoff_mass / new_backoff
    )
    return history_frequencies[histories] * cost
