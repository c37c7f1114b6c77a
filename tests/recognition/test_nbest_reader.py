import json

import pytest
import vosk
from hypothesis import given, settings
from hypothesis import strategies as st

import asradapt
from asradapt import AsradaptError
from asradapt.recognition.nbest_reader import parse_nbest


def test_vosk_output_is_read_unmodified(tmp_path, vosk_model, phrase):
    vosk.SetLogLevel(-1)
    recognizer = vosk.KaldiRecognizer(vosk.Model(str(vosk_model)), 16000)
    recognizer.SetWords(True)
    recognizer.SetMaxAlternatives(5)
    recognizer.AcceptWaveform(phrase)
    printed = [recognizer.PartialResult(), recognizer.FinalResult(), recognizer.FinalResult()]
    best = json.loads(printed[1])["alternatives"][0]
    (tmp_path / "pretty.jsonl").write_text("\n".join(printed))
    (tmp_path / "lines.jsonl").write_text("\n".join(json.dumps(json.loads(p)) for p in printed))
    for name in ("lines.jsonl", "pretty.jsonl"):
        [transcript] = asradapt.transcribe(tmp_path / name, spoken=True)
        assert transcript.text == best["text"].strip()
        assert transcript.segments[0].end_s == pytest.approx(best["result"][-1]["end"])


def test_a_profile_rescores_the_lists_of_any_recognizer(tmp_path, example_profile):
    alternatives = [
        {"text": "He has had trial regulation for 30 years.", "score": -10.0},
        {"text": "He has had atrial fibrillation for 30 years.", "score": -10.2},
    ]
    path = tmp_path / "lists.jsonl"
    path.write_text(json.dumps({"alternatives": alternatives, "start": 2, "end": 5}))
    [baseline], [adapted] = asradapt.transcribe(path), asradapt.transcribe(path, example_profile)
    assert (baseline.text, adapted.text) == (alternatives[0]["text"], alternatives[1]["text"])
    assert (adapted.segments[0].start_s, adapted.segments[0].end_s) == pytest.approx((2, 5))


def test_alternatives_are_sorted_by_score():
    alternatives = [{"text": "worse", "score": -3}, {"text": "better", "score": -1}]
    assert [hypothesis.texts for hypothesis in parse_nbest({"nbest": alternatives}, "en")] == [
        ["better"],
        ["worse"],
    ]


def test_several_alternatives_need_scores():
    with pytest.raises(AsradaptError, match="score"):
        parse_nbest({"alternatives": [{"text": "a"}, {"text": "b"}]}, "en")


def test_a_manifest_is_rejected(example_audio):
    with pytest.raises(AsradaptError, match="manifest"):
        asradapt.transcribe(example_audio / "manifest.jsonl")


def test_subtitles_need_times(tmp_path, nbest_file):
    with pytest.raises(AsradaptError, match="times"):
        asradapt.transcribe(nbest_file("a", "hello there"), output=tmp_path / "a.srt")


@settings(max_examples=60)
@given(data=st.data())
def test_any_record_gives_a_list_or_a_clear_error(json_values, data):
    keys = ("alternatives", "text", "confidence", "score", "result", "word", "start", "end")
    alternative = st.fixed_dictionaries(
        {"text": st.text()}, optional=dict.fromkeys(keys[2:], json_values(*keys))
    )
    record = data.draw(
        alternative
        | st.fixed_dictionaries(
            {"alternatives": st.lists(alternative | json_values(*keys), max_size=3)}
        )
    )
    try:
        assert parse_nbest(record, "en")
    except AsradaptError as error:
        assert record.keys() != {"text"}  # any text alone is a valid list
        assert "\n" not in str(error)
