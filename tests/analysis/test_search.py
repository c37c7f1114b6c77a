import json
from math import log

import numpy as np
import pytest
import topic_texts
from hypothesis import given
from hypothesis import strategies as st

import asradapt
from asradapt.analysis.retrieval.bm25 import Bm25Index, select_relevant_documents
from asradapt.analysis.retrieval.query_expansion import METHODS
from asradapt.errors import AsradaptError
from asradapt.jobs.search import Archive, read_queries
from asradapt.text.documents import Document

PETS = [
    "cat kitten whiskers",
    "cat cat kitten purr",
    "kitten whiskers basket",
    "engine piston valve",
    "engine fuel valve gasket",
    "harbour tide anchor",
]


def create_documents(texts):
    return [Document(str(number), text, None, "test") for number, text in enumerate(texts)]


def test_bm25_matches_manual_calculation():
    scores = (
        Bm25Index(create_documents(PETS), "en", METHODS["none"])
        .rank_passages("the cats and whiskers")
        .scores
    )

    def compute_weight(count, length):
        return 2.2 * count / (count + 1.2 * (0.25 + 0.75 * length / (20 / 6)))

    # The two terms are equally rare, so each has half of the query's weight.
    assert scores == pytest.approx(
        [compute_weight(1, 3), compute_weight(2, 4) / 2, compute_weight(1, 3) / 2, 0, 0, 0]
    )


def test_divergence_weights_match_manual_calculation():
    index = Bm25Index(create_documents(PETS), "en", METHODS["kld-thesis"])
    divergences = {"cat": 3 * log(20 / 7), "kitten": 2 * log(40 / 21), "whiskers": log(20 / 14)}
    divergences["purr"] = log(20 / 7)
    weights = index.rank_passages("cat").weights
    for word, divergence in divergences.items():
        expected = divergence / sum(divergences.values()) + (word == "cat")
        assert weights[index.encode_text(word)[0]] == pytest.approx(expected)


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"none"}))
def test_expansion_reaches_a_document_without_the_query(method):
    ranking = Bm25Index(create_documents(PETS), "en", METHODS[method]).rank_passages("cat")
    assert "kitten" in ranking.added_words and "cat" not in ranking.added_words
    assert min(ranking.scores[:2]) > ranking.scores[2] > 0 == max(ranking.scores[3:])


@given(
    st.lists(st.text("ab 1.é\n", max_size=20) | st.sampled_from(PETS), max_size=5),
    st.text(max_size=10) | st.sampled_from(PETS),
    st.sampled_from(sorted(METHODS)),
)
def test_any_query_on_any_collection_gives_finite_scores(texts, query, method):
    scores = Bm25Index(create_documents(texts), "en", METHODS[method]).rank_passages(query).scores
    assert len(scores) == len(texts) and np.isfinite(scores).all() and (scores >= 0).all()


@pytest.mark.parametrize(
    ("query", "expected_index"),
    [("rule 12", 1), ("twelve", 1), ("to be or not to be", 2), ("parse_header", 3), ("CAFÉ", 4)],
)
def test_numbers_stop_words_and_identifiers_can_be_found(query, expected_index):
    texts = ["rule 11", "rule twelve", "To be, or not to be", "call `parse_header()`", "le café"]
    assert (
        Bm25Index(create_documents(texts), "en", METHODS["kld"])
        .rank_passages(query)
        .scores.argmax()
        == expected_index
    )


def test_a_rare_word_stays_first_in_a_large_collection():
    rng = np.random.default_rng(0)
    texts = [" ".join(topic_texts.generate_text("art", 40, rng)) for _ in range(400)]
    texts[123] += " zeppelin"
    assert (
        Bm25Index(create_documents(texts), "en", METHODS["kld"])
        .rank_passages("zeppelin")
        .scores.argmax()
        == 123
    )


def test_transcript_hit_has_timestamp(cli, transcript, timed_notes):
    start_s = next(start for start, _, text in timed_notes if "codicils" in text)
    hit = asradapt.search(transcript, "codicil decedent").hits[0]
    assert hit.start_s == start_s < hit.end_s and hit.passage.startswith("The decedent left")
    stdout = cli("search", transcript, "-q", "codicil decedent").stdout
    assert f"meeting.json at 0:{start_s // 60:02.0f}:{start_s % 60:02.0f}" in stdout
    assert stdout.startswith("Added terms: ")


def test_an_unknown_word_finds_nothing(lms):
    assert asradapt.search(lms, "the zeppelin").hits == []


def test_a_trec_run_lists_each_document_once(cli, transcript, tmp_path):
    (tmp_path / "my notes.txt").write_text("A codicil.", "utf-8")
    (tmp_path / "q.jsonl").write_text('{"id": 7, "text": "codicil lease Redis"}\n', "utf-8")
    result = cli(
        "search", "meeting.json", "my notes.txt", "--queries", "q.jsonl", "--trec", cwd=tmp_path
    )
    rows = [line.split() for line in result.stdout.splitlines()]
    assert sorted(row[2] for row in rows) == ["meeting.json", "my%20notes.txt"]
    assert [(row[0], row[1], row[3], len(row)) for row in rows] == [("7", "Q0", n, 6) for n in "12"]
    assert float(rows[0][4]) >= float(rows[1][4])


@pytest.mark.parametrize(
    ("records", "message"),
    [([], "no queries"), ([{"id": 1}], "line 1"), ([{"id": 1, "text": "a"}] * 2, "line 2")],
)
def test_bad_queries_are_named(records, message, tmp_path):
    path = tmp_path / "queries.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    with pytest.raises(AsradaptError, match=message):
        read_queries(path)


def test_invalid_arguments_are_rejected(lms, tmp_path):
    with pytest.raises(AsradaptError, match="no documents"):
        Archive(tmp_path)
    with pytest.raises(AsradaptError, match="rocchio"):
        Archive(lms, expand="magic")
    with pytest.raises(AsradaptError, match="empty"):
        asradapt.search(lms, " ")


def test_about_selects_topic_from_one_query_word():
    rng = np.random.default_rng(0)
    subjects = ["art", "law", "sea", "war"] * 50
    collection = create_documents(
        " ".join(topic_texts.generate_text(subject, 150, rng, 0.5)) for subject in subjects
    )
    query = topic_texts.make_word("law", 60)
    selected = [
        subjects[int(document.id)]
        for document in select_relevant_documents(collection, query, "en")
    ]
    assert sum(query in document.text for document in collection) < 25
    assert set(selected) == {"law"} and len(selected) >= 45
    assert select_relevant_documents(collection, "zeppelin", "en") == []


def test_training_about_query_excludes_other_topics(lms, tmp_path):
    words = asradapt.train(lms, tmp_path / "profile", about="Kubernetes").profile.word_counts
    assert "dockerfile" in words and "apixaban" not in words
