import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from make_reference_values import REFERENCE_PATH, write_random_qwen2

from asradapt.adapt.hypotheses import Hypothesis
from asradapt.adapt.rescoring import Weights
from asradapt.adapt.stream import Stream
from asradapt.errors import AsradaptError
from asradapt.neural_lm import rescorer
from asradapt.neural_lm.prefix_tree import TokenTree
from asradapt.text.forms import WrittenForms
from asradapt.text.word import Word

REFERENCES = json.loads(REFERENCE_PATH.read_bytes())
TEXTS = [
    "the knight rode his horse to the castle gate and asked to be let in",
    "the night road his horse to the castle gate and asked to be let in",
    "the knight rode his horse to the castle gate and asked to be led in",
    "the knight rode",
    "",
]
HYPOTHESES = [text.split() for text in TEXTS]
sequences = st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=8), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def model():
    return rescorer.NeuralModel()


def create_scorer(model):
    return model.create_scorer(WrittenForms.empty("en"), "en")


def compute_sequence_log_probs(backend, tokens):
    """Return each token's log probability from one causal pass, with no tree or cache."""
    positions = np.arange(len(tokens))
    causal = np.tri(len(tokens), dtype=bool)
    log_probs, _ = backend.extend_cache(
        backend.empty_cache, np.array(tokens), positions, causal, positions
    )
    assert np.allclose(np.exp(log_probs).sum(axis=1), 1, atol=1e-3)
    return log_probs[positions[:-1], tokens[1:]]


@given(sequences, st.sampled_from([1, 2, 4, None]))
def test_each_token_is_predicted_from_the_tokens_before_it(sequences, rejoin_length):
    tree = TokenTree(0, sequences, rejoin_length)
    mask = tree.build_attention_mask()
    for index, (sequence, path) in enumerate(zip(sequences, tree.paths, strict=True)):
        assert len(path) == len(sequence)
        for position, node in enumerate(path):
            attended = np.array(tree.tokens)[mask[node]].tolist()
            assert len(attended) == tree.depths[node] + 1
            start = -rejoin_length if rejoin_length and index else 0
            assert attended[start:] == [0, *sequence[:position]][start:]


def test_alternative_adds_only_nodes_near_its_difference():
    best = list(range(100))
    alternative = [*best[:10], 1000, *best[11:]]
    assert len(TokenTree(-1, [best, alternative], rejoin_length=4).tokens) == 104


def test_tree_and_kv_cache_match_separate_passes(model, monkeypatch):
    monkeypatch.setattr(rescorer, "REJOIN_TOKENS", None)
    monkeypatch.setattr(rescorer, "_NODES_PER_PASS", 16)
    scorer = create_scorer(model)
    for words in (["it", "was", "late"], ["the", "king", "slept"]):
        scorer.score_hypotheses(HYPOTHESES[3:])
        scorer.extend_context(words)
    context = scorer._context
    expected = [
        compute_sequence_log_probs(model.backend, context + scorer._encode_words(words))[
            len(context) - 1 :
        ].sum()
        for words in HYPOTHESES
    ]
    assert scorer.score_hypotheses(HYPOTHESES) == pytest.approx(expected, rel=0.02, abs=0.5)


def test_neural_score_overrides_an_implausible_one_best(model):
    nbest = [
        Hypothesis(tuple(map(Word, words)), score)
        for words, score in [(HYPOTHESES[1], 0.0), (HYPOTHESES[2], -0.5), (HYPOTHESES[0], -1.0)]
    ]
    assert (
        Stream(None, Weights(), create_scorer(model)).select_hypothesis(nbest).text.split()
        == HYPOTHESES[0]
    )


@pytest.mark.parametrize(
    ("context", "expected_index"),
    [
        ("i am baking bread and the dough is too wet", 0),
        ("the garden is full of roses and bees", 1),
    ],
)
def test_the_preceding_speech_decides_between_homophones(model, context, expected_index):
    scorer = create_scorer(model)
    scorer.extend_context(context.split())
    assert (
        scorer.score_hypotheses([["i", "need", "flour"], ["i", "need", "flowers"]]).argmax()
        == expected_index
    )


def test_scoring_is_stateless_and_streams_are_independent(model):
    def score_in_context(context):
        scorer = create_scorer(model)
        scorer.extend_context(context)
        first = scorer.score_hypotheses(HYPOTHESES)
        assert np.array_equal(first, scorer.score_hypotheses(HYPOTHESES))
        return first

    contexts = [["good", "morning"], ["once", "upon", "a", "time"]]
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(
            list(pool.map(score_in_context, contexts)), list(map(score_in_context, contexts))
        )


def test_the_context_stays_bounded_in_a_long_stream(model):
    scorer = create_scorer(model)
    scorer.score_hypotheses(HYPOTHESES)
    for _ in range(1000):
        scorer.extend_context(HYPOTHESES[0])
    assert len(scorer._context) <= rescorer.MAX_CONTEXT_TOKENS
    assert scorer.score_hypotheses(HYPOTHESES[:3]).argmax() == 0


def test_int8_model_matches_transformers(model):
    reference = REFERENCES["smollm2"]
    errors = compute_sequence_log_probs(model.backend, reference["tokens"]) - reference["log_probs"]
    assert np.abs(errors[1:]).mean() < 0.2  # the scorer never uses the prediction at position 0


def test_qwen2_directory_matches_transformers(tmp_path):
    write_random_qwen2(tmp_path)
    reference = REFERENCES["qwen2"]
    log_probs = compute_sequence_log_probs(
        rescorer.NeuralModel(tmp_path).backend, reference["tokens"]
    )
    assert log_probs == pytest.approx(reference["log_probs"], abs=0.15)


def test_other_architecture_names_the_required_extra(tmp_path, monkeypatch):
    write_random_qwen2(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(AsradaptError, match="extra 'transformers'"):
        rescorer.NeuralModel(tmp_path)


def test_a_model_that_is_not_a_language_model_is_rejected():
    with pytest.raises(AsradaptError, match="not a causal language model"):
        rescorer.NeuralModel("openai/whisper-tiny")
