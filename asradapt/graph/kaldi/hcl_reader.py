"""Recovering a model's lexicon and context-dependency table by traversing its `HCLr.fst`.

Models ship with neither, but every pronunciation is a path through that graph, and every pair of
adjacent phones identifies the acoustic state that it uses.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from asradapt.graph.kaldi.binary_reader import UnsupportedModelError
from asradapt.graph.kaldi.openfst import Fst
from asradapt.graph.kaldi.transition_model import (
    BEGIN,
    END,
    INTERNAL,
    NONWORD,
    SINGLETON,
    TransitionModel,
)
from asradapt.ngram.ragged import compute_offsets, expand_rows, sort_unique
from asradapt.pronunciation.lexicon import Lexicon

MAX_PATH_ARCS = 200
MAX_PATHS_PER_ARC = 20  # a valid graph has about two; more means cycles


@dataclass(frozen=True)
class ContextTable:
    """The mapping from a lexicon's phones to transition ids.

    The acoustic model has four variants of each phone of the lexicon, by position in the word.
    """

    variants: NDArray[np.int64]  # [phone, position]
    entry_ids: NDArray[np.int32]  # [left variant or 0, variant]; the self-loop's id is one less
    silence: int  # the optional silence phone

    def save(self, path: Path) -> None:
        np.savez(path, variants=self.variants, entry_ids=self.entry_ids, silence=self.silence)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(arrays["variants"], arrays["entry_ids"], int(arrays["silence"]))


@dataclass(frozen=True)
class _ForwardArcs:
    """A graph's arcs without its self-loops. A non-emitting arc has variant 0."""

    start: int
    offsets: NDArray[np.int64]
    ids: NDArray[np.int32]
    variants: NDArray[np.int64]
    labels: NDArray[np.int32]
    targets: NDArray[np.int64]

    def find_outgoing_arcs(self, states: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        if (self.offsets[states + 1] - self.offsets[states]).sum() > self.max_path_count:
            raise UnsupportedModelError("its lexicon graph has too many paths")
        return expand_rows(self.offsets, states)

    @property
    def max_path_count(self) -> int:
        return MAX_PATHS_PER_ARC * len(self.ids)


def recover_lexicon(
    graph: Fst, transitions: TransitionModel, positions: NDArray, symbols: dict[int, str]
) -> tuple[Lexicon, ContextTable]:
    """Raise `UnsupportedModelError` unless this is a left-biphone chain model."""
    if not transitions.is_chain or transitions.state_phones.max() >= len(positions):
        raise UnsupportedModelError("its phones are not those of a chain model")
    variants = _group_variants(positions)
    forward_arcs = _extract_forward_arcs(graph, transitions)
    entry_ids = _build_context_table(forward_arcs, len(positions))
    silence_phones = np.flatnonzero((positions == NONWORD) & entry_ids.any(axis=0))
    if len(silence_phones) != 1:
        raise UnsupportedModelError("it has no single optional silence phone")
    labels, paths = _enumerate_pronunciations(forward_arcs, positions)

    base_phones = np.zeros(len(positions), np.int16)
    base_phones[variants] = np.arange(len(variants))[:, None]
    words = [symbols.get(label, "") for label in labels.tolist()]
    rows = {(word, paths[row].tobytes()): row for row, word in enumerate(words)}  # deduplicated
    valid_rows = (row for (word, _), row in rows.items() if word.split() == [word])
    contexts = ContextTable(
        variants, _fill_missing_contexts(entry_ids, transitions), int(silence_phones[0])
    )
    if not contexts.entry_ids[:, variants[1:]].all():
        raise UnsupportedModelError("some of its phones have no acoustic state")
    return Lexicon(words, base_phones[paths]).select_rows(valid_rows), contexts


def _group_variants(positions: NDArray) -> NDArray[np.int64]:
    """Kaldi numbers the four variants of a phone one after another."""
    speech_phones = np.flatnonzero(positions != NONWORD)
    pattern = np.tile([BEGIN, END, INTERNAL, SINGLETON], len(speech_phones) // 4)
    if not len(speech_phones) or not np.array_equal(positions[speech_phones], pattern):
        raise UnsupportedModelError("its phones are not marked with their position in the word")
    return np.concatenate([np.zeros((1, 4), np.int64), speech_phones.reshape(-1, 4)])


def _extract_forward_arcs(graph: Fst, transitions: TransitionModel) -> _ForwardArcs:
    ids = graph.arcs["input"]
    is_emitting = (ids > 0) & (ids <= transitions.id_count)
    loops = is_emitting & (ids % 2 == 1)
    if (graph.arcs["target"][loops] != graph.sources[loops]).any():
        raise UnsupportedModelError("its phones are not those of a chain model")
    variants = np.zeros(len(ids), np.int64)
    variants[is_emitting] = transitions.state_phones[(ids[is_emitting] - 1) // 2]
    arcs = graph.arcs[~loops]
    offsets = compute_offsets(graph.sources[~loops], len(graph.final_costs))
    targets = arcs["target"].astype(np.int64)
    return _ForwardArcs(
        graph.start, offsets, arcs["input"], variants[~loops], arcs["output"], targets
    )


def _build_context_table(forward_arcs: _ForwardArcs, variant_count: int) -> NDArray[np.int32]:
    """Return the forward transition id of each (left, current) variant pair; 0 if unseen."""
    table = np.zeros((variant_count, variant_count), np.int32)
    # A search node is a state and the last variant on the path to it.
    arrivals = (forward_arcs.targets * variant_count + forward_arcs.variants)[
        forward_arcs.variants > 0
    ]
    frontier = visited = sort_unique(np.append(arrivals, forward_arcs.start * variant_count))
    for _ in range(MAX_PATH_ARCS):
        states, left_context = np.divmod(frontier, variant_count)
        parents, arcs = forward_arcs.find_outgoing_arcs(states)
        left_context, is_emitting = left_context[parents], forward_arcs.variants[arcs] > 0
        pairs, ids = (
            (left_context[is_emitting], forward_arcs.variants[arcs[is_emitting]]),
            forward_arcs.ids[arcs[is_emitting]],
        )
        table[pairs] = np.where(table[pairs] > 0, table[pairs], ids)
        if (table[pairs] != ids).any():
            raise UnsupportedModelError("its phones depend on more than the left context")
        frontier = sort_unique(
            forward_arcs.targets[arcs[~is_emitting]] * variant_count + left_context[~is_emitting]
        )
        frontier = frontier[~np.isin(frontier, visited, assume_unique=True)]
        if not len(frontier):
            return table
        visited = np.concatenate([visited, frontier])
    raise UnsupportedModelError("its lexicon graph has unbounded paths")


def _fill_missing_contexts(
    table: NDArray[np.int32], transitions: TransitionModel
) -> NDArray[np.int32]:
    """Give each unseen pair the transition id of the most similar left context."""
    filled = table.copy()
    for left_context, row in enumerate(table):
        shared = (table > 0) & (row > 0)
        similarity = ((table == row) & shared).sum(axis=1) / (shared.sum(axis=1) + 1)
        # With no column in common, the variants of one phone are neighbours in number.
        similarity += 1 / (2 + abs(np.arange(len(table)) - left_context)) * ~shared.any(axis=1)
        nearest_contexts = np.where(table > 0, similarity[:, None], -1).argmax(axis=0)
        filled[left_context] = np.where(
            row > 0, row, table[nearest_contexts, np.arange(len(table))]
        )
    default_ids = np.zeros(len(table), np.int32)
    default_ids[transitions.state_phones] = 2 * np.arange(len(transitions.state_phones)) + 2
    return np.where(filled > 0, filled, default_ids)


def _enumerate_pronunciations(
    forward_arcs: _ForwardArcs, positions: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the label and the variants of every path from the start through one word."""
    states, labels = np.array([forward_arcs.start]), np.zeros(1, np.int32)
    paths, lengths, ended = np.zeros((1, 0), np.int16), np.zeros(1, np.int64), np.zeros(1, bool)
    completed, step_count = [], 0
    while len(states):
        parents, arcs = forward_arcs.find_outgoing_arcs(states)
        step_count += len(arcs)
        if step_count > forward_arcs.max_path_count or paths.shape[1] > MAX_PATH_ARCS:
            raise UnsupportedModelError("its lexicon graph has unbounded paths")
        position, is_emitting = (
            positions[forward_arcs.variants[arcs]],
            forward_arcs.variants[arcs] > 0,
        )
        # A lexicon with silence probabilities starts with a non-emitting arc that skips silence.
        starts_word = (
            (position == BEGIN)
            | (position == SINGLETON)
            | (~is_emitting & (forward_arcs.labels[arcs] == 0))
        )
        continues_word = ((position == INTERNAL) | (position == END)) & ~ended[parents]
        # A word's label may come after its last phone, on a disambiguation arc.
        allowed = np.where(lengths[parents] == 0, starts_word, continues_word | ~is_emitting)
        parents, arcs, position, is_emitting = (
            a[allowed] for a in (parents, arcs, position, is_emitting)
        )

        paths = np.pad(paths[parents], ((0, 0), (0, 1)))
        paths[np.arange(len(arcs)), lengths[parents]] = forward_arcs.variants[arcs]
        lengths = lengths[parents] + is_emitting
        labels = np.where(labels[parents] > 0, labels[parents], forward_arcs.labels[arcs])
        ended = ended[parents] | (position == END) | (position == SINGLETON)
        done = ended & (labels > 0)
        completed.append((labels[done], paths[done]))
        states = forward_arcs.targets[arcs[~done]]
        labels, paths, lengths, ended = (a[~done] for a in (labels, paths, lengths, ended))
    width = paths.shape[1]
    padded = [np.pad(rows, ((0, 0), (0, width - rows.shape[1]))) for _, rows in completed]
    return np.concatenate([labels for labels, _ in completed]), np.concatenate(padded)
