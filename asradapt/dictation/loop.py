"""The main loop of a dictation, which alternates between listening and being paused."""

import logging
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from asradapt.dictation.control import MicrophoneSwitch
from asradapt.dictation.keyboard_sink import KeyboardSink
from asradapt.dictation.typist import Dictation, Typist
from asradapt.errors import AsradaptError
from asradapt.recognition.recognizer import Recognizer
from asradapt.sound.microphone import Device, open_microphone

log = logging.getLogger(__name__)

_PAUSED_POLL_INTERVAL_S = 0.1


@dataclass(frozen=True, kw_only=True)
class DictationLoop:
    typist: Typist
    microphone: Device
    switch: MicrophoneSwitch
    stop: threading.Event
    retrained_recognizers: queue.SimpleQueue[Recognizer]
    keyboard_sink: KeyboardSink | None
    is_push_to_talk: bool
    on_audio: Callable[[bytes], object]
    on_update: Callable[[Dictation], object]

    def run_until_stopped(self) -> Dictation:
        try:
            while not self.stop.is_set():
                if self.switch.is_on:
                    self._capture_audio()
                else:
                    self._wait_while_paused()
        finally:  # the last words are kept even if the microphone was unplugged
            self.on_update(state := self.typist.finish())
            if self.keyboard_sink:
                self.keyboard_sink.drain_edits()
        return state

    def _capture_audio(self) -> None:
        with open_microphone(
            self.microphone, lambda: self.stop.is_set() or not self.switch.is_on
        ) as chunks:
            if not self.is_push_to_talk:
                log.info("Listening to %s. Press Ctrl-C to stop.", self.microphone.name)
            for pcm in chunks:
                self.on_audio(pcm)
                self.on_update(self.typist.hear(pcm))
                self._run_deferred_work()

    def _wait_while_paused(self) -> None:
        self.on_update(replace(self.typist.flush_audio(), is_paused=True))
        if self.keyboard_sink and not self.is_push_to_talk:
            # Not every backend can observe the edits that the user makes during the pause.
            self.keyboard_sink.drain_edits()
            self.keyboard_sink.commit_text()
        while not self.stop.is_set() and not self.switch.wait_until_on(_PAUSED_POLL_INTERVAL_S):
            self._run_deferred_work(is_paused=True)

    def _run_deferred_work(self, is_paused: bool = False) -> None:
        if self.keyboard_sink:
            self.keyboard_sink.flush_edits()
        if self.retrained_recognizers.empty() or self.typist.has_recent_speech():
            return
        try:
            state = self.typist.replace_recognizer(self.retrained_recognizers.get())
        except AsradaptError as error:  # the pinned topic was removed
            log.warning("Keeping the previous profile: %s", error)
            return
        self.on_update(replace(state, is_paused=is_paused))
        log.info("Loaded the updated profile.")
