import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transcript_builders import build_annotated_words, build_transcript
from word_builders import build_words

import asradapt
from asradapt import AsradaptError
from asradapt.adapt.hypotheses import Utterance
from asradapt.output.json_transcript import format_json, read_json_transcript
from asradapt.output.utterance_log import build_log_record

RELEASE_0_3_0_JSON = """{"source": "a.mp3", "duration": 3.0, "text": "Good morning. Next item.",
"segments": [{"start": 0.5, "end": 2.9, "text": "Good morning. Next item.", "topic": null, "words": [
{"word": "Good", "start": 0.5, "end": 1.0, "confidence": 1.0},
{"word": "morning.", "start": 1.0, "end": 1.5, "confidence": 0.5},
{"word": "Next", "start": 2.0, "end": 2.4, "confidence": 1.0},
{"word": "item.", "start": 2.4, "end": 2.9, "confidence": 1.0}]}],
"chapters": [{"start": 0.5, "end": 2.0, "title": "One"}, {"start": 2.0, "end": 2.9, "title": "Two"}]}
"""  # noqa: E501


@pytest.fixture
def record():
    return json.loads(format_json(build_transcript(build_words("the cat sat down"))))


def read_record(record, directory):
    (path := directory / "talk.json").write_text(json.dumps(record, indent=1, sort_keys=True))
    return read_json_transcript(path, "en")


def test_json_and_log_list_every_changed_span_with_its_unbiased_reading():
    words = build_annotated_words()
    expected = [
        {"start": 0.0, "end": 0.3, "text": "Ceftriaxone", "unbiased": "safe try axon"},
        {"start": 1.2, "end": 1.8, "text": "atrial fibrillation.", "unbiased": "a trial relation"},
        {"start": 2.4, "end": 2.7, "text": "well", "unbiased": ""},
    ]
    assert json.loads(format_json(build_transcript(words)))["profile_changes"] == expected
    assert build_log_record(Utterance(tuple(words), ""), "a")["profile_changes"] == expected


@given(st.lists(st.sampled_from([None, "", "é a"]), min_size=1, max_size=9))
def test_json_round_trip(tmp_path_factory, unbiased_readings):
    words = build_words("mot " * len(unbiased_readings))
    words = [
        word._replace(unbiased=reading)
        for word, reading in zip(words, unbiased_readings, strict=True)
    ]
    text = format_json(build_transcript(words, lang="fr", topics=["law"]))
    assert format_json(read_record(json.loads(text), tmp_path_factory.getbasetemp())) == text


def test_json_of_release_0_3_0_converts_with_its_chapters(tmp_path):
    (tmp_path / "a.json").write_text(RELEASE_0_3_0_JSON, "utf-16")
    asradapt.transcribe(tmp_path / "a.json", output=tmp_path / "a.md")
    assert (tmp_path / "a.md").read_text() == (
        "# a\n\n## One\n\n**0:00:00** Good morning.\n\n## Two\n\n**0:00:02** Next item.\n"
    )


def test_an_edit_of_the_segment_text_is_aligned_with_the_word_times(record, tmp_path):
    record["segments"][0]["text"] = "the big dog sat"
    [segment] = read_record(record, tmp_path).segments
    assert [word[:3] for word in segment.words] == [
        ("the", 0, 0.3),
        ("big", 0.3, pytest.approx(0.45)),
        ("dog", pytest.approx(0.45), 0.6),
        ("sat", 0.6, 0.9),
    ]


def test_control_characters_become_spaces(record, tmp_path):
    record = json.loads(json.dumps(record).replace("cat", r"dog\n\n\u001b[2J"))
    assert read_record(record, tmp_path).text == "the dog [2J sat down"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"start": 0.5', '"start": "soon"', r"segments\[0\].start"),
        ('"duration": 3.0', '"duration": NaN', "duration"),
        ('"confidence": 0.5', '"confidence": 50', "confidence"),
        ('"duration": 3.0', '"duration": 3.0, "language": "?"', r"\?"),
        ('"Two"}]}', '"Two"', "not JSON"),
        ('"Two"}]}', '"Two"}]}\n' + RELEASE_0_3_0_JSON, "several transcripts"),
    ],
    ids=["type", "nan", "range", "language", "truncated", "several"],
)
def test_an_invalid_transcript_is_reported(tmp_path, old, new, cause):
    (tmp_path / "a.json").write_text(RELEASE_0_3_0_JSON.replace(old, new))
    with pytest.raises(AsradaptError, match=f"a.json: .*{cause}"):
        asradapt.transcribe(tmp_path / "a.json")
