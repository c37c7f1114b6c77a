import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import asradapt
from asradapt import AsradaptError
from asradapt.jobs.transcribe import BatchError
from asradapt.sound import chunking
from asradapt.sound.pcm import BYTES_PER_S
from asradapt.transcription.pipeline import transcribe_recordings
from asradapt.transcription.settings import Settings


def test_json_has_times_confidences_and_topics(
    cli, example_audio, example_profile, vosk_model, tmp_path
):
    recording, log = example_audio / "finance-2.flac", tmp_path / "log.jsonl"
    options = ["-p", example_profile, "-m", vosk_model, "-f", "json", "--log", log]
    result = cli("transcribe", recording, *options)
    transcript = json.loads(result.stdout)
    assert transcript["text"].startswith("Treasuries rallied")
    assert transcript["text"].endswith("30 basis points.")
    assert transcript["segments"][-1]["topic"] == "finance"
    words = [word for segment in transcript["segments"] for word in segment["words"]]
    assert " ".join(word["word"] for word in words) == transcript["text"]
    times = [time_s for word in words for time_s in (word["start"], word["end"])]
    assert times == sorted(times)
    assert 6 < times[-1] <= transcript["duration"]
    assert all(0 <= word["confidence"] <= 1 for word in words)

    record = json.loads(log.read_text().splitlines()[-1])
    assert record["text"].endswith("thirty basis points")
    assert bool(record["changes"]) == (record["text"] != record["first_pass"])
    assert sum(record["weights"].values()) == pytest.approx(1, abs=0.01)
    assert min(record["perplexity_general"], record["perplexity_adapted"]) > 1


def test_bad_files_in_a_batch_are_named_and_the_others_finish(
    cli, tmp_path, write_wav, phrase, vosk_model
):
    directory, output_directory = tmp_path / "mes réunions", tmp_path / "out"
    content = write_wav(directory / "sub" / "-un café.WAV", phrase).read_bytes()
    write_wav(directory / "silent.wav", bytes(BYTES_PER_S))
    (directory / "truncated.wav").write_bytes(content[: len(content) // 2])
    (directory / "empty.mp3").touch()
    (directory / "text.m4a").write_text("not audio")
    (directory / "._un café.wav").write_text("what macOS leaves on a USB stick")
    result = cli(
        "transcribe", directory, tmp_path / "missing.wav", "-o", output_directory, "-m", vosk_model
    )
    errors = "".join(line for line in result.stderr.splitlines() if line.startswith("error: "))
    assert result.returncode == 1
    assert errors.count("error: ") == 4
    assert all(name in errors for name in ("truncated.wav", "empty.mp3", "text.m4a", "missing.wav"))
    assert "silent.wav: no speech" in result.stderr
    written = {file.name: file.read_text() for file in output_directory.rglob("*.txt")}
    assert written.keys() == {"-un café.txt", "silent.txt", "truncated.incomplete.txt"}
    assert "rallied" in (output_directory / "sub" / "-un café.txt").read_text()
    assert written["silent.txt"] == ""

    (output_directory / "truncated.incomplete.txt").write_text("Corrected by the user.")
    with pytest.raises(BatchError, match=r"\.wav: .*truncated"):
        asradapt.transcribe(directory / "truncated.wav", output=output_directory, model=vosk_model)
    assert (output_directory / "truncated.incomplete.txt").read_text() == "Corrected by the user."


def test_word_times_are_absolute_and_independent_of_the_job_count(
    adapted, tmp_path, write_wav, phrase, monkeypatch
):
    monkeypatch.setattr(chunking, "MIN_SEGMENT_S", 2)
    monkeypatch.setattr(chunking, "MAX_SEGMENT_S", 5)
    path = write_wav(tmp_path / "long.wav", phrase.ljust(4 * BYTES_PER_S, b"\0") * 3)
    [serial], [parallel] = (
        transcribe_recordings(adapted, [str(path)], Settings(spoken=True), jobs) for jobs in (1, 3)
    )
    assert serial.transcript.text == parallel.transcript.text
    words = [word for segment in parallel.transcript.segments for word in segment.words]
    starts_s = [word.start_s for word in words if word.text == "rallied"]
    assert starts_s == pytest.approx([starts_s[0] + 4 * n for n in range(3)], abs=0.1)


def test_batch_error_carries_the_successful_transcripts(tmp_path, nbest_file):
    good, bad = nbest_file("good", "one fine day"), tmp_path / "bad.jsonl"
    bad.write_text('{"text": "so far so good"}\n{"alternatives": 3}\n')
    with pytest.raises(BatchError, match="bad.jsonl, line 2") as raised:
        asradapt.transcribe([bad, good], spoken=True)
    assert [transcript.text for transcript in raised.value.transcripts] == ["one fine day"]


def test_a_rerun_skips_what_is_finished_and_redoes_what_changed(tmp_path, nbest_file):
    first, _ = nbest_file("in/a", "first take"), nbest_file("in/b", "other words")

    def transcribe_texts(**options):
        transcripts = asradapt.transcribe(tmp_path / "in", output=tmp_path / "out", **options)
        return [transcript.text for transcript in transcripts]

    assert transcribe_texts(spoken=True) == ["first take", "other words"]
    assert transcribe_texts(spoken=True) == []
    nbest_file("in/a", "a second take")
    assert transcribe_texts(spoken=True) == ["a second take"]
    assert transcribe_texts() == ["A second take.", "Other words."]

    corrected = tmp_path / "out" / f"{first.stem}.txt"
    corrected.write_text("Corrected by the user.\n")
    assert transcribe_texts() == []
    with pytest.raises(BatchError, match="edited"):
        transcribe_texts(spoken=True)
    assert corrected.read_text() == "Corrected by the user.\n"
    assert len(transcribe_texts(overwrite=True)) == 2
    assert corrected.read_text() == "A second take.\n"


def test_a_transcript_of_another_recording_is_neither_replaced_nor_skipped(tmp_path, nbest_file):
    output_directory = tmp_path / "out"
    asradapt.transcribe(nbest_file("monday/talk", "monday"), output=f"{output_directory}/")
    with pytest.raises(BatchError, match="was not made from"):
        asradapt.transcribe(nbest_file("tuesday/talk", "tuesday"), output=output_directory)
    assert (output_directory / "talk.txt").read_text() == "Monday.\n"


def test_inputs_with_one_stem_get_an_output_each(tmp_path, nbest_file):
    sources = [nbest_file("a/talk", "red"), nbest_file("b/Talk", "green"), nbest_file("c", "blue")]
    sources.append(nbest_file("d", "black").rename(tmp_path / "c.ndjson"))
    output_directory = tmp_path / "out"
    asradapt.transcribe([*sources, sources[0]], output=output_directory, spoken=True)
    assert {
        file.relative_to(output_directory).as_posix(): file.read_text()
        for file in output_directory.rglob("*.txt")
    } == {
        "a/talk.txt": "red\n",
        "b/Talk.txt": "green\n",
        "c.jsonl.txt": "blue\n",
        "c.ndjson.txt": "black\n",
    }


def test_an_output_never_replaces_an_input_or_a_recording(tmp_path, nbest_file):
    source, recording = nbest_file("talk", "hello"), tmp_path / "first.wav"
    recording.write_bytes(b"audio")
    before = source.read_bytes()
    os.link(source, tmp_path / "alias.txt")
    for path in (source, tmp_path / "alias.txt", recording):
        for option in ("output", "log"):
            with pytest.raises(AsradaptError, match=path.name):
                asradapt.transcribe(source, **{option: path})
    assert (source.read_bytes(), recording.read_bytes()) == (before, b"audio")


def test_an_output_never_replaces_a_part_of_the_profile(tmp_path, nbest_file, example_profile):
    profile = shutil.copytree(example_profile, tmp_path / "profile")
    with pytest.raises(AsradaptError, match="part of"):
        asradapt.transcribe(nbest_file("a", "hello"), profile, output=profile / "profile.json")
    assert asradapt.Profile.load(profile).topics


def test_output_for_a_parent_directory_source_stays_in_the_output_directory(
    tmp_path, nbest_file, monkeypatch
):
    nbest_file("talk", "above")
    monkeypatch.chdir(nbest_file("here/talk", "below").parent)
    asradapt.transcribe(["talk.jsonl", "../talk.jsonl"], output="out", spoken=True)
    assert {file.read_text() for file in Path("out").rglob("*.txt")} == {"above\n", "below\n"}


def test_a_dash_is_standard_input_and_other_odd_names_are_paths(
    cli, tmp_path, write_wav, phrase, vosk_model
):
    names = ["-take.wav"] + ["10:30.wav"] * (os.name != "nt")
    for name in names:
        write_wav(tmp_path / name, phrase)
    with (tmp_path / names[0]).open("rb") as stdin:
        result = cli("transcribe", "-m", vosk_model, "--", "-", *names, cwd=tmp_path, stdin=stdin)
    assert result.stdout.count("rallied") == 1 + len(names)


def test_chapters_are_written_beside_the_transcript(tmp_path, example_profile, example_audio):
    texts = [path.read_text() for path in sorted((example_audio.parent / "lms").glob("*/*.txt"))]
    lines = [line for text in (texts[0], texts[-1]) for line in text.split(". ")[:40]]
    records = [{"text": line, "start": 9 * n, "end": 9 * n + 8} for n, line in enumerate(lines)]
    source = tmp_path / "talk.jsonl"
    source.write_text("".join(json.dumps(record) + "\n" for record in records))
    [transcript] = asradapt.transcribe(
        source, example_profile, output=tmp_path / "talk.json", chapters=True
    )
    titles = [
        chapter["title"] for chapter in json.loads((tmp_path / "talk.json").read_text())["chapters"]
    ]
    assert len(titles) == len(transcript.chapters) >= 2
    assert (tmp_path / "talk.chapters.vtt").read_text().count("-->") == len(titles)
    assert all(title in (tmp_path / "talk.chapters.md").read_text() for title in titles)


def test_a_killed_batch_leaves_complete_files_and_a_rerun_resumes(tmp_path, nbest_file):
    text, output_directory = "these words must all be there", tmp_path / "out"
    for number in range(300):
        nbest_file(f"in/{number}", text)
    command = [
        sys.executable,
        "-m",
        "asradapt",
        "transcribe",
        tmp_path / "in",
        "-o",
        output_directory,
        "--spoken",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while len(list(output_directory.glob("*.txt"))) < 5 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    finished = [file.read_text() for file in output_directory.glob("*.txt")]
    assert set(finished) == {f"{text}\n"}
    assert len(
        asradapt.transcribe(tmp_path / "in", output=output_directory, spoken=True)
    ) == 300 - len(finished)


def test_a_full_disk_leaves_no_partial_transcript(cli, tmp_path, nbest_file, disk_full_at):
    nbest_file("in/a", "short")
    nbest_file("in/b", "very long " * 500)
    arguments = ("transcribe", tmp_path / "in", "-o", tmp_path / "out")
    result = cli(*arguments, preexec_fn=disk_full_at(2000))
    assert result.returncode == 1
    assert "disk space" in result.stderr
    assert [file.name for file in (tmp_path / "out").glob("*.txt*")] == ["a.txt"]
    assert cli(*arguments).returncode == 0
    assert len((tmp_path / "out" / "b.txt").read_text().split()) == 1000


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("report.docx", "plain text"),
        ("a.jsonl/b.txt", "not a directory"),
        ("profile/", "also uses"),
    ],
)
def test_an_unsafe_output_path_is_rejected_before_decoding(
    tmp_path, nbest_file, example_profile, output, cause
):
    source = nbest_file("a", "some words")
    profile = shutil.copytree(example_profile, tmp_path / "profile")
    (tmp_path / "report.docx").write_text("mine")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(asradapt.AsradaptError, match=cause):
        asradapt.transcribe(source, profile, output=f"{tmp_path}/{output}")
    assert set(tmp_path.rglob("*")) == before and (tmp_path / "report.docx").read_text() == "mine"


@pytest.mark.parametrize(
    "arguments", [("transcribe", ""), ("transcribe", "a.jsonl", "-o", ""), ("train", "", "-o", "p")]
)
def test_an_empty_path_is_not_the_working_directory(cli, tmp_path, nbest_file, arguments):
    source = nbest_file("a", "some words")
    result = cli(*arguments, cwd=tmp_path)
    assert result.returncode and "is empty" in result.stderr
    assert list(tmp_path.iterdir()) == [source]


def test_a_truncated_log_is_continued_on_a_new_line(tmp_path, nbest_file):
    (log := tmp_path / "log.txt").write_text('{"source": "earl')
    asradapt.transcribe(nbest_file("a", "some words"), log=log)
    assert json.loads(log.read_text().splitlines()[1])["text"] == "some words"


def test_a_corrupt_resume_log_never_overwrites_an_edited_transcript(tmp_path, nbest_file):
    source, output_directory = nbest_file("in/a", "some words").parent, tmp_path / "out"
    asradapt.transcribe(source, output=output_directory)
    (output_directory / "a.txt").write_text("corrected")
    [resume_log] = output_directory.glob(".*")
    original, rng = resume_log.read_bytes(), random.Random(0)
    for _ in range(200):
        offset = rng.randrange(len(original))
        patch = rng.choice([b"", b"[", b'"', b"\n", b"\xff", b"null", rng.randbytes(3)])
        resume_log.write_bytes(original[:offset] + patch + original[offset + rng.randrange(20) :])
        with contextlib.suppress(asradapt.AsradaptError):
            asradapt.transcribe(source, output=output_directory)
        assert (output_directory / "a.txt").read_text() == "corrected"
