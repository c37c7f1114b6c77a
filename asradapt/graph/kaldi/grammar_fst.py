"""Conversion between `Gr.fst`, the LM of a decoding graph, and n-gram tables."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asradapt.graph.kaldi import openfst
from asradapt.graph.kaldi.binary_reader import BinaryReader, UnsupportedModelError
from asradapt.ngram.model import (
    BOS,
    EOS,
    LOG10_ZERO,
    MAX_ORDER,
    SPECIAL_WORDS,
    UNK,
    NgramModel,
    NgramTable,
)

COST_PER_LOG10 = -math.log(10)
UNKNOWN_WORDS = ("[unk]", "<unk>", "<UNK>")


def _read_bitmap(reader: BinaryReader, bit_count: int) -> NDArray[np.int64]:
    """Return the indices of the set bits."""
    packed_bits = reader.read_array(np.uint8, (bit_count + 63) // 64 * 8)
    return np.flatnonzero(np.unpackbits(packed_bits, count=bit_count, bitorder="little"))


def _read_state_indices(
    reader: BinaryReader, item_count: int, state_count: int
) -> NDArray[np.int64]:
    """Return each item's state, from a bitmap with a 0 before each state and a 1 per item."""
    positions = _read_bitmap(reader, item_count + state_count + 1)
    reader.check_condition(len(positions) == item_count, "an index does not match its table")
    return positions - np.arange(item_count) - 1


def _convert_costs_to_log10(costs: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.maximum(costs / np.float32(COST_PER_LOG10), np.float32(LOG10_ZERO))


def read_grammar(path: Path, words_path: Path | None) -> tuple[NgramModel, dict[int, str]]:
    """Read an FST of type `ngram`. Return its model, and the word of each label."""
    reader = BinaryReader(path)
    header = openfst.read_header(reader)
    if header.fst_type != "ngram":
        openfst.read_const(reader, header)  # raises if the file is corrupt
        raise UnsupportedModelError(
            f"{path.name} is not in n-gram form, as in a model already exported"
        )
    symbols = header.symbols or (openfst.read_text_symbols(words_path) if words_path else {})
    reader.check_condition(symbols, "it has no symbol table, and words.txt is missing")

    state_count, future_count, final_count = reader.read_struct("QQQ")
    parents = _read_state_indices(reader, state_count, state_count)
    future_states = _read_state_indices(reader, future_count, state_count)
    final_states = _read_bitmap(reader, state_count)
    context_labels = reader.read_array("<i4", state_count + 1)[:-1]
    future_labels = reader.read_array("<i4", future_count)
    backoff_costs = reader.read_array("<f4", state_count + 1)[:-1]
    final_costs = reader.read_array("<f4", final_count)
    future_costs = reader.read_array("<f4", future_count + 1)[:-1]
    reader.check_condition(
        state_count > 1
        and len(final_states) == final_count
        and parents[0] == -1
        and ((parents[1:] >= 0) & (parents[1:] < np.arange(1, state_count))).all()
        and ((future_states >= 0) & (future_states < state_count)).all(),
        "the histories do not form a tree",
    )
    openfst.check_costs(reader, backoff_costs[1:], final_costs, future_costs)
    labels = np.concatenate([context_labels[1:], future_labels])
    has_symbol = np.zeros(max(symbols, default=0) + 1, bool)
    has_symbol[[0, *symbols]] = True
    reader.check_condition(
        ((labels >= 0) & (labels < len(has_symbol))).all() and has_symbol[labels].all(),
        "a label has no word",
    )

    words, word_ids = _build_vocabulary(symbols, future_labels[future_states == 0])
    model = _build_ngram_model(
        words,
        parents,
        np.concatenate([[BOS], word_ids[context_labels[1:]]]),
        _convert_costs_to_log10(np.concatenate([np.zeros(1, np.float32), backoff_costs[1:]])),
        np.concatenate([future_states, final_states]),
        np.concatenate([word_ids[future_labels], np.full(final_count, EOS)]),
        _convert_costs_to_log10(np.concatenate([future_costs, final_costs])),
    )
    return model, symbols


def _build_vocabulary(
    symbols: dict[int, str], unigrams: NDArray
) -> tuple[list[str], NDArray[np.int64]]:
    """Return the vocabulary, and the word id of each label (-1 for none)."""
    ids = {word: index for index, word in enumerate(SPECIAL_WORDS)}
    word_ids = np.full(max(symbols, default=0) + 1, -1)
    for label in unigrams[unigrams > 0].tolist():
        word = symbols[label]
        word_ids[label] = UNK if word in UNKNOWN_WORDS else ids.setdefault(word, len(ids))
    word_ids[0] = BOS
    return list(ids), word_ids


def _build_ngram_model(
    words: list[str],
    parents: NDArray,
    oldest_words: NDArray,
    log10_backoffs: NDArray,
    event_states: NDArray,
    event_words: NDArray,
    log10_probs: NDArray,
) -> NgramModel:
    """Convert a history tree and the successor words of each history to n-gram tables."""
    vocabulary_size = len(words)
    unigrams = np.full(vocabulary_size, LOG10_ZERO, np.float32)
    is_unigram = (event_states == 0) & (event_words >= 0)
    unigrams[event_words[is_unigram]] = log10_probs[is_unigram]
    model = NgramModel(
        words,
        [NgramTable(np.arange(vocabulary_size), unigrams, np.zeros(vocabulary_size, np.float32))],
    )

    # States are numbered breadth first, so those with histories of one length are a range.
    begin, end, histories = 0, 1, np.empty((1, 0), np.int64)
    while end < len(parents):
        if model.order == MAX_ORDER:
            raise UnsupportedModelError(f"its language model's order is above {MAX_ORDER}")
        level = slice(end, int(np.searchsorted(parents, end)))
        histories = np.column_stack([oldest_words[level], histories[parents[level] - begin]])
        begin, end = level.start, level.stop
        rows = model.find_rows(histories)
        model.tables[-1].log10_backoff[rows[rows >= 0]] = log10_backoffs[level][rows >= 0]

        events = np.flatnonzero((event_states >= begin) & (event_states < end) & (event_words >= 0))
        event_rows = rows[event_states[events] - begin]
        events, event_rows = events[event_rows >= 0], event_rows[event_rows >= 0]
        keys, first = np.unique(
            event_rows * vocabulary_size + event_words[events], return_index=True
        )
        probs = log10_probs[events[first]]
        model.tables.append(NgramTable(keys, probs, np.zeros(len(keys), np.float32)))
    return model


def write_grammar(
    model: NgramModel, labels: dict[str, int], path: Path, *, with_unknown: bool = False
) -> None:
    """Write the model as a back-off acceptor. Words that have no label are skipped.

    `with_unknown` lets the decoder output its token for an unknown word.
    """
    word_labels = np.array([labels.get(word, 0) for word in model.words], np.int32)
    word_labels[[UNK, BOS, EOS]] = 0
    if with_unknown:
        word_labels[UNK] = next((labels[word] for word in UNKNOWN_WORDS if word in labels), 0)
    vocabulary_size = len(model.words)

    arc_groups, finals = [], []
    state_count = 1  # state 0 is the empty history
    history_states = np.zeros(1, np.int64)
    # Per order and n-gram: the destination state of its arc, and the back-off cost to reach it.
    # An n-gram with no successors needs no state.
    destinations: list[tuple[NDArray, NDArray]] = []
    for order, table in enumerate(model.tables, 1):
        histories, words = np.divmod(table.keys, vocabulary_size)
        suffix_states, suffix_costs = _find_longest_suffixes(model, order, destinations)
        backoff_costs = table.log10_backoff * np.float32(COST_PER_LOG10) + suffix_costs

        is_state = np.zeros(len(words), bool)
        if order < model.order:
            is_state[model.tables[order].keys // vocabulary_size] = True
        else:
            backoff_costs = suffix_costs
        new_states = state_count + np.arange(is_state.sum())
        state_count += len(new_states)
        backoffs = openfst.make_arcs(0, 0, backoff_costs[is_state], suffix_states[is_state])
        arc_groups.append((new_states, backoffs))
        targets, extra_costs = suffix_states, np.where(is_state, np.float32(0), backoff_costs)
        targets[is_state] = new_states
        destinations.append((targets, extra_costs))

        sources = history_states[histories]
        costs = table.log10_prob * np.float32(COST_PER_LOG10)
        kept = np.flatnonzero((word_labels[words] > 0) & (table.log10_prob > LOG10_ZERO))
        arc_labels = word_labels[words[kept]]
        arcs = openfst.make_arcs(arc_labels, arc_labels, (costs + extra_costs)[kept], targets[kept])
        arc_groups.append((sources[kept], arcs))
        finals.append((sources[words == EOS], costs[words == EOS]))
        history_states = targets

    final_costs = np.full(state_count, np.inf)
    for states, costs in finals:
        final_costs[states] = costs
    fst = openfst.build_sorted_fst(int(destinations[0][0][BOS]), final_costs, arc_groups)
    properties = openfst.ACCEPTOR | openfst.INPUT_SORTED | openfst.OUTPUT_SORTED
    with path.open("wb") as file:
        openfst.write_const(fst, properties, file, labels)


def _find_longest_suffixes(
    model: NgramModel, order: int, destinations: list[tuple[NDArray, NDArray]]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return the destination state and cost of each n-gram's longest stored proper suffix."""
    ngrams = model.get_ngrams(order)
    states, costs = np.zeros(len(ngrams), np.int64), np.zeros(len(ngrams), np.float32)
    for length, (shorter_states, shorter_costs) in enumerate(destinations, 1):
        rows = model.find_rows(ngrams[:, -length:])
        is_present = rows >= 0
        states[is_present], costs[is_present] = (
            shorter_states[rows[is_present]],
            shorter_costs[rows[is_present]],
        )
    return states, costs
