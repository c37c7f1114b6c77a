"""Building `HCLr.fst`, the transducer from transition ids to words, from a lexicon.

Pronunciations form a prefix tree. A word's label is on an input-epsilon arc from its last phone to
a boundary state. There is one boundary state per word-final phone, which is the left context of
the next phone; it has arcs to every word-initial phone and to optional silence.
"""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asradapt.graph.kaldi import openfst
from asradapt.graph.kaldi.hcl_reader import ContextTable
from asradapt.graph.kaldi.openfst import make_arcs
from asradapt.graph.kaldi.transition_model import BEGIN, END, INTERNAL, SINGLETON
from asradapt.ngram.ragged import compute_offsets, expand_rows, sort_unique
from asradapt.pronunciation.lexicon import Lexicon

HALF_PROB_COST = math.log(2)  # the cost of each frame, and of optional silence after a word


class _FstBuilder:
    """Collects states and arcs. State 0 is the start."""

    def __init__(self) -> None:
        self.state_count = 0
        self.arc_groups: list[tuple[NDArray, NDArray]] = []

    def add_states(self, count: int) -> NDArray[np.int64]:
        self.state_count += count
        return np.arange(self.state_count - count, self.state_count)

    def add_phone_states(self, entry_ids: NDArray) -> NDArray[np.int64]:
        """Add a state with a self-loop for each of `entry_ids`."""
        states = self.add_states(len(entry_ids))
        self.add_arcs(states, entry_ids - 1, 0, states)
        return states

    def add_arcs(
        self,
        sources: NDArray,
        ids: NDArray | int,
        labels: NDArray | int,
        targets: NDArray,
        cost: NDArray | float = HALF_PROB_COST,
    ) -> None:
        self.arc_groups.append((sources, make_arcs(ids, labels, cost, targets)))


def _add_word_positions(lexicon: Lexicon, contexts: ContextTable) -> NDArray[np.int16]:
    positions = np.full(lexicon.phones.shape, INTERNAL, np.int8)
    positions[:, 0] = BEGIN
    last = np.where(lexicon.lengths > 1, END, SINGLETON)
    positions[np.arange(len(last)), lexicon.lengths - 1] = last
    return contexts.variants.astype(np.int16)[lexicon.phones, positions]


def write_lexicon_graph(lexicon: Lexicon, contexts: ContextTable, path: Path) -> dict[str, int]:
    """Write the graph to `path`, and return the label of each word."""
    paths = _add_word_positions(lexicon, contexts)
    order = np.lexsort(paths.T[::-1])
    paths, lengths = paths[order], lexicon.lengths[order]
    # Numbering labels in pronunciation order makes each subtree a few label intervals, which the
    # decoder uses for LM look-ahead.
    labels: dict[str, int] = {}
    words = (lexicon.words[row] for row in order.tolist())
    path_labels = np.array([labels.setdefault(word, len(labels) + 1) for word in words])
    final_label = len(labels) + 1

    graph, entry_ids = _FstBuilder(), contexts.entry_ids
    last_variants = paths[np.arange(len(paths)), lengths - 1]
    left_contexts = np.unique([0, contexts.silence, *np.unique(last_variants)])
    boundary_states = np.zeros(len(entry_ids), np.int64)
    boundary_states[left_contexts] = graph.add_states(len(left_contexts))
    nonsilence_contexts = left_contexts[left_contexts != contexts.silence]
    silence_ids, inverse = np.unique(
        entry_ids[nonsilence_contexts, contexts.silence], return_inverse=True
    )
    silence_states = graph.add_phone_states(silence_ids)
    graph.add_arcs(
        boundary_states[nonsilence_contexts], silence_ids[inverse], 0, silence_states[inverse]
    )
    graph.add_arcs(
        silence_states,
        0,
        0,
        np.full(len(silence_states), boundary_states[contexts.silence]),
        cost=0.0,
    )
    between_words = np.arange(graph.state_count)

    # A word-initial phone has one state per distinct context-dependent transition id.
    first_phones, nodes = np.unique(paths[:, 0], return_inverse=True)
    first_ids = entry_ids[np.ix_(left_contexts, first_phones)]
    keys, inverse = np.unique(np.arange(len(first_phones)) << 32 | first_ids, return_inverse=True)
    states = graph.add_phone_states(keys & 0xFFFFFFFF)
    sources = np.repeat(boundary_states[left_contexts], len(first_phones))
    graph.add_arcs(sources, first_ids.ravel(), 0, states[inverse.ravel()])
    node_offsets = compute_offsets(
        keys >> 32, len(first_phones)
    )  # the states of each node at this depth

    full_intervals = np.tile([1, final_label + 1], (len(between_words), 1))
    intervals = [np.column_stack([between_words, full_intervals])]
    rows = np.arange(len(paths))
    for depth in range(1, paths.shape[1] + 1):
        ranges = _compute_label_intervals(nodes, path_labels[rows])
        item_indices, state_indices = expand_rows(node_offsets, ranges[:, 0])
        intervals.append(np.column_stack([states[state_indices], ranges[item_indices, 1:]]))

        ends = lengths[rows] == depth
        item_indices, state_indices = expand_rows(node_offsets, nodes[ends])
        ended = rows[ends][item_indices]
        graph.add_arcs(
            states[state_indices], 0, path_labels[ended], boundary_states[last_variants[ended]]
        )

        rows, parents = rows[~ends], nodes[~ends]
        if not len(rows):
            break
        is_new = np.diff(parents << 16 | paths[rows, depth], prepend=-1) != 0
        ids = entry_ids[paths[rows[is_new], depth - 1], paths[rows[is_new], depth]]
        children = graph.add_phone_states(ids)
        item_indices, state_indices = expand_rows(node_offsets, parents[is_new])
        graph.add_arcs(states[state_indices], ids[item_indices], 0, children[item_indices])
        nodes, states, node_offsets = is_new.cumsum() - 1, children, np.arange(len(children) + 1)

    final_costs = np.full(graph.state_count, np.inf)
    final_costs[boundary_states[left_contexts]] = 0
    table = np.concatenate(intervals)
    with path.open("wb") as file:
        fst = openfst.build_sorted_fst(0, final_costs, graph.arc_groups)
        table = table[np.argsort(table[:, 0], kind="stable")]
        openfst.write_lookahead(fst, table, final_label, file)
    return labels


def _compute_label_intervals(nodes: NDArray, labels: NDArray) -> NDArray[np.int64]:
    """Return sorted rows (node, begin, end) that cover each node's labels."""
    pairs = sort_unique(nodes << 32 | labels)
    breaks = np.flatnonzero(np.diff(pairs) != 1)
    starts, ends = pairs[np.append(0, breaks + 1)], pairs[np.append(breaks, -1)]
    return np.column_stack([starts >> 32, starts & 0xFFFFFFFF, (ends & 0xFFFFFFFF) + 1])
