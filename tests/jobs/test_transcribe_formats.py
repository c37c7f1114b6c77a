"""Several formats from one decode, conversion of JSON transcripts, and audio in memory."""

import base64
import io
import json
import os
import re

import numpy as np
import pytest

import asradapt
from asradapt import AsradaptError
from asradapt.output.writers import WRITERS
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_RATE


@pytest.fixture
def timed_nbest_file(tmp_path):
    path = tmp_path / "talk.jsonl"
    path.write_text(json.dumps({"text": "um we we owe twenty dollars", "start": 1, "end": 4}))
    return path


def read_files(directory):
    return {path.name: path.read_text("utf-8") for path in directory.glob("[!.]*")}


def measure_embedded_audio_s(page):
    mp3 = base64.b64decode(re.search(r'id="mp3"[^>]*>([^<]*)', page)[1])
    return sum(map(len, read_audio(mp3))) / BYTES_PER_S if mp3 else None


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "We owe $20."),
        ({"verbatim": True}, "Um we we owe $20."),
        ({"spoken": True}, "um we we owe twenty dollars"),
    ],
)
def test_disfluencies_are_removed_by_default(timed_nbest_file, options, expected):
    assert asradapt.transcribe(timed_nbest_file, **options)[0].text == expected


def test_a_json_transcript_converts_to_what_one_decode_writes(
    cli, tmp_path, write_wav, phrase, vosk_model, caplog
):
    recording, log = write_wav(tmp_path / "talk.wav", phrase), tmp_path / "log.jsonl"
    format_options = [option for name in WRITERS for option in ("-f", name)]
    options = ["-m", vosk_model, "-o", tmp_path / "decoded", "--log", log, *format_options]
    result = cli("transcribe", recording, *options)
    assert result.returncode == 0, result.stderr
    decoded = read_files(tmp_path / "decoded")
    assert decoded.keys() == {f"talk.{name}" for name in WRITERS}
    assert all("rallied" in text for text in decoded.values())
    assert log.read_text().count('"source"') == len(decoded["talk.txt"].splitlines())
    duration_s = len(phrase) / BYTES_PER_S
    assert measure_embedded_audio_s(decoded["talk.html"]) == pytest.approx(duration_s, abs=0.2)
    if os.name == "posix":
        assert not (log.stat().st_mode | (tmp_path / "decoded/talk.html").stat().st_mode) & 0o077

    # No model is available here, so a conversion that loaded one would fail.
    options = {"format": list(WRITERS), "engine": "vosk", "model": tmp_path / "none"}
    asradapt.transcribe(tmp_path / "decoded", output=tmp_path / "converted", **options)
    assert read_files(tmp_path / "converted") == decoded

    write_wav(recording, phrase * 2)  # a different recording with the same name
    asradapt.transcribe(tmp_path / "decoded/talk.json", output=tmp_path / "silent.html")
    assert measure_embedded_audio_s((tmp_path / "silent.html").read_text("utf-8")) is None
    assert "will ask for it" in caplog.text


def test_adding_a_format_keeps_the_edited_files_of_the_others(tmp_path, timed_nbest_file):
    output_directory = tmp_path / "out"
    asradapt.transcribe(timed_nbest_file, output=f"{output_directory}/")
    (output_directory / "talk.txt").write_text("Edited.")
    options = {"output": output_directory, "format": ["txt", "srt"]}
    assert len(asradapt.transcribe(timed_nbest_file, **options)) == 1
    assert read_files(output_directory) == {
        "talk.txt": "Edited.",
        "talk.srt": "1\n00:00:02,000 --> 00:00:04,000\nWe owe $20.\n\n",
    }
    assert asradapt.transcribe(timed_nbest_file, **options) == []
    for changed_option in ({"verbatim": True}, {"track": 2}):
        with pytest.raises(AsradaptError, match="edited"):
            asradapt.transcribe(timed_nbest_file, **options, **changed_option)


def test_json_and_log_show_what_a_profile_changed(tmp_path, example_profile):
    alternatives = [
        {"text": "he has trial regulation", "score": -10.0},
        {"text": "he has atrial fibrillation", "score": -10.2},
    ]
    source, output, log = (tmp_path / name for name in ("a.jsonl", "a.json", "log.txt"))
    source.write_text(json.dumps({"alternatives": alternatives, "start": 0, "end": 4}))
    asradapt.transcribe(source, example_profile, output=output, log=log)
    for path, expected in ((output, "atrial fibrillation."), (log, "atrial fibrillation")):
        changes = json.loads(path.read_text())["profile_changes"]
        assert " ".join(change["text"] for change in changes) == expected
        assert " ".join(change["unbiased"] for change in changes) == "trial regulation"
        assert (changes[0]["start"], changes[-1]["end"]) == (2, 4)


def test_several_formats_need_a_directory(tmp_path, timed_nbest_file):
    with pytest.raises(AsradaptError, match="Pass a directory"):
        asradapt.transcribe(timed_nbest_file, output=tmp_path / "a.txt", format=["txt", "srt"])


def test_a_conversion_never_overwrites_its_input(tmp_path, timed_nbest_file):
    path = tmp_path / "talk.json"
    asradapt.transcribe(timed_nbest_file, output=path)
    with pytest.raises(AsradaptError, match="also uses"):
        asradapt.transcribe(path, output=tmp_path, format=["txt", "json"], overwrite=True)


def test_audio_in_memory_gives_the_text_of_the_file(tmp_path, write_wav, phrase, vosk_model):
    path = write_wav(tmp_path / "talk.wav", phrase)
    samples = np.frombuffer(phrase, "<i2") / 2**15
    with path.open("rb") as file:
        sources = [path, path.read_bytes(), io.BytesIO(path.read_bytes()), file, samples]
        options = {"rate": SAMPLE_RATE, "model": vosk_model, "output": tmp_path / "out"}
        transcripts = asradapt.transcribe(sources, **options)
        assert not file.closed
    assert "rallied" in transcripts[0].text
    texts = [path.read_text() for path in (tmp_path / "out").rglob("*.txt")]
    assert texts == [f"{transcripts[0].text}\n"] * len(sources)


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        (np.zeros(9), "no sample rate"),
        (b"", "empty"),
        (io.StringIO("text"), "binary"),
        ((np.zeros(9), 16000), "type int .*rate="),
        (None, "NoneType"),
    ],
)
def test_invalid_audio_in_memory_is_rejected(audio, cause, vosk_model):
    with pytest.raises(AsradaptError, match=cause):
        asradapt.transcribe(audio, model=vosk_model, format="html")


def test_track_selects_the_audio_track(tmp_path, write_wav, phrase, vosk_model):
    with pytest.raises(AsradaptError, match="track"):
        asradapt.transcribe(write_wav(tmp_path / "a.wav", phrase), model=vosk_model, track=2)
