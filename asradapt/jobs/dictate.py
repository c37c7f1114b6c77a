"""`dictate`: from the microphone to a terminal, a file or the focused application."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import platformdirs

from asradapt.dictation.control import MicrophoneSwitch, serve_toggle_requests
from asradapt.dictation.hotkey import parse_hotkey
from asradapt.dictation.keyboard_sink import KeyboardSink
from asradapt.dictation.keyboards import create_keyboard
from asradapt.dictation.loop import DictationLoop
from asradapt.dictation.profile_watcher import watch_profile
from asradapt.dictation.typist import Dictation, Typist
from asradapt.engines.options import RecognizerOptions
from asradapt.errors import AsradaptError
from asradapt.graph.language import Recipe
from asradapt.output.path_validation import validate_output_path, validate_text_output_path
from asradapt.profile.store import Profile, to_profile
from asradapt.recognition.recognizer import Recognizer
from asradapt.sound.microphone import find_device
from asradapt.sound.wav_writer import open_wav_writer
from asradapt.system.paths import StrPath
from asradapt.system.signals import stop_on_signal

__all__ = ["Dictation", "Typist", "dictate"]

logger = logging.getLogger(__name__)


def dictate(
    profile: Profile | StrPath | None = None,
    *,
    device: int | str | None = None,
    output: StrPath | None = None,
    log: StrPath | None = None,
    save_audio: StrPath | None = None,
    topic: str | None = None,
    spoken: bool = False,
    type: bool = False,
    line_breaks: bool = False,
    hotkey: str | None = None,
    paused: bool = False,
    on_update: Callable[[Dictation], object] | None = None,
    stop: threading.Event | None = None,
    **recognizer_options: Any,
) -> Dictation:
    """Run until Ctrl-C, or until `stop` is set. `on_update` is called for each 50 ms of audio.

    `output` and `log` are appended to, and `save_audio` must not exist. Other keywords are those
    of `Recognizer`, including `pause_s`.
    """
    profile = None if profile is None else to_profile(profile)
    _validate_paths(output, log, save_audio, profile.path if profile else None)
    if line_breaks and not type:
        raise AsradaptError("--line-breaks applies only to typed text. Add --type.")
    options = RecognizerOptions(live=True, **recognizer_options)
    if not spoken:
        options = replace(options, recipe=replace(options.recipe or Recipe(), spoken_commands=True))
    parsed_hotkey = None if hotkey is None else parse_hotkey(hotkey)
    switch = MicrophoneSwitch(is_on=not (paused or hotkey))
    with ExitStack() as stack:
        try:
            stack.enter_context(serve_toggle_requests(switch))
        except AsradaptError:
            if type or paused:  # other dictations can run side by side, without --toggle
                raise
        keyboard_sink = None
        if type or parsed_hotkey:
            keyboard = stack.enter_context(closing(create_keyboard()))
            if type:
                recovery_path = platformdirs.user_data_path("asradapt") / "untyped-text.txt"
                keyboard_sink = KeyboardSink(keyboard, recovery_path, line_breaks)
            if parsed_hotkey:
                keyboard.register_hotkey(parsed_hotkey, switch.set_state)
        microphone = find_device(device)
        # Loading holds the GIL, so it precedes opening the microphone.
        recognizer = Recognizer(profile, options)
        sinks = [keyboard_sink] if keyboard_sink else []
        loop = DictationLoop(
            typist=Typist(
                recognizer, output=output, log=log, topic=topic, spoken=spoken, sinks=sinks
            ),
            microphone=microphone,
            switch=switch,
            stop=stack.enter_context(stop_on_signal(stop)),
            retrained_recognizers=stack.enter_context(watch_profile(recognizer)),
            keyboard_sink=keyboard_sink,
            is_push_to_talk=bool(hotkey),
            on_audio=(
                stack.enter_context(open_wav_writer(Path(save_audio)))
                if save_audio
                else lambda pcm: None
            ),
            on_update=on_update or (lambda state: None),
        )
        del recognizer  # so that its models are freed if a retrained one replaces it
        if hotkey or paused:
            action = f"Hold {hotkey}" if hotkey else "Run `asradapt dictate --toggle`"
            logger.info("Ready. %s to dictate. Press Ctrl-C to stop.", action)
        return loop.run_until_stopped()


def _validate_paths(
    output: StrPath | None, log: StrPath | None, save_audio: StrPath | None, profile: Path | None
) -> None:
    if output:
        validate_text_output_path(Path(output), [log, save_audio, profile])
    if log:
        validate_text_output_path(Path(log), [save_audio, profile])
    if not save_audio:
        return
    validate_output_path(Path(save_audio), [profile])
    if Path(save_audio).suffix.lower() != ".wav":
        raise AsradaptError(f"{save_audio}: audio is saved as WAV. Use the suffix .wav.")
    if os.path.lexists(save_audio):
        raise AsradaptError(f"{save_audio}: the file exists. Use a new path for --save-audio.")
