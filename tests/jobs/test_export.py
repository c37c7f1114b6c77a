import json
import os
import shutil
import subprocess
import sys

import pytest
import vosk
from graph.graph_fixtures import decode_with_vosk

import asradapt
from asradapt.sound.files import read_audio
from asradapt.system.cache import fingerprint_files

# Exits without clean-up, like kill -9, at the n-th copy or rename.
KILLED_AT_STEP = """
import os, sys
from asradapt.jobs.export import export
event_name, steps, profile, output, model = sys.argv[1], int(sys.argv[2]), *sys.argv[3:]
def count(event, arguments):
    global steps
    steps -= event == event_name
    if not steps:
        os._exit(9)
sys.addaudithook(count)
export(profile, output, model=model)
"""


@pytest.fixture(scope="module")
def exported(cli, vosk_model, tmp_path_factory):
    """An export of a profile that has only hotwords."""
    directory = tmp_path_factory.mktemp("export")
    words = "EBITDA\ncapex\nAmort | amortization | 100\nThe 4 C | the forecast | 1000\n"
    (directory / "words.txt").write_text(words)
    asradapt.train([], directory / "profile", words=directory / "words.txt")
    before = fingerprint_files(sorted(vosk_model.rglob("*")))
    result = cli("export", directory / "profile", "-o", directory / "model", "-m", vosk_model)
    assert result.returncode == 0, result.stderr
    (directory / "stdout.txt").write_text(result.stdout)
    assert fingerprint_files(sorted(vosk_model.rglob("*"))) == before
    return directory


def test_unmodified_vosk_recognizes_hotwords(exported, example_audio):
    [result] = decode_with_vosk(exported / "model", [example_audio / "finance-1.flac"])
    assert {"ebitda", "capex", "amort"} <= set(result["text"].split())
    assert "the four c" in result["text"]
    assert not any(path.is_symlink() for path in (exported / "model").rglob("*"))


def test_export_reports_the_words_that_it_exposes(exported):
    added_words = (exported / "model" / "added-words.txt").read_text().splitlines()
    assert {"amort", "the four c"} <= set(added_words)
    stdout = (exported / "stdout.txt").read_text()
    assert "phrases of up to 3 words" in stdout
    assert all(word in stdout for word in added_words)


def test_runtime_grammar_works_with_export(exported, example_audio):
    model = vosk.Model(str(exported / "model"))
    recognizer = vosk.KaldiRecognizer(model, 16000, json.dumps(["adjusted ebitda", "[unk]"]))
    recognizer.AcceptWaveform(b"".join(read_audio(example_audio / "finance-1.flac"))[:48000])
    assert json.loads(recognizer.FinalResult())["text"].startswith("adjusted ebitda")


def test_export_replaces_only_a_previous_export(exported, vosk_model, tmp_path):
    def export_to(output):
        return asradapt.export(exported / "profile", output, model=vosk_model)

    assert export_to(exported / "model").added_words["amort"] == "amortization"
    (tmp_path / "notes.txt").write_text("mine")
    shutil.copy(exported / "model" / "asradapt.json", tmp_path)
    inputs = vosk_model, vosk_model / "new", exported / "profile", exported
    for output in tmp_path, tmp_path / "notes.txt", *inputs:
        with pytest.raises(asradapt.AsradaptError, match="Name a"):
            export_to(output)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_exported_model_cannot_be_adapted_again(exported, tmp_path):
    with pytest.raises(asradapt.AsradaptError, match="already exported"):
        asradapt.export(exported / "profile", tmp_path / "again", model=exported / "model")
    assert not (tmp_path / "again").exists()


def get_file_sizes(directory):
    return {path.relative_to(directory): path.stat().st_size for path in directory.rglob("*.*")}


@pytest.mark.parametrize(
    ("event", "step"), [("shutil.copyfile", 5), ("os.rename", 2), ("os.rename", 3)]
)
def test_killed_export_is_atomic_and_rerun_succeeds(exported, vosk_model, event, step):
    profile, output = exported / "profile", exported / "model"
    expected_sizes, expected_siblings = get_file_sizes(output), set(exported.iterdir())
    command = [sys.executable, "-B", "-c", KILLED_AT_STEP, event, str(step), profile, output]
    assert subprocess.run([*command, vosk_model]).returncode == 9
    assert (
        get_file_sizes(output if output.exists() else exported / ".model.previous")
        == expected_sizes
    )
    asradapt.export(profile, output, model=vosk_model)
    assert get_file_sizes(output) == expected_sizes and set(exported.iterdir()) == expected_siblings


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
@pytest.mark.parametrize("is_compiled", [True, False])
def test_full_disk_keeps_previous_export(cli, exported, vosk_model, tmp_path, is_compiled):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    output = exported / "model"
    expected_sizes, expected_siblings = get_file_sizes(output), set(exported.iterdir())
    env = os.environ | ({} if is_compiled else {"ASRADAPT_CACHE": str(tmp_path)})
    arguments = ("export", exported / "profile", "-o", output, "-m", vosk_model)
    result = cli(*arguments, preexec_fn=limit_file_size, env=env)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "disk space" in line
    assert str(output if is_compiled else tmp_path) in line
    assert get_file_sizes(output) == expected_sizes and set(exported.iterdir()) == expected_siblings
    assert not list(tmp_path.glob("graphs/*"))


def test_model_of_another_language_is_rejected(exported, tmp_path):
    (french := tmp_path / "vosk-model-small-fr-0.22").mkdir()
    with pytest.raises(asradapt.AsradaptError, match="language is fr, but .*profile is en"):
        asradapt.export(exported / "profile", tmp_path / "out", model=french)
    assert asradapt.info(exported / "profile", model=french).added_words is None
