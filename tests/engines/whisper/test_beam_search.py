"""The search and the alignment on synthetic scores, with no model."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from asradapt.engines.whisper.alignment import find_best_partition
from asradapt.engines.whisper.beam_search import find_loop_start, run_beam_search

A, B, C, END, START = range(5)
# A is the best first token, but (B, C) is the best sequence: 0.4 x 0.9 against 0.6 x 0.5.
NEXT_TOKEN_PROBS = {
    (): {A: 0.6, B: 0.4},
    (A,): {A: 0.2, B: 0.3, C: 0.5},
    (B,): {A: 0.1, C: 0.9},
}


def create_model(get_probs, suppressed_tokens=()):
    """The fake decoder reads each prefix through the attention mask, as the real one does."""

    def extend_cache(kv_cache, tokens, positions, mask):
        kv_cache = [*kv_cache, *tokens.tolist()]
        probs = np.full((len(tokens), START + 1), 1e-9)
        for row, position, terms in zip(probs, positions, mask, strict=True):
            _, *prefix = np.array(kv_cache)[terms == 0].tolist()
            assert position == len(prefix)
            for token, prob in get_probs(tuple(prefix)).items():
                row[token] = prob
        return {"log_probs": np.log(probs), "attention": np.ones((len(tokens), 1))}, kv_cache

    return SimpleNamespace(
        decoder=SimpleNamespace(extend_cache=extend_cache),
        start_tokens=[START],
        end_token=END,
        no_speech_token=START,
        suppressed_tokens=list(suppressed_tokens),
        empty_cache=[],
        max_tokens=100,
    )


def search_table(compute_bonuses=None, suppressed_tokens=()):
    model = create_model(lambda prefix: NEXT_TOKEN_PROBS.get(prefix, {END: 1}), suppressed_tokens)
    return run_beam_search(model, {}, 10, compute_bonuses).hypotheses


def test_search_finds_the_best_sequences_in_order():
    hypotheses = search_table()
    assert [each.tokens for each in hypotheses] == [(B, C), (A, C), (A, B), (A, A), (B, A)]
    probs = np.exp([each.score for each in hypotheses])
    assert probs == pytest.approx([0.36, 0.3, 0.18, 0.12, 0.04])


def test_suppressed_tokens_are_not_emitted():
    assert search_table(suppressed_tokens=[B])[0].tokens == (A, C)


@pytest.mark.parametrize("bonus", [1.0, 20.0])
def test_fusion_changes_the_ranking_and_retains_the_unbiased_best(bonus):
    hypotheses = search_table(
        lambda prefixes, candidates: bonus * (candidates == A) * (len(prefixes[0]) < 2)
    )
    assert hypotheses[0].tokens == (A, A)
    assert hypotheses[0].acoustic_score == pytest.approx(np.log(0.12))
    assert hypotheses[0].score == pytest.approx(np.log(0.12) + 2 * bonus)
    assert max(hypotheses, key=lambda each: each.acoustic_score).tokens == (B, C)


def test_decoding_loop_is_cut_after_its_first_period():
    model = create_model(lambda prefix: {(A, B, C)[len(prefix) % 3]: 1})
    [hypothesis] = run_beam_search(model, {}, 100).hypotheses
    assert hypothesis.tokens == (A, B, C)
    assert find_loop_start((1, 2, 9, 9, 9)) is None


@given(arrays(float, st.tuples(st.integers(1, 4), st.integers(1, 6)), elements=st.floats(-1, 1)))
def test_partition_equals_exhaustive_search(scores):
    def sum_scores(offsets):
        spans = itertools.pairwise(offsets)
        return sum(row[start:end].sum() for row, (start, end) in zip(scores, spans, strict=True))

    row_count, column_count = scores.shape
    splits = itertools.combinations_with_replacement(range(column_count + 1), row_count - 1)
    expected = max(sum_scores([0, *inner, column_count]) for inner in splits)
    assert sum_scores(find_best_partition(scores)) == pytest.approx(expected)
