"""The `dictate` and `teach` commands."""

import sys
import time
from contextlib import suppress
from typing import Any

import click

from asradapt.cli import options
from asradapt.cli.live_view import open_dictation_display


@click.command()
@options.profile(required=False)
@click.option("-o", "--output", type=options.PATH, help="Append the text to this file.")
@click.option("--type", is_flag=True, help="Type into the focused application.")
@click.option("--line-breaks", is_flag=True, help="With --type, press Enter in any application.")
@click.option("--hotkey", metavar="KEY", help="Listen only while this key is held, such as f9.")
@click.option("--paused", is_flag=True, help="Start with the microphone closed, until --toggle.")
@click.option("--toggle", is_flag=True, help="Pause or resume the running dictation, and exit.")
@click.option("-d", "--device", metavar="D", help="A microphone's number, or part of its name.")
@click.option("--list-devices", is_flag=True, help="List the microphones and exit.")
@click.option(
    "--pause",
    "pause_s",
    type=click.FloatRange(0.1, 10),
    metavar="SECONDS",
    help="The trailing silence that ends an utterance.  [default: the model's]",
)
@click.option("--topic", metavar="NAME", help="Pin this topic of the profile.")
@click.option("--spoken", is_flag=True, help="Output the spoken form, and obey no commands.")
@click.option("--save-audio", type=options.PATH, metavar="FILE.wav", help="Save the audio too.")
@click.option("--log", type=options.PATH, help="Append a line of JSON for each utterance.")
@options.recognizer
def dictate(list_devices: bool, toggle: bool, **arguments: Any) -> None:
    """Turn speech from a microphone into text.

    Say "comma", "full stop", "new line", "new paragraph" or "scratch that". Ctrl-C stops.
    """
    if list_devices:
        _print_devices()
        return
    if toggle:
        from asradapt.dictation.control import toggle_dictation

        click.echo("Listening." if toggle_dictation() else "Paused.", err=True)
        return
    from asradapt.jobs.dictate import dictate

    try:
        with open_dictation_display() as show_state:
            dictate(**arguments, on_update=show_state)
    finally:
        if arguments["type"]:
            _discard_terminal_input()


@click.command()
@click.argument("word")
@options.profile(required=True)
@click.option("--sounds-like", metavar="WORDS", help="Its sound, or what was recognized instead.")
def teach(word: str, **arguments: Any) -> None:
    """Add a word or phrase to a profile. A running dictation loads it."""
    from asradapt.jobs.teach import teach

    click.echo(f"Added {word!r} to {teach(word, **arguments).path}.", err=True)


def _print_devices() -> None:
    from asradapt.sound.microphone import find_device, list_input_devices

    default = find_device(None)
    for device in list_input_devices():
        suffix = "  (default)" if device == default else ""
        click.echo(f"{device.index:3}  {device.name} [{device.host}, {device.rate} Hz]{suffix}")


def _discard_terminal_input() -> None:
    """Text typed while this terminal had the focus would otherwise reach the shell's prompt."""
    if sys.platform != "win32" and sys.stdin and sys.stdin.isatty():
        import termios

        time.sleep(0.1)  # the last keystrokes may still be on their way to the terminal
        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
