"""OpenFst and Kaldi formats: round trips, and clean errors for corrupt files."""

import math

import numpy as np
import pytest
from graph.graph_fixtures import build_lm, encode_ngram_fst, encode_transition_model
from hypothesis import given
from hypothesis import strategies as st

from asradapt.errors import AsradaptError
from asradapt.graph.kaldi import openfst
from asradapt.graph.kaldi import transition_model as transitions
from asradapt.graph.kaldi.binary_reader import (
    BinaryReader,
    CorruptModelError,
    UnsupportedModelError,
)
from asradapt.graph.kaldi.grammar_fst import read_grammar, write_grammar
from asradapt.graph.kaldi.hcl_reader import ContextTable, recover_lexicon
from asradapt.graph.kaldi.hcl_writer import write_lexicon_graph
from asradapt.ngram.model import BOS, EOS
from asradapt.ngram.pruning import prune_entropy
from asradapt.pronunciation.lexicon import Lexicon

# Silence and three phones, with an acoustic state for every pair of their 13 variants.
POSITIONS = np.array([transitions.NONWORD] * 2 + [0, 1, 2, 3] * 3)
STATE_PHONES = np.tile(np.arange(1, 14), 14)
TRANSITIONS = transitions.TransitionModel(2 * len(STATE_PHONES), STATE_PHONES)
CONTEXTS = ContextTable(
    variants=np.array([[0] * 4, *np.arange(2, 14).reshape(3, 4)]),
    entry_ids=np.pad(2 * np.arange(14 * 13).reshape(14, 13) + 2, ((0, 0), (1, 0))),
    silence=1,
)
ENTRIES = [("a", (1,)), ("ab", (1, 2)), ("abb", (1, 2)), ("cab", (3, 1, 2)), ("a", (3, 3))]

lexicons = st.lists(
    st.tuples(st.sampled_from("stuvwxyz"), st.lists(st.integers(1, 3), min_size=1, max_size=5)),
    min_size=1,
    max_size=12,
).map(lambda entries: sorted({(word, tuple(phones)) for word, phones in entries}))
sentences = st.lists(st.sampled_from("abcd"), min_size=1, max_size=6).map(" ".join)


@pytest.fixture(scope="module")
def temp_file(tmp_path_factory):
    return tmp_path_factory.mktemp("transducers") / "file"


def round_trip_graph(entries, path):
    labels = write_lexicon_graph(Lexicon.from_entries(entries), CONTEXTS, path)
    return openfst.read_lookahead(path), {label: word for word, label in labels.items()}


@given(lexicons)
def test_lexicon_round_trips_through_graph(temp_file, entries):
    graph, symbols = round_trip_graph(entries, temp_file)
    lexicon, contexts = recover_lexicon(graph, TRANSITIONS, POSITIONS, symbols)
    assert (
        sorted((w, p) for w in lexicon.rows_by_word for p in lexicon.get_pronunciations(w))
        == entries
    )
    assert contexts.silence == 1
    # Pairs that the graph lacks borrow a state, but always one of the right phone.
    assert (STATE_PHONES[contexts.entry_ids[:, 1:] // 2 - 1] == np.arange(1, 14)).all()


@given(lexicons)
def test_lookahead_table_contains_reachable_labels(temp_file, entries):
    graph, symbols = round_trip_graph(entries, temp_file)
    reader = BinaryReader(temp_file)
    openfst.read_header(reader), reader.skip_bytes(4)
    openfst.read_const(reader, openfst.read_header(reader)), reader.skip_bytes(5)
    final_label, count = reader.read_struct("iq")

    for state in range(count):
        visited, stack, expected = {state}, [state], set()
        while stack:
            current = stack.pop()
            expected |= {final_label} if graph.final_costs[current] < np.inf else set()
            for _, label, _, target in graph.arcs[graph.sources == current].tolist():
                if label:
                    expected.add(label)
                elif target not in visited:
                    visited.add(target), stack.append(target)
        ranges = reader.read_array("<i4", 2 * reader.read_struct("q")[0]).reshape(-1, 2).tolist()
        assert [label for begin, end in ranges for label in range(begin, end)] == sorted(expected)
        assert reader.read_struct("i") == (len(expected),)
    assert final_label not in symbols


def test_words_are_recovered_after_non_emitting_arcs(temp_file):
    graph, symbols = round_trip_graph(ENTRIES, temp_file)
    start, disambiguation_ids = len(graph.final_costs), TRANSITIONS.id_count + np.array([1, 2])
    start_arcs = np.full(2, start), openfst.make_arcs(disambiguation_ids, 0, 0.2, np.zeros(2))
    finals = np.append(graph.final_costs, np.float64(np.inf))
    graph = openfst.build_sorted_fst(start, finals, [(graph.sources, graph.arcs), start_arcs])
    lexicon, _ = recover_lexicon(graph, TRANSITIONS, POSITIONS, symbols)
    assert sorted(lexicon.words) == sorted(word for word, _ in ENTRIES)


def test_wider_phonetic_context_is_unsupported(temp_file):
    graph, symbols = round_trip_graph([("x", (1, 2, 3, 1)), ("y", (3, 2, 3, 1))], temp_file)
    arcs = graph.arcs.copy()
    [first, _] = np.flatnonzero(arcs["input"] == CONTEXTS.entry_ids[8, 12])
    arcs["input"][first] = CONTEXTS.entry_ids[4, 12]
    changed = openfst.Fst(graph.start, graph.final_costs, graph.sources, arcs)
    with pytest.raises(UnsupportedModelError, match="more than the left context"):
        recover_lexicon(changed, TRANSITIONS, POSITIONS, symbols)


@given(st.lists(sentences, min_size=1, max_size=8), sentences, st.integers(1, 4), st.booleans())
def test_acceptor_cost_equals_lm_score(temp_file, text, sentence, order, pruned):
    model = build_lm(".".join([*text, "a b c d"]), order)
    model = prune_entropy(model, 14) if pruned else model
    labels = {"d": 1, "c": 2, "b": 3, "a": 4}
    write_grammar(model, labels, temp_file)
    reader = BinaryReader(temp_file)
    fst = openfst.read_const(reader, openfst.read_header(reader))

    state, cost = fst.start, 0.0
    for label in [*map(labels.get, sentence.split()), None]:
        while True:
            arcs = {arc[0]: arc[2:] for arc in fst.arcs[fst.sources == state].tolist()}
            assert list(arcs) == sorted(arcs)
            if fst.final_costs[state] < np.inf:
                arcs[None] = fst.final_costs[state], state
            step, state = arcs[label if label in arcs else 0]
            cost += step
            if label in arcs:
                break

    ids = [BOS, *map(model.word_ids.get, sentence.split()), EOS]
    log10 = sum(model.log10_probs(np.array([ids[:end]]))[0] for end in range(2, len(ids) + 1))
    assert cost == pytest.approx(-log10 * math.log(10), abs=1e-3)


def test_ngram_fst_is_parsed(temp_file):
    temp_file.write_bytes(encode_ngram_fst())
    model, symbols = read_grammar(temp_file, None)
    yes, no = model.word_ids["yes"], model.word_ids["no"]
    pairs = np.array([[BOS, yes], [BOS, no], [yes, no], [yes, yes], [yes, EOS], [no, EOS]])
    assert 10 ** model.log10_probs(pairs) == pytest.approx([0.8, 0.12, 0.4, 0.25, 0.35, 0.2], 1e-5)
    assert symbols == {0: "<eps>", 1: "yes", 2: "no"}


def test_baseline_lm_is_normalized(baseline_lm):
    words = np.arange(len(baseline_lm.words))
    for history in ["<s>", "the"], ["one", "of"], ["purple", "purple"]:
        rows = np.tile([baseline_lm.word_ids[word] for word in history], (len(words), 1))
        total = (10 ** baseline_lm.log10_probs(np.column_stack([rows, words]))).sum()
        assert total == pytest.approx(1, abs=1e-3)


def read_and_recover(path):
    recover_lexicon(openfst.read_lookahead(path), TRANSITIONS, POSITIONS, dict(enumerate("_abcd")))


def create_valid_files(path):
    round_trip_graph(ENTRIES, path)
    return {
        "HCLr.fst": (path.read_bytes(), read_and_recover),
        "Gr.fst": (encode_ngram_fst(), lambda path: read_grammar(path, None)),
        "final.mdl": (encode_transition_model([1, 2, 2, 3]), transitions.read_transition_model),
        "word_boundary.int": (b"1 nonword\n2 begin\n3 end\n", transitions.read_word_positions),
        "disambig_tid.int": (b"10015\n10016\n", transitions.read_disambiguation_ids),
        "words.txt": (b"<eps> 0\nyes 1\n", openfst.read_text_symbols),
    }


NAMES = ["HCLr.fst", "Gr.fst", "final.mdl", "word_boundary.int", "disambig_tid.int", "words.txt"]


@pytest.mark.parametrize("name", NAMES)
def test_corrupt_file_parses_or_raises_one_line_error(temp_file, name):
    content, read_file = create_valid_files(temp_file)[name]
    temp_file.write_bytes(content)
    read_file(temp_file)
    random = np.random.default_rng(0)
    patches = [
        b"\0",
        b"\1",
        b"\2",
        b"\7",
        b"\xff",
        b"\xff" * 4,
        b"\xff\xff\xff\x7f",
        b"\0" * 8,
        b"-",
    ]
    error_count = 0
    for _ in range(600):
        corrupt = bytearray(content)
        for index in random.integers(len(content), size=random.integers(1, 4)):
            patch = patches[random.integers(len(patches))] if index % 2 else random.bytes(1)
            corrupt[index : index + len(patch)] = patch
        temp_file.write_bytes(corrupt)
        try:
            read_file(temp_file)
        except AsradaptError as error:
            error_count += 1
            assert "\n" not in str(error)
    assert error_count > 50


@pytest.mark.parametrize("name", NAMES[:3])
def test_truncated_file_raises(temp_file, name):
    content, read_file = create_valid_files(temp_file)[name]
    for size in range(0, len(content), 1 + len(content) // 150):
        temp_file.write_bytes(content[:size])
        with pytest.raises(CorruptModelError):
            read_file(temp_file)
