import itertools
import json

import numpy as np
import pytest
import topic_texts

import asradapt
from asradapt.analysis.authorship import classifier
from asradapt.analysis.authorship.baselines import Poles, fill_gaps, fuse_labels
from asradapt.analysis.authorship.classifier import StyleModel, tokenize_for_style
from asradapt.analysis.authorship.hmm import CHANGE_RATES, Smoothing, compute_author_probabilities
from asradapt.errors import AsradaptError
from asradapt.topics import linear


def generate_sentences(author, count, rng):
    return [
        " ".join(topic_texts.generate_text(author, 14, rng, 0.2)).capitalize() + "."
        for _ in range(count)
    ]


@pytest.fixture(scope="module")
def authors(tmp_path_factory):
    """A profile with five times as much text by one author as by each of the others."""
    directory, rng = tmp_path_factory.mktemp("authors"), np.random.default_rng(0)
    for author, count in (("host", 1500), ("guest", 300), ("other", 300)):
        (directory / "text" / author).mkdir(parents=True)
        (directory / "text" / author / "a.txt").write_text(
            " ".join(generate_sentences(author, count, rng))
        )
    return asradapt.train(directory / "text", directory / "profile").profile


def test_batches_and_workers_change_no_result(authors, tmp_path, monkeypatch):
    rng, texts = np.random.default_rng(3), tmp_path / "texts"
    texts.mkdir()
    for number, author in enumerate(["host", "guest", "other"] * 2):
        text = " ".join(generate_sentences(author, 9, rng) + generate_sentences("host", 9, rng))
        (texts / f"{number}.txt").write_text(text)

    def run_jobs():
        actual = [item for text in asradapt.attribute(texts, authors) for item in text.sentences]
        topics = [item.topic for item in asradapt.classify(texts, authors).documents]
        hits = asradapt.search(texts, text[:80])
        exact = [item.author for item in actual], topics, asradapt.segment(texts), hits
        return exact, [item.probability for item in actual]

    exact, probabilities = run_jobs()
    for job in ("attribute", "classify", "segment"):
        monkeypatch.setattr(f"asradapt.jobs.{job}.BATCH_CHARS", 2000)
    monkeypatch.setattr("asradapt.analysis.retrieval.bm25._BATCH_PASSAGES", 2)
    monkeypatch.setattr(classifier, "_BATCH_SENTENCES", 25)
    monkeypatch.setattr(linear, "TOPICS_PER_SOLVE", 2)
    assert run_jobs() == (exact, pytest.approx(probabilities, abs=1e-3))


def test_forward_backward_equals_path_enumeration():
    rng = np.random.default_rng(0)
    sentence_probs, prior = rng.dirichlet([1, 1, 1], 4), np.array([0.6, 0.3, 0.1])
    openings = np.array([1, 0.2, 0.9, 0.1])
    expected = np.zeros_like(sentence_probs)
    for rate, path in itertools.product(CHANGE_RATES, itertools.product(range(3), repeat=4)):
        weight = prior[path[0]] * sentence_probs[range(4), path].prod()
        for index in range(1, 4):
            stay = (1 - rate) ** (openings[index] / openings[1:].mean())
            weight *= stay * (path[index] == path[index - 1]) + (1 - stay) * prior[path[index]]
        expected[range(4), path] += weight
    actual = compute_author_probabilities(sentence_probs, openings, prior, Smoothing(1, 1, 1))
    assert actual == pytest.approx(expected / expected.sum(axis=1, keepdims=True))


def test_punctuation_and_word_order_distinguish_authors():
    texts = [["Yes, we can, friends!"] * 60, ["Can we? Yes. Friends."] * 60]
    model = StyleModel([list(map(tokenize_for_style, sentences)) for sentences in texts])
    actual = model.compute_probabilities(
        [tokenize_for_style(text) for text in ("We can", "can we", "x!", "x?")]
    )
    assert actual.argmax(axis=1).tolist() == [0, 1, 0, 1]


def test_gaps_of_up_to_four_within_one_guest_are_filled():
    labels = np.array([int(digit) for digit in "0100001000001020"])
    assert "".join(map(str, fill_gaps(labels, host=0))) == "0111111000001020"


def test_fusion_intersects_unless_poles_find_no_insertion():
    ngram_labels = np.array([0, 1, 1, 0])
    assert fuse_labels(ngram_labels, np.array([False, False, True, True]), 0).tolist() == [
        0,
        0,
        1,
        0,
    ]
    assert fuse_labels(ngram_labels, np.zeros(4, bool), 0).tolist() == [0, 1, 1, 0]


def test_the_pole_that_opens_and_closes_is_the_host():
    poles = Poles([], "en")
    host, guest = [["harbour", "tide"]] * 5, [["tariff", "trade"]] * 12
    assert (
        poles.detect_insertions(host + guest + host).tolist()
        == [False] * 5 + [True] * 12 + [False] * 5
    )
    assert not poles.detect_insertions(host + guest).any()


@pytest.mark.parametrize(("method", "min_accuracy"), [("sequence", 0.95), ("ngram", 0.8)])
def test_an_insertion_is_found(method, min_accuracy, authors, tmp_path):
    rng = np.random.default_rng(1)
    truth = ["host"] * 25 + ["guest"] * 20 + ["host"] * 15
    path = tmp_path / "speech.txt"
    path.write_text("\n".join(generate_sentences(author, 1, rng)[0] for author in truth))
    [actual] = asradapt.attribute(path, authors, lines=True, method=method)
    assert np.mean(np.array(actual.labels) == truth) >= min_accuracy


def test_alternating_authors_are_not_oversmoothed(authors, tmp_path):
    rng = np.random.default_rng(2)
    truth = ["guest", "other"] * 30
    path = tmp_path / "interview.txt"
    path.write_text(" ".join(generate_sentences(author, 1, rng)[0] for author in truth))
    assert np.mean(np.array(asradapt.attribute(path, authors)[0].labels) == truth) > 0.75


@pytest.mark.parametrize("method", ["sequence", "ngram", "poles", "fusion"])
def test_one_unknown_sentence_gets_one_label(method, example_profile, tmp_path):
    path = tmp_path / "short.txt"
    path.write_text("Zeppelin")
    assert len(asradapt.attribute(path, example_profile, method=method)[0].labels) == 1


def test_a_transcript_keeps_its_times(cli, transcript, notes, example_profile):
    record = json.loads(cli("attribute", transcript, "-p", example_profile, "--json").stdout)
    assert record["labels"] == [topic for topic, sentences in notes.items() for _ in sentences]
    assert (record["sentences"][30]["start"], record["sentences"][30]["end"]) == (150, 154)


def test_profile_with_one_author_is_rejected(lms, transcript, tmp_path):
    profile = asradapt.train(lms / "law", tmp_path / "profile").profile
    with pytest.raises(AsradaptError, match="subdirectory"):
        asradapt.attribute(transcript, profile)
