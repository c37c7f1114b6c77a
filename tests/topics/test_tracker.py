from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from topic_texts import generate_ambiguous_text, generate_text, train_model

from asradapt.topics import hmm
from asradapt.topics.classifier import METHODS, classify_words
from asradapt.topics.model import TopicModel
from asradapt.topics.tracker import TopicTracker


@cache
def get_model():
    return train_model(["art", "law", "sea"])


def generate_stream(seed=1):
    rng = np.random.default_rng(seed)
    return generate_text("art", 150, rng) + ["the", "unheard"] + generate_text("sea", 150, rng)


@given(method=st.sampled_from(METHODS), cuts=st.lists(st.integers(0, 302), max_size=8))
def test_probabilities_are_independent_of_chunking(method, cuts):
    words, tracker, unchunked = (
        generate_stream(),
        TopicTracker(get_model(), method),
        TopicTracker(get_model(), method),
    )
    offsets = [0, *sorted(cuts), len(words)]
    rows = [tracker.advance(words[a:b]) for a, b in zip(offsets, offsets[1:], strict=False)]
    np.testing.assert_allclose(np.vstack(rows), unchunked.advance(words), atol=1e-9)
    np.testing.assert_allclose(tracker.probabilities, unchunked.probabilities, atol=1e-9)
    np.testing.assert_allclose(np.vstack(rows).sum(axis=1), 1)


@given(method=st.sampled_from(METHODS), index=st.integers(0, 300))
def test_a_row_depends_only_on_earlier_words(method, index):
    words = generate_stream()
    other = words[:index] + generate_text("law", 20, np.random.default_rng(2))
    first, second = (TopicTracker(get_model(), method).advance(tokens) for tokens in (words, other))
    np.testing.assert_allclose(first[: index + 1], second[: index + 1], atol=1e-9)


def test_the_filter_is_the_forward_algorithm():
    ids = get_model().terms.encode_terms(generate_stream())
    change = hmm.CHANGE_PER_BLOCK
    transitions = (1 - change) * np.eye(3) + change / 3
    state, expected = np.full(3, 1 / 3), []
    for number, term in enumerate(ids, 1):
        state = state * np.exp(get_model().term_log_odds[term].astype(float))
        expected.append(state / state.sum())
        if number % hmm.BLOCK_WORDS == 0:
            state = transitions @ expected[-1]
    np.testing.assert_allclose(hmm.HmmFilter(get_model().term_log_odds).filter_terms(ids), expected)


@pytest.mark.parametrize("method", METHODS[1:])
def test_baseline_trackers_end_at_classifier_probabilities(method):
    tracker = TopicTracker(get_model(), method)
    tracker.advance(generate_stream())
    unchunked = classify_words(get_model(), [generate_stream()], method).probabilities[0]
    np.testing.assert_allclose(tracker.probabilities, unchunked, atol=1e-4)


def test_topic_change_is_tracked_after_long_history():
    rng, tracker = np.random.default_rng(3), TopicTracker(get_model())
    tracker.advance(generate_text("law", 200_000, rng))
    assert tracker.topic == "law"
    tracker.advance(generate_text("sea", 45, rng))
    assert tracker.topic == "sea"


def test_stop_words_and_unknown_words_give_no_topic():
    tracker = TopicTracker(get_model())
    np.testing.assert_allclose(tracker.advance(["the", "unheard", "of"] * 20), 1 / 3)
    assert tracker.topic is None


def test_cache_requires_five_keywords():
    tracker = TopicTracker(get_model(), "cache")
    tracker.advance(get_model().keywords("law", 4))
    assert tracker.topic is None
    tracker.advance(get_model().keywords("law", 1))
    assert tracker.topic == "law"


def test_ambiguous_topics_get_calibrated_probabilities():
    hard, rng = (
        train_model(["art", "law", "sea"], 100, generate=generate_ambiguous_text),
        np.random.default_rng(4),
    )
    truth = np.arange(300) % 3
    rows = np.array(
        [
            TopicTracker(hard).advance(generate_ambiguous_text(hard.topics[t], 80, rng))[-1]
            for t in truth
        ]
    )
    assert abs(rows.max(axis=1).mean() - (rows.argmax(axis=1) == truth).mean()) < 0.1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("documents", "labels", "topic"),
    [
        ([], [], None),
        ([[]], ["empty"], None),
        ([["the"] * 400, ["of"] * 400], ["a", "b"], None),
        ([["harbour"] * 400], ["only"], "only"),
        ([["harbour", "boat"], []], ["sea", "empty"], "sea"),
    ],
)
def test_degenerate_training_data_gives_valid_probabilities(
    tmp_path, documents, labels, topic, method
):
    TopicModel.train(documents, labels, "en").save(tmp_path)
    loaded, words = TopicModel.load(tmp_path), ["the", "harbours"] * 6
    tracker = TopicTracker(loaded, method)
    rows = tracker.advance(words)
    assert rows.shape == (12, len(labels))
    np.testing.assert_allclose(rows.sum(axis=1), bool(labels))
    assert tracker.topic == topic
    assert classify_words(loaded, [words, []], method).has_topic.tolist() == [bool(topic), False]
