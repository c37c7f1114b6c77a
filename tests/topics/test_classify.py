import json
from itertools import groupby

import pytest

import asradapt

RECIPE = """Preheat the oven and whisk the eggs with sugar and butter. Fold in the flour, then bake
the cake until golden. Let it cool on a rack, spread the icing, and serve with cream and fresh
strawberries. For the soup, chop onions, carrots and celery, simmer them in broth with thyme, and
season with salt and pepper."""


@pytest.fixture(scope="module")
def references(example_audio):
    """Each topic's sentences from the example recordings, which are not in the example texts."""
    lines = (example_audio / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
    records = groupby(map(json.loads, lines), key=lambda record: record["topic"])
    return {topic: " ".join(record["text"] for record in run) for topic, run in records}


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def test_json_has_a_line_for_each_document(cli, example_profile, references, tmp_path):
    records = [{"id": topic, "topic": topic, "text": text} for topic, text in references.items()]
    source = write_records(
        tmp_path / "in.jsonl", [*records, records[0], {"id": "cake", "text": RECIPE}]
    )
    result = cli("classify", source, "-p", example_profile, "--json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["topic"] for line in lines] == [*references, records[0]["topic"], None]
    assert lines[-1]["id"] == "cake"
    for line in lines:
        assert set(line["scores"]) == set(references)
        assert sum(line["scores"].values()) == pytest.approx(1, abs=1e-4)
    assert "5 of 5" in result.stderr


def test_label_is_counted_but_does_not_affect_prediction(example_profile, references, tmp_path):
    source = write_records(
        tmp_path / "in.jsonl", [{"topic": "law", "text": references["medicine"]}]
    )
    result = asradapt.classify(source, example_profile)
    assert (result.documents[0].topic, result.labeled_count, result.correct_count) == (
        "medicine",
        1,
        0,
    )


def test_second_topic_is_reported_only_when_close(tmp_path):
    texts = {"sea": "Boats leave the harbour.", "law": "Judges leave the court.", "art": "Paint."}
    topics = [{"topic": topic, "text": text} for topic, text in texts.items()]
    asradapt.train([write_records(tmp_path / "topics.jsonl", topics)], tmp_path / "profile")
    source = write_records(
        tmp_path / "in.jsonl", [{"text": "harbour court"}, {"text": "harbour boats"}]
    )
    both, item = asradapt.classify([source], tmp_path / "profile").documents
    assert {both.topic, both.second} == {"sea", "law"}
    assert (item.topic, item.second) == ("sea", None)


def test_by_word_tracks_topic_changes(cli, example_profile, references, tmp_path):
    text = f"And so {references['law']} {references['medicine']}"
    source = write_records(tmp_path / "in.jsonl", [{"id": "red\x1b[31m\nline", "text": text}])
    words = asradapt.classify(source, example_profile, by_word=True).documents[0].words
    assert [(item.word, item.topic) for item in words[:2]] == [("and", None), ("so", None)]
    assert (words[25].topic, words[-1].topic) == ("law", "medicine")
    printed = cli("classify", source, "-p", example_profile, "--by-word").stdout
    assert "(not yet)" in printed and "medicine" in printed
    assert "red [31m line" in printed


def test_error_messages_name_remedy(example_profile, tmp_path):
    with pytest.raises(asradapt.AsradaptError, match="Choose from: best, unigram"):
        asradapt.classify(tmp_path, example_profile, method="svm")
    with pytest.raises(asradapt.AsradaptError, match="no documents"):
        asradapt.classify(tmp_path, example_profile)
    (tmp_path / "words.txt").write_text("Grafana\n")
    asradapt.train([], tmp_path / "listed", words=tmp_path / "words.txt")
    with pytest.raises(asradapt.AsradaptError, match="has no topics"):
        asradapt.classify(tmp_path / "words.txt", tmp_path / "listed")
