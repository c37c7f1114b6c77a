from functools import cache

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import sparse
from topic_texts import generate_ambiguous_text, generate_text, train_model

from asradapt.errors import AsradaptError
from asradapt.text.stemming import get_stop_words, stem_words
from asradapt.topics import linear
from asradapt.topics.classifier import METHODS, classify_words
from asradapt.topics.decision_rule import DEFAULT_RULE, BaselineScores
from asradapt.topics.model import ARRAYS_FILENAME, METADATA_FILENAME, TopicModel
from asradapt.topics.text_batch import TextBatch

TOPICS = ["art", "law", "sea"]


@cache
def get_model():
    return train_model(TOPICS)


def predict_topics(model, texts, method="best"):
    predictions = classify_words(model, texts, method)
    best = predictions.probabilities.argmax(axis=1)
    return [
        model.topics[i] if has_topic else None
        for i, has_topic in zip(best, predictions.has_topic, strict=True)
    ]


@pytest.mark.parametrize("method", METHODS)
def test_prediction_is_correct_and_independent_of_batch(method):
    rng = np.random.default_rng(1)
    texts = [generate_text(topic, 130, rng) for topic in TOPICS] + [[]]
    assert predict_topics(get_model(), texts, method) == [*TOPICS, None]
    together = classify_words(get_model(), texts, method).probabilities
    alone = [classify_words(get_model(), [item], method).probabilities[0] for item in texts]
    np.testing.assert_allclose(together, alone, atol=1e-6)
    np.testing.assert_allclose(together.sum(axis=1), 1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("length", [20, 150])
def test_probabilities_match_accuracy(method, length):
    hard, rng = train_model(TOPICS, 100, generate=generate_ambiguous_text), np.random.default_rng(2)
    truth = np.arange(600) % 3
    texts = [generate_ambiguous_text(TOPICS[topic], length, rng) for topic in truth]
    probabilities = classify_words(hard, texts, method).probabilities
    accuracy = (probabilities.argmax(axis=1) == truth).mean()
    assert 0.35 < accuracy < 0.95
    assert abs(probabilities.max(axis=1).mean() - accuracy) < 0.07


@pytest.mark.parametrize("topics", [TOPICS, ["law"]])
def test_out_of_domain_text_has_no_topic(topics):
    rng, known = np.random.default_rng(3), train_model(topics)
    assert predict_topics(known, [generate_text("food", 150, rng, topic_fraction=0.5)]) == [None]
    assert (
        predict_topics(known, [generate_text("law", 150, rng) for _ in range(100)]).count("law")
        >= 99
    )


def test_very_small_topic_is_predicted():
    rng = np.random.default_rng(4)
    small = generate_text("sea", 60, rng, topic_fraction=0.6)
    documents = [generate_text("law", 60_000, rng), generate_text("art", 60_000, rng), small]
    uneven = TopicModel.train(documents, ["law", "art", "sea"], "en")
    about_sea = [generate_text("sea", 60, rng, topic_fraction=0.4) for _ in range(20)]
    assert predict_topics(uneven, about_sea).count("sea") >= 18
    assert (
        predict_topics(uneven, [generate_text("law", 60, rng) for _ in range(20)]) == ["law"] * 20
    )


def test_hundred_topics_are_classified_after_weight_pruning(monkeypatch):
    monkeypatch.setattr(linear, "MAX_WEIGHTS", 500_000)
    topics = [a + b for a in "bcdfghjkmn" for b in "pqrtvwxzlo"]
    many, rng = train_model(topics, documents=1, length=600), np.random.default_rng(5)
    assert many.linear.ridge.size == 500_000
    assert predict_topics(many, [generate_text(topic, 150, rng) for topic in topics]) == topics


def test_conjugate_gradients_solve_the_regression(monkeypatch):
    monkeypatch.setattr(linear, "SOLVER_STEPS", 40)
    rng = np.random.default_rng(6)
    x, labels = rng.random((30, 8), np.float32), rng.integers(0, 3, 30)
    y = np.eye(3)[labels]
    weights, intercepts = linear._solve_ridge(sparse.csr_array(x), labels, np.arange(3))
    centered = x - x.mean(axis=0)
    exact = np.linalg.solve(centered.T @ centered + linear.RIDGE * np.eye(8), centered.T @ y)
    np.testing.assert_allclose(weights, exact, atol=1e-3)
    np.testing.assert_allclose((x @ weights + intercepts).mean(axis=0), y.mean(axis=0), atol=1e-3)


def test_decision_rule_selects_cache_at_large_margin():
    """The unigram is right where the cache's gap is narrow, and the cache where it is wide."""
    wide = np.arange(200) % 2 == 1
    scores = BaselineScores(
        log_posteriors=np.where(wide[:, None], [0.0, 1.0], [1.0, 0.0]),
        known_terms=np.full(200, 30),
        distances=np.where(wide[:, None], [0.5, 0.52], [0.501, 0.5]),
        cache_sizes=np.full(200, 30),
    )
    labels = np.zeros(200, int)
    rule = DEFAULT_RULE.fit_thresholds(scores, labels)
    accuracies = {
        m: (rule.compute_probabilities(scores, m).argmax(axis=1) == 0).mean() for m in METHODS[1:]
    }
    assert accuracies == {"unigram": 0.5, "cache": 0.5, "rule": 1}


@given(lengths=st.lists(st.integers(0, 50), max_size=6), limit=st.integers(1, 20))
def test_chunks_stay_within_their_source_text(lengths, limit):
    text_indices = np.repeat(np.arange(len(lengths)), lengths).astype(np.int32)
    chunks, source = TextBatch(text_indices, np.array(lengths, np.int64)).split_chunks(limit)
    assert np.repeat(source, chunks.lengths).tolist() == text_indices.tolist()
    assert all(0 < length <= limit for length in chunks.lengths)


def test_stemming_joins_word_forms_and_keywords_stay_readable():
    documents = [["the", "dancing", "dancing", "dances", "stage"], ["the", "courts", "stage"]]
    stemmed = TopicModel.train(documents, ["art", "law"], "en")
    assert stemmed.keywords("art", 5) == ["dancing", "stage"]
    assert predict_topics(stemmed, [["danced"]]) == ["art"]
    unstemmed = TopicModel.train(documents, ["art", "law"], "en", stemming=False)
    assert predict_topics(unstemmed, [["danced"]]) == [None]


def test_languages_with_and_without_a_stemmer():
    assert stem_words(["chevaux", "cheval"], "fr-CA") == ["cheval", "cheval"]
    assert stem_words(["watoto"], "sw") == ["watoto"]
    assert "the" in get_stop_words("en-us") and not get_stop_words("sw")


def test_saved_model_gives_same_probabilities(tmp_path):
    get_model().save(tmp_path)
    loaded, texts = TopicModel.load(tmp_path), [generate_text("sea", 8, np.random.default_rng(7))]
    assert loaded.settings == get_model().settings
    for method in METHODS:
        before, after = (classify_words(item, texts, method) for item in (get_model(), loaded))
        np.testing.assert_allclose(after.probabilities, before.probabilities, atol=1e-3)


@pytest.fixture(scope="module")
def stored_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stored")
    train_model(["art", "law"], documents=10, length=30).save(directory)
    return {name: (directory / name).read_bytes() for name in (METADATA_FILENAME, ARRAYS_FILENAME)}


@given(
    name=st.sampled_from([METADATA_FILENAME, ARRAYS_FILENAME]),
    fraction=st.floats(0, 1),
    replacement=st.binary(max_size=4),
)
@example(name=METADATA_FILENAME, fraction=0, replacement=b"{")  # unchanged, so it must load
def test_corrupt_model_loads_or_raises_one_line_error(
    tmp_path_factory, stored_files, name, fraction, replacement
):
    directory = tmp_path_factory.mktemp("corrupt")
    data = stored_files[name]
    offset = int(fraction**3 * len(data))  # the settings come first
    suffix = replacement and replacement + data[offset + len(replacement) :]
    corrupted_files = stored_files | {name: data[:offset] + suffix}
    for filename, content in corrupted_files.items():
        (directory / filename).write_bytes(content)
    try:
        loaded = TopicModel.load(directory)
    except AsradaptError as error:
        assert corrupted_files != stored_files
        assert "Train the profile again" in str(error) and "\n" not in str(error)
    else:
        for method in METHODS:
            predictions = classify_words(
                loaded, [generate_text("law", 40, np.random.default_rng(8))], method
            )
            np.testing.assert_allclose(predictions.probabilities.sum(), 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"weights": [', '"weights": [1, '),
        ('"limits": [', '"limits": [1, '),
        ('"sharpness": ', '"sharpness": NaN, "x": '),
        ('"min_gap": ', '"other": '),
        ('"lang": "en"', '"lang": 1'),
        ('"words": ["', '"words": ["extra", "'),
    ],
)
def test_invalid_metadata_is_rejected(tmp_path, old, new):
    get_model().save(tmp_path)
    (tmp_path / METADATA_FILENAME).write_text(
        (tmp_path / METADATA_FILENAME).read_text().replace(old, new)
    )
    with pytest.raises(AsradaptError, match="corrupt"):
        TopicModel.load(tmp_path)
