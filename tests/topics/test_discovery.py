from itertools import chain, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from topic_texts import generate_text

from asradapt.topics.discovery import _find_viterbi_path, discover_topics
from asradapt.topics.model import TopicModel
from asradapt.topics.overlap import topic_overlap


def generate_sentences(topic, count, rng):
    return [generate_text(topic, 15, rng, topic_fraction=0.5) for _ in range(count)]


def compute_purity(topics):
    """The fraction of topic words that are in a topic named after their source."""
    matches = [
        word[:3] == name[:3]
        for name, spans in topics.items()
        for word in chain(*chain(*spans))
        if not word.startswith("all")
    ]
    return np.mean(matches)


@pytest.mark.parametrize("names", [["art", "law"], ["art", "law", "sea", "tax", "war"]])
def test_the_number_of_topics_is_found(names):
    rng = np.random.default_rng(0)
    topics = discover_topics([generate_sentences(name, 10, rng) for name in names * 25], "en")
    assert sorted(name[:3] for name in topics) == names
    assert compute_purity(topics) == 1


def test_long_document_is_split_at_topic_changes():
    rng = np.random.default_rng(1)
    document = [
        sentence
        for name in ["art", "law", "sea"] * 3
        for sentence in generate_sentences(name, 70, rng)
    ]
    topics = discover_topics([document], "en")
    assert len(topics) == 3
    assert compute_purity(topics) > 0.95
    kept = chain.from_iterable(chain.from_iterable(topics.values()))
    assert sorted(map(id, kept)) == sorted(map(id, document))


@given(seed=st.integers(0, 10**6), length=st.integers(1, 6), cost=st.floats(0, 3))
def test_viterbi_path_is_optimal(seed, length, cost):
    scores = np.random.default_rng(seed).normal(size=(length, 3))

    def score_path(path):
        return scores[range(length), path].sum() - cost * np.count_nonzero(np.diff(path))

    best = max(map(score_path, product(range(3), repeat=length)))
    assert score_path(_find_viterbi_path(scores, cost)) == pytest.approx(best)


def test_text_with_no_structure_is_one_topic():
    rng = np.random.default_rng(2)
    documents = [generate_sentences("law", 10, rng) for _ in range(120)]
    assert list(discover_topics(documents, "en").values()) == [documents]


@pytest.mark.parametrize(
    "documents",
    [
        [[["harbour", "boat"]], [["court", "judge"]]],
        [[["the", "of"] * 5]] * 400,
        [[["same", "words", "again"] * 3]] * 400,
        [[["endless"] * 5000]],
        [[[f"unique{number}"] * 9] for number in range(400)],
    ],
)
def test_insufficient_data_gives_one_named_topic(documents):
    ((name, spans),) = discover_topics(documents, "en").items()
    assert name
    assert spans == documents


def test_empty_input_gives_no_topic():
    assert discover_topics([], "en") == discover_topics([[]], "en") == {}


def test_overlap_matches_manual_calculation():
    documents = [["cat", "dog", "dog", "the"], ["dog", "owl", "elk", "bee"], ["ant"]]
    model = TopicModel.train(documents, ["a", "b", "c"], "en")
    expected = {"inclusion": (1 / 2, 1 / 4), "union": (1 / 5, 1 / 5), "frequency": (1 / 4, 1 / 4)}
    for measure, (a_in_b, b_in_a) in expected.items():
        table = [[1, a_in_b, 0], [b_in_a, 1, 0], [0, 0, 1]]
        np.testing.assert_allclose(topic_overlap(model, measure), table)
        assert topic_overlap(TopicModel.train([], [], "en"), measure).shape == (0, 0)


def test_overlap_is_independent_of_topic_size():
    rng = np.random.default_rng(3)
    documents = [
        generate_text("law", 2000, rng),
        generate_text("law", 60_000, rng),
        generate_text("sea", 60_000, rng),
    ]
    overlap = topic_overlap(TopicModel.train(documents, ["a", "b", "c"], "en"))
    assert overlap[0, 1] == pytest.approx(overlap[1, 0], abs=0.05)
    assert overlap[0, 1] > overlap[0, 2] + 0.15
