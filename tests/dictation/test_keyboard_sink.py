"""Typing into real terminals, on a private X server and a headless Wayland compositor."""

import os
import subprocess
from contextlib import ExitStack, closing

import pytest

from asradapt import AsradaptError
from asradapt.dictation.hotkey import parse_hotkey
from asradapt.dictation.keyboard_sink import KeyboardSink
from asradapt.dictation.keyboards import create_keyboard

UNICODE_TEXT = "Été à Zürich: « œuf » Ångström, β-blocker 5 µg – €3 “ok” 日本 Привет"
SHELL_TEXT = "-k Return $(touch x) `id`; \\n %s --file"


@pytest.fixture
def create_sink(tmp_path):
    def create(**options):
        keyboard = stack.enter_context(closing(create_keyboard()))
        return KeyboardSink(keyboard, tmp_path / "untyped.txt", **options)

    with ExitStack() as stack:
        yield create


def run_xdotool(*arguments):
    subprocess.run(["xdotool", *arguments], check=True)


@pytest.mark.parametrize("window_system", ["x11", "wayland"])
def test_text_is_typed_and_erased_exactly(window_system, request, create_sink):
    if window_system == "x11":
        terminal = request.getfixturevalue("open_xterm")()
    else:
        terminal = request.getfixturevalue("wayland_terminal")
    sink = create_sink()
    sink.apply_edit("", UNICODE_TEXT)
    terminal.expect_text(UNICODE_TEXT)
    scratched = "\n\nls\t-l\r\x1b\x03 déjà"
    sink.apply_edit("", scratched)
    terminal.expect_text(f"{UNICODE_TEXT} ls -l déjà")  # no Enter, Tab, Escape or Ctrl-C
    sink.apply_edit(scratched, f" {SHELL_TEXT}")
    terminal.expect_text(f"{UNICODE_TEXT} {SHELL_TEXT}")


@pytest.mark.parametrize(
    ("window_class", "line_breaks"), [("libreoffice-writer", False), ("XTerm", True)]
)
def test_enter_is_pressed_in_editors_or_on_request(
    open_xterm, create_sink, window_class, line_breaks
):
    terminal, sink = open_xterm(window_class), create_sink(line_breaks=line_breaks)
    sink.apply_edit("", "One.\n\nTwo.\nThree")
    sink.apply_edit("\nThree", "")
    terminal.expect_text("One.\r\rTwo.")


@pytest.mark.parametrize("layouts", ["fr", "us,ru"])
def test_keyboard_layout_does_not_change_the_text(open_xterm, create_sink, layouts):
    terminal = open_xterm()
    subprocess.run(["setxkbmap", layouts, "-option", "grp:sclk_toggle"], check=True)
    try:
        run_xdotool("key", "78")  # Scroll Lock's keycode: selects the second layout, if any
        create_sink().apply_edit("", "Azerty é1? ^ж")
        terminal.expect_text("Azerty é1? ^ж")
    finally:
        subprocess.run(["setxkbmap", "us", "-option", ""], check=True)


def test_text_of_the_user_or_of_another_window_is_not_erased(open_xterm, create_sink, caplog):
    first, sink = open_xterm(), create_sink()
    sink.apply_edit("", "One")
    run_xdotool("type", "!")
    sink.apply_edit("One", "")
    sink.apply_edit("", " two")
    first.expect_text("One! two")
    second = open_xterm()
    sink.apply_edit(" two", " three")
    second.expect_text("three")
    assert caplog.text.count("Nothing was erased") == 2


def test_typing_waits_for_modifiers_and_ignores_caps_lock(open_xterm, create_sink):
    terminal, sink = open_xterm(), create_sink()
    run_xdotool("key", "Caps_Lock", "keydown", "ctrl")
    try:
        sink.apply_edit("", "Cd wrong")
        sink.apply_edit(" wrong", " right")
    finally:
        run_xdotool("keyup", "ctrl")
    assert terminal.read_text() == ""
    sink.flush_edits()
    run_xdotool("key", "Caps_Lock")
    terminal.expect_text("Cd right")


def test_failed_typing_saves_the_text(wayland_terminal, create_sink, tmp_path, monkeypatch, caplog):
    sink = create_sink()
    monkeypatch.setenv("PATH", str(tmp_path))
    sink.apply_edit("", UNICODE_TEXT)
    assert (tmp_path / "untyped.txt").read_text("utf-8") == f"{UNICODE_TEXT}\n"
    assert (tmp_path / "untyped.txt").stat().st_mode & 0o077 == 0
    assert "untyped.txt" in caplog.text
    with pytest.raises(AsradaptError, match="apt install wtype"):
        create_sink()


def test_paste_restores_the_clipboard(wayland_terminal, create_sink, tmp_path, monkeypatch):
    """dotool needs /dev/uinput, so a script that sends the same keystroke replaces it."""
    script_path = tmp_path / "dotool"
    script_path.write_text(
        '#!/bin/sh\n[ "$(cat)" != "key shift+insert" ] || wtype -M shift -k Insert -m shift\n'
    )
    script_path.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "ubuntu:GNOME")
    image = b"\x89PNG\r\n\x00\xff"
    subprocess.run(["wl-copy", "--type", "image/png"], input=image, check=True)
    create_sink().apply_edit("", UNICODE_TEXT)
    wayland_terminal.expect_text(UNICODE_TEXT)
    assert subprocess.check_output(["wl-paste", "--type", "image/png"]) == image
    assert subprocess.run(["wl-paste", "--primary"], capture_output=True).stdout == b""


def test_unusable_desktop_is_reported_with_a_remedy(
    create_sink, monkeypatch, tmp_path, require_programs
):
    require_programs("wtype")
    with pytest.raises(AsradaptError, match="desktop session"):
        create_sink()
    monkeypatch.setenv("WAYLAND_DISPLAY", str(tmp_path / "no-compositor"))
    with pytest.raises(AsradaptError, match="wtype failed"):
        create_sink()
    with pytest.raises(AsradaptError, match="--toggle"):
        create_keyboard().register_hotkey(parse_hotkey("f9"), print)


def test_hotkey_conflict_is_reported(open_xterm):
    hotkey = parse_hotkey("<Control> + F8")
    assert (hotkey.modifiers, hotkey.key) == ({"ctrl"}, "f8")
    with closing(create_keyboard()) as first, closing(create_keyboard()) as second:
        first.register_hotkey(hotkey, print)
        with pytest.raises(AsradaptError, match="another program"):
            second.register_hotkey(hotkey, print)


@pytest.mark.parametrize("text", ["", "a", "space", "ctrl", "f9+ctrl", "hyper+f9"])
def test_invalid_hotkey_is_rejected(text):
    with pytest.raises(AsradaptError, match="--hotkey"):
        parse_hotkey(text)
