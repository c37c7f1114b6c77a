"""Dictation through a real sound server."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from ctypes.util import find_library
from functools import partial
from pathlib import Path

import private_microphone
import pytest

from asradapt.sound.files import read_audio
from asradapt.sound.pcm import compute_peak_db


@pytest.fixture
def microphone(require_programs):
    require_programs("pulseaudio", "paplay")
    alsa_plugins = Path("/usr").glob("lib*/**/alsa-lib/libasound_module_pcm_pulse.so")
    if not (find_library("portaudio") and any(alsa_plugins)):
        pytest.skip("PortAudio or ALSA's PulseAudio plugin is not installed")
    with private_microphone.start_private_microphone() as microphone:
        yield microphone


@pytest.fixture
def start_dictation(microphone, vosk_model):
    @contextmanager
    def start(*arguments, ready_message="Listening"):
        command = [sys.executable, "-m", "asradapt", "dictate", "-m", vosk_model, *arguments]
        desktop = {"DISPLAY": os.environ.get("DISPLAY", "")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        # Under nohup the command would inherit SIG_IGN for SIGHUP.
        restore_sighup = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
        with subprocess.Popen(
            command, env=microphone.env | desktop, preexec_fn=restore_sighup, **pipes
        ) as process:
            try:
                assert any(ready_message in line for line in process.stderr)
                yield process
            finally:
                process.kill()

    return start


def test_after_a_kill_every_finished_utterance_is_on_disk(
    start_dictation, microphone, phrase, example_profile, tmp_path
):
    notes, log, wav_path = tmp_path / "my notés.txt", tmp_path / "log.jsonl", tmp_path / "sound.wav"
    notes.write_text("Yesterday's notes.")
    files = ("-o", notes, "--log", log, "--save-audio", wav_path)
    with start_dictation("-p", example_profile, "--topic", "law", *files) as process:
        microphone.play_audio(phrase)
        line = process.stdout.readline()
        process.kill()
    assert line.startswith("Treasuries rallied")
    assert notes.read_text() == f"Yesterday's notes.\n{line.strip()}"
    assert json.loads(log.read_text())["topic"] == "law"
    assert not (log.stat().st_mode | wav_path.stat().st_mode) & 0o077
    saved = b"".join(read_audio(wav_path))
    assert len(saved) > len(phrase)
    assert compute_peak_db(saved) == pytest.approx(compute_peak_db(phrase), abs=1)


@pytest.mark.parametrize("ending", ["Ctrl-C", "terminal closed", "unplugged"])
def test_the_unfinished_utterance_is_kept(start_dictation, microphone, phrase, tmp_path, ending):
    notes = tmp_path / "notes.txt"
    with start_dictation("-o", notes, "--pause", "10") as process:
        microphone.play_audio(phrase)
        time.sleep(1.5)  # longer than the default trailing silence
        assert notes.read_text() == ""
        if ending == "unplugged":
            microphone.unplug()
        else:
            process.send_signal(signal.SIGINT if ending == "Ctrl-C" else signal.SIGHUP)
        stdout, stderr = process.communicate(timeout=60)
    assert "rallied" in stdout
    assert notes.read_text() == stdout
    assert process.returncode == (ending == "unplugged")
    assert ("microphone stopped" in stderr) == (ending == "unplugged")


def test_devices_are_listed_and_an_unknown_one_is_rejected(cli, microphone, vosk_model):
    assert "(default)" in cli("dictate", "--list-devices", env=microphone.env).stdout
    result = cli("dictate", "-m", vosk_model, "--device", "no such", env=microphone.env)
    assert result.returncode == 1
    assert "no such microphone. Select one of" in result.stderr


def count_recording_streams(microphone):
    command = ["pactl", "list", "short", "source-outputs"]
    return len(subprocess.check_output(command, env=microphone.env).splitlines())


def test_hotkey_opens_the_microphone_and_types_after_release(
    start_dictation, microphone, open_xterm, phrase, wait_until
):
    terminal = open_xterm()
    with start_dictation("--type", "--hotkey", "ctrl+f9", ready_message="Ready") as process:
        assert count_recording_streams(microphone) == 0
        subprocess.run(["xdotool", "keydown", "ctrl", "keydown", "F9"], check=True)
        try:
            wait_until(lambda: count_recording_streams(microphone) == 1)
            microphone.play_audio(phrase)
            text = process.stdout.readline().strip()
            assert terminal.read_text() == ""  # it would have acted as Ctrl shortcuts
        finally:
            subprocess.run(["xdotool", "keyup", "F9", "keyup", "ctrl"], check=True)
        assert "rallied" in text
        terminal.expect_text(text)
        wait_until(lambda: count_recording_streams(microphone) == 0)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 0
    assert terminal.read_text() == text  # no Enter at the end


def test_toggle_and_teach_act_on_a_running_dictation(
    start_dictation, microphone, cli, phrase, example_profile, tmp_path, wait_until
):
    def toggle_dictation():
        return cli("dictate", "--toggle", env=microphone.env).stderr

    assert "no dictation is running" in toggle_dictation()
    profile, log = shutil.copytree(example_profile, tmp_path / "profile"), tmp_path / "log.jsonl"
    with start_dictation("-p", profile, "--paused", "--log", log, ready_message="Ready") as process:
        assert "another dictation" in cli("dictate", "--paused", env=microphone.env).stderr
        assert toggle_dictation() == "Listening.\n"
        wait_until(lambda: count_recording_streams(microphone) == 1)
        microphone.play_audio(phrase)
        assert process.stdout.readline().startswith("Treasuries rallied")

        assert cli("teach", "RalliEd", "-p", profile).returncode == 0
        assert any("Loaded the updated profile" in line for line in process.stderr)
        microphone.play_audio(phrase)
        assert toggle_dictation() == "Paused.\n"
        assert "RalliEd" in process.stdout.readline()
        wait_until(lambda: count_recording_streams(microphone) == 0)
    first, second = map(json.loads, log.read_text().splitlines())
    assert second["start"] > first["end"]
