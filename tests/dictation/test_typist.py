"""Dictation without a sound server: the text, its file, the live view, and unusual devices."""

import io
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soxr
from rich.console import Console

import asradapt
from asradapt import AsradaptError
from asradapt.cli.live_view import LiveView
from asradapt.jobs.dictate import Dictation, Typist
from asradapt.output.file_sink import FileSink
from asradapt.sound import microphone
from asradapt.sound.pcm import BYTES_PER_S


def test_a_muted_microphone_gives_a_warning_and_no_text_or_topic(adapted, caplog):
    typist = Typist(adapted)
    for _ in range(5):
        typist.hear(bytes(BYTES_PER_S))
    assert caplog.text.count("microphone is silent") == 1
    state = typist.finish()
    assert (state.text, state.latest) == ("", None)


def test_the_view_shows_partial_text_level_topics_and_gain(adapted, phrase, caplog):
    typist, console = Typist(adapted), Console(file=io.StringIO(), width=80)
    view = LiveView(console)
    typist.hear(phrase + bytes(BYTES_PER_S))
    view.show_state(typist.hear(phrase))
    with console.capture() as screen:
        console.print(view.render_state())
    view.close()
    for part in ("Treasuries rallied", "treasuries rallied", "█", "finance", "perplexity"):
        assert part in screen.get()
    assert not caplog.text


def test_the_view_leaves_all_the_text_on_the_screen_once():
    console = Console(file=io.StringIO(), width=30)
    view, state = LiveView(console), Dictation("", 0, "", -90, None, None)
    for number in range(60):
        added = f"[bold]word{number} :smile:" + ("\n\n" if number % 7 == 0 else " ")
        view.show_state(state := replace(state, text=state.text + added, added=added))
    view.close()
    assert console.file.getvalue().split() == state.text.split()


def test_the_file_removes_only_what_was_dictated(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_bytes(b"Old line.\r\n")
    file = FileSink(path)
    file.apply_edit("", "Café.\nWrong")
    file.apply_edit("\nWrong", " Right.")
    assert path.read_bytes().decode() == "Old line.\r\nCafé. Right."
    path.unlink()
    path.write_text("Saved by an editor.")
    file.apply_edit(" Right.", " More.")
    assert path.read_text() == "Saved by an editor. More."


@pytest.mark.parametrize(
    ("option", "name"), [("output", "letter.docx"), ("log", "notes.txt"), ("save_audio", "old.wav")]
)
def test_existing_files_of_another_type_are_not_modified(
    tmp_path, vosk_model, sound_card, option, name
):
    content = b"PK\x03\x04\x00\xff"
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AsradaptError, match=name):
        asradapt.dictate(model=vosk_model, **{option: tmp_path / name})
    assert (tmp_path / name).read_bytes() == content


@pytest.fixture
def sound_card(monkeypatch, phrase):
    """A fake sounddevice: a stereo input fixed at 48 kHz, with the voice on the right."""
    voice = soxr.resample(np.frombuffer(phrase, "<i2"), 16000, 48000)
    stereo = np.stack([np.zeros_like(voice), voice], axis=1)
    card = SimpleNamespace(PortAudioError=OSError, overflows=False, stop=threading.Event())

    def open_stream(samplerate, channels, blocksize, callback, **_):
        if samplerate != 48000:
            raise card.PortAudioError("Invalid sample rate")

        def start():
            for offset in range(0, len(stereo), blocksize):
                status = SimpleNamespace(input_overflow=card.overflows and offset == 0)
                callback(
                    stereo[offset : offset + blocksize, :channels].tobytes(),
                    blocksize,
                    None,
                    status,
                )
            card.stop.set()

        return SimpleNamespace(start=start, close=lambda **_: None)

    device = {"max_input_channels": 2, "default_samplerate": 48000.0}
    card.query_devices = lambda: [
        device | {"name": "Speakers", "hostapi": 0, "max_input_channels": 0},
        device | {"name": "USB Microphone", "hostapi": 0},
        device | {"name": "Webcam Microphone", "hostapi": 0},
        device | {"name": "USB Microphone", "hostapi": 1},
    ]
    card.query_hostapis = lambda index: {"name": ["MME", "WASAPI"][index]}
    card.default = SimpleNamespace(device=[2, 0])
    card.RawInputStream = open_stream
    monkeypatch.setitem(sys.modules, "sounddevice", card)
    return card


def test_a_fixed_rate_microphone_is_resampled_and_an_overflow_is_reported(
    sound_card, vosk_model, phrase, caplog
):
    sound_card.overflows = True
    state = asradapt.dictate(model=vosk_model, stop=sound_card.stop)
    assert "rallied" in state.text
    assert state.duration_s == pytest.approx(len(phrase) / BYTES_PER_S, abs=0.001)
    assert caplog.text.count("audio was dropped") == 1


def test_a_backlog_has_a_limit(sound_card, monkeypatch):
    monkeypatch.setattr(microphone, "MAX_BACKLOG_S", 1)
    with microphone.open_microphone(microphone.find_device(None), lambda: False) as chunks:  # noqa: SIM117
        with pytest.raises(AsradaptError, match="behind"):
            list(chunks)


def test_a_device_is_selected_by_number_or_name(sound_card):
    selected = [microphone.find_device(selector).index for selector in (None, "usb", "3", 1)]
    assert selected == [2, 1, 3, 1]
    for selector, cause in (("microphone", "several"), ("0", "no such")):
        with pytest.raises(AsradaptError, match=cause):
            microphone.find_device(selector)


def test_without_portaudio_the_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(AsradaptError, match="libportaudio2"):
        microphone.list_input_devices()
