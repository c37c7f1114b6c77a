import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import asradapt
from asradapt import AsradaptError
from asradapt.evaluation.dataset import read_dataset
from asradapt.evaluation.wer import align_words, bootstrap_rate_interval


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path


def build_nbest_record(reference, *hypotheses, **fields):
    alternatives = [{"text": text, "score": score} for text, score in hypotheses]
    return {"text": reference, "alternatives": alternatives, **fields}


def test_the_demo_shows_fewer_errors(cli, vosk_model, tmp_path):
    result = cli("demo", "-m", vosk_model, "--report", "report.html", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    [ratio] = [
        line.split()[3] for line in result.stdout.splitlines() if "Adapted / baseline" in line
    ]
    assert float(ratio) < 0.5
    assert "tracked topic: medicine" in result.stdout and "Kubernetes" in result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    assert '<span class="fixed">cholecystitis</span>' in (tmp_path / "report.html").read_text(
        "utf-8"
    )


def test_evaluate_reads_a_directory_of_recordings_and_references(
    cli, example_profile, example_audio, vosk_model, tmp_path
):
    [sample] = [
        sample for sample in read_dataset(example_audio, "en") if "medicine-3" in sample.name
    ]
    (tmp_path / "medicine").mkdir()
    shutil.copy(sample.audio, tmp_path / "medicine" / "é one.flac")
    (tmp_path / "medicine" / "é one.txt").write_text(sample.text, "utf-16")
    result = json.loads(
        cli("evaluate", tmp_path, "-p", example_profile, "-m", vosk_model, "--json").stdout
    )
    assert result["wer_adapted"] < result["wer_stock"] / 2
    assert result["topic_accuracy_text"] == result["topic_accuracy_dictated"] == 1
    assert result["confusion"] == {"medicine": {"medicine": 1}}


def test_hidden_directories_and_suffix_case_are_ignored(tmp_path):
    (tmp_path / ".Trash").mkdir()
    for name in ("A.WAV", "A.TXT", ".Trash/old.wav"):
        (tmp_path / name).write_text("text")
    assert [(sample.name, sample.text) for sample in read_dataset(tmp_path, "en")] == [
        ("A.WAV", "text")
    ]
    with pytest.raises(AsradaptError, match="Name the directory"):
        read_dataset(tmp_path / "A.WAV", "en")


def test_nbest_lists_are_rescored(example_profile, tmp_path):
    hypotheses = ("he has trial regulation", 0), ("he has atrial fibrillation", -0.5)
    manifest = write_lines(
        tmp_path / "a.jsonl", [build_nbest_record("He has atrial fibrillation.", *hypotheses)]
    )
    result = asradapt.evaluate(manifest, example_profile)
    assert (result.words, result.wer_stock, result.wer_adapted) == (4, 0.5, 0)


def test_topics_are_case_insensitive_and_unknown_ones_are_reported(
    example_profile, tmp_path, caplog
):
    reference = "he has atrial fibrillation"
    lines = [
        build_nbest_record(reference, (reference, 0), topic=topic)
        for topic in ("Medicine ", "medicine", "sport")
    ]
    with caplog.at_level("INFO"):
        result = asradapt.evaluate(write_lines(tmp_path / "a.jsonl", lines), example_profile)
    assert sum(result.confusion["medicine"].values()) == 2 and "sport" in caplog.text


@given(
    st.dictionaries(
        st.sampled_from(["text", "audio", "topic", "recording", "alternatives", "start"]),
        st.sampled_from([None, 1, [], {}, [{"text": "a"}], "\0", "a" * 300, ".", "manifest.jsonl"])
        | st.text(),
    )
)
def test_any_manifest_line_gives_a_sample_or_a_clear_error(tmp_path_factory, record):
    manifest = write_lines(tmp_path_factory.getbasetemp() / "manifest.jsonl", [record])
    try:
        assert read_dataset(manifest, "en")[0].text == record["text"]
    except AsradaptError as error:
        assert str(manifest) in str(error)


def test_the_report_escapes_markup(example_profile, tmp_path):
    markup = '"><script>alert(1)</script>'
    record = build_nbest_record(
        f"one {markup}", ("one", 0), audio=markup, recording=markup, topic=markup
    )
    report = tmp_path / "report.html"
    asradapt.evaluate(write_lines(tmp_path / "a.jsonl", [record]), example_profile, report=report)
    page = report.read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page


def test_a_report_cannot_replace_the_manifest(example_profile, tmp_path):
    manifest = write_lines(tmp_path / "a.jsonl", [build_nbest_record("one", ("one", 0))])
    with pytest.raises(AsradaptError, match="html"):
        asradapt.evaluate(manifest, example_profile, report=manifest)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"audio": "missing.wav", "text": "a"}, "line 1: .*missing.wav not found"),
        ({"audio": "missing.wav"}, 'line 1: no "text"'),
        ({"text": "a"}, 'line 1: no "audio"'),
        ({"text": "a", "alternatives": 3}, "line 1: .*must be a list"),
    ],
)
def test_an_invalid_manifest_line_is_reported_by_number(tmp_path, record, cause):
    with pytest.raises(AsradaptError, match=cause):
        read_dataset(write_lines(tmp_path / "a.jsonl", [record]), "en")


@given(*[st.lists(st.sampled_from("abc"), max_size=8)] * 2)
def test_alignment_marks_only_words_that_match(reference, words):
    result = align_words(reference, words)
    pairs = zip(words, result.matches, strict=True)
    matched = [(word, reference[index]) for word, index in pairs if index is not None]
    assert all(word == expected for word, expected in matched)
    assert max(len(reference), len(words)) - len(matched) <= result.errors
    assert (result.errors == 0) == (reference == words)


def test_bootstrap_interval_matches_the_binomial_interval():
    errors = np.random.default_rng(0).binomial(20, 0.1, 500)
    low, high = bootstrap_rate_interval(errors.tolist(), [20] * 500)
    assert low < errors.mean() / 20 < high
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.1 * 0.9 / 10_000), rel=0.15)


def test_tune_stores_weights_only_if_they_reduce_wer(example_profile, tmp_path):
    profile = shutil.copytree(example_profile, tmp_path / "profile")
    reference = "the court denied the motion"
    correct = write_lines(
        tmp_path / "correct.jsonl",
        [build_nbest_record(reference, (reference, 0), ("the coat", -30))] * 10,
    )
    assert not asradapt.tune(correct, profile).stored
    assert asradapt.Profile.load(profile).manifest.weights == {}

    # A recognizer that drops words: a larger word insertion bonus corrects it.
    short = [build_nbest_record(reference, ("the court denied", 0), (reference, -2.5))] * 20
    result = asradapt.tune(write_lines(tmp_path / "short.jsonl", short), profile)
    assert result.stored and (result.wer_before, result.wer_after) == (0.4, 0)
    assert asradapt.evaluate(tmp_path / "short.jsonl", profile).wer_adapted == 0
