"""Kills, full disks and corrupt files: the outcome is a valid profile or a clear error."""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest

import asradapt
from asradapt import AsradaptError, Profile

TEXT = "The patient has atrial fibrillation. The court denied the motion."

# Dies offset the n-th step that touches the disk, as kill -9 would leave it.
KILLED_AT_STEP = """
import os, sys
from asradapt.profile.training import train
steps, source, directory, update = int(sys.argv[1]), *sys.argv[2:]
parent_pid = os.getpid()
def count_step(event, arguments):
    global steps
    if os.getpid() != parent_pid:  # a forked worker inherits the hook
        return
    if event in ("os.rename", "shutil.rmtree") or (event == "open" and "w" in str(arguments[1])):
        steps -= 1
        if not steps:
            os._exit(9)
sys.addaudithook(count_step)
train(source, directory, update=update == "True", overwrite=update != "True", topic="new")
print(int(sys.argv[1]) - steps)
"""


@pytest.fixture
def profile(example_profile, tmp_path):
    return shutil.copytree(example_profile, tmp_path / "profile")


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(TEXT)
    return tmp_path / "text.txt"


def load_all_files(directory, text):
    profile = Profile.load(directory)
    list(profile.documents())
    profile.forms.get_spelling("postgresql")
    asradapt.classify(text, profile)
    return asradapt.perplexity(text, profile, morphology=True).adapted


@pytest.mark.parametrize("update", [False, True])
def test_a_kill_leaves_the_old_profile_or_the_new(example_profile, tmp_path, text, update):
    def run_training(name, steps):
        directory = shutil.copytree(example_profile, tmp_path / name)
        command = [
            sys.executable,
            "-B",
            "-c",
            KILLED_AT_STEP,
            str(steps),
            text,
            directory,
            str(update),
        ]
        return directory, subprocess.run(command, capture_output=True, text=True)

    original, result = run_training("original", 10**6)
    keys, last = {Profile.load(example_profile).key, Profile.load(original).key}, int(result.stdout)
    for step in (random.Random(update).randrange(1, last - 2), last - 1, last):
        directory, result = run_training(f"killed-{step}", step)
        assert result.returncode == 9
        assert Profile.load(directory).key in keys and load_all_files(directory, text) > 1
        rerun = asradapt.train(
            text, directory, update=update, overwrite=not update, topic="new"
        ).profile
        assert rerun.key == Profile.load(original).key


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_full_disk_loses_nothing(cli, profile, text):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    before = load_all_files(profile, text)
    result = cli("train", text, "-o", profile, "--update", preexec_fn=limit_file_size)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert "profile" in result.stderr and "disk space" in result.stderr
    assert load_all_files(profile, text) == before


def test_missing_or_truncated_file_is_reported(profile):
    for path in [path for path in profile.rglob("*") if path.is_file()]:
        original = path.read_bytes()
        path.write_bytes(original[: len(original) // 2])
        with pytest.raises(AsradaptError, match=path.name):
            Profile.load(profile)
        path.unlink()
        with pytest.raises(AsradaptError, match=path.name):
            Profile.load(profile)
        path.write_bytes(original)


def test_bit_flips_are_detected(profile, text):
    rng = random.Random(0)
    for path in sorted(path for path in profile.rglob("*") if path.is_file()):
        original = path.read_bytes()
        offset = rng.randrange(len(original))
        path.write_bytes(
            original[:offset] + bytes([original[offset] ^ 0x80]) + original[offset + 1 :]
        )
        with pytest.raises(AsradaptError, match=path.name):
            load_all_files(profile, text)
        path.write_bytes(original)


@pytest.mark.parametrize("value", [None, -1, 1e400, "../x", [], [None], {"a": {"b": "c"}}, [{}]])
def test_any_value_in_the_manifest_gives_a_result_or_a_clear_error(profile, text, value):
    manifest = json.loads((profile / "profile.json").read_text("utf-8"))
    for key in manifest:
        (profile / "profile.json").write_text(json.dumps({**manifest, key: value}))
        try:
            assert load_all_files(profile, text) > 1
        except AsradaptError as error:
            assert str(profile) in str(error) and "\n" not in str(error)


def test_symlink_out_of_the_profile_is_rejected(profile, tmp_path):
    outside = shutil.move(profile / "general.arpa", tmp_path)
    (profile / "general.arpa").symlink_to(outside)
    with pytest.raises(AsradaptError, match="outside the profile"):
        Profile.load(profile)


def test_a_later_format_asks_for_an_upgrade(profile):
    (profile / "profile.json").write_text('{"format": 2}')
    with pytest.raises(AsradaptError, match="Upgrade"):
        Profile.load(profile)
