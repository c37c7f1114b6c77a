"""Kneser-Ney smoothing for any prediction from any features of the history."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.batches import split_batches
from asradapt.ngram.smoothing import compute_discounts
from asradapt.ngram.sorting import find_keys, find_unique_keys

# Outcomes and features are ids of this many bits. A chain's first feature may hold two.
FEATURE_BITS = 21


class Chain(NamedTuple):
    """A back-off path: drop `features` one by one from the last, then interpolate `children`."""

    features: tuple[str, ...]
    children: tuple[Chain, ...] = ()
    weight: float = 1.0  # relative to its sibling chains


class Level(NamedTuple):
    """The statistics conditioned on a prefix of a chain's features."""

    contexts: NDArray[np.int64]  # row one level down << FEATURE_BITS | this level's feature
    backoffs: NDArray[np.float32]
    events: NDArray[np.int64]  # row of the context << FEATURE_BITS | outcome
    probs: NDArray[np.float32]  # discounted; the level below adds to them


def fit_chain(
    chain: Chain, features: Mapping[str, NDArray], outcomes: NDArray, tokens: NDArray[np.int32]
) -> tuple[list[Level], NDArray[np.int32]]:
    """Fit `chain` on the token indices `tokens`. Its children's levels precede its own.

    Also return the tokens that pass through its first child, for fitting the base distribution.
    """
    levels, tokens = _fit_levels(chain, features, outcomes, tokens)
    children = [fit_chain(child, features, outcomes, tokens) for child in chain.children]
    lower_levels = [level for child_levels, _ in children for level in child_levels]
    return lower_levels + levels, children[0][1] if children else tokens


def _fit_levels(
    chain: Chain, features: Mapping[str, NDArray], outcomes: NDArray, tokens: NDArray[np.int32]
) -> tuple[list[Level], NDArray[np.int32]]:
    """Fit a level for each of the chain's features, and return the tokens left for its children.

    Each level passes down one token per event, which gives Kneser-Ney's continuation counts.
    """
    contexts = []
    rows = np.zeros(len(tokens), np.int32)
    for name in chain.features:
        keys, rows = _find_unique_pairs(rows, features[name][tokens])
        contexts.append((keys, rows))

    levels: list[Level] = []
    indices = np.arange(len(tokens), dtype=np.int32)
    while contexts:
        keys, rows = contexts.pop()
        events, rows = _find_unique_pairs(rows[indices], outcomes[tokens[indices]])
        levels.insert(0, _build_level(keys, events, np.bincount(rows).astype(np.int32)))
        representatives = np.empty(len(events), np.int32)
        representatives[rows] = indices
        indices = representatives
    return levels, tokens[indices]


def _find_unique_pairs(rows: NDArray, ids: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    keys = rows.astype(np.int64)
    keys <<= FEATURE_BITS
    keys |= ids
    keys, inverse = find_unique_keys(keys)
    return keys, inverse.astype(np.int32)


def _build_level(contexts: NDArray, events: NDArray, counts: NDArray[np.int32]) -> Level:
    discounts = compute_discounts("kneser-ney", counts).take(counts, mode="clip")
    rows = events >> FEATURE_BITS
    totals = np.bincount(rows, counts)
    backoffs = (np.bincount(rows, discounts) / totals).astype(np.float32)
    probs = np.empty(len(events), np.float32)
    for batch in split_batches(len(events)):
        probs[batch] = (counts[batch] - discounts[batch]) / totals[rows[batch]]
    return Level(contexts, backoffs, events, probs)


def compute_chain_probs(
    chain: Chain,
    levels: Iterator[Level],
    features: Mapping[str, NDArray],
    outcomes: NDArray,
    base: NDArray,
) -> NDArray[np.float64]:
    """Return P(outcome | features) given `base`. `levels` are in `fit_chain`'s order."""
    probs = np.zeros(len(base)) if chain.children else base.astype(np.float64)
    for child in chain.children:
        weight = child.weight / sum(sibling.weight for sibling in chain.children)
        probs += weight * compute_chain_probs(child, levels, features, outcomes, base)

    tokens, rows = np.arange(len(outcomes)), np.zeros(len(outcomes), np.int64)
    for name in chain.features:
        level = next(levels)
        rows = find_keys(level.contexts, rows << FEATURE_BITS | features[name][tokens])
        tokens, rows = tokens[rows >= 0], rows[rows >= 0]
        probs[tokens] *= level.backoffs[rows]
        events = find_keys(level.events, rows << FEATURE_BITS | outcomes[tokens])
        probs[tokens[events >= 0]] += level.probs[events[events >= 0]]
    return probs
