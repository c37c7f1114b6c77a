"""The state of a dictation: turns live audio into edits of a text, and applies them to sinks."""

import logging
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from asradapt.adapt.hypotheses import Utterance
from asradapt.output.file_sink import FileSink
from asradapt.output.utterance_log import UtteranceLog
from asradapt.recognition.recognizer import Recognizer
from asradapt.recognition.session import RecognitionSession
from asradapt.sound.pcm import BYTES_PER_S, SILENT_DB, compute_peak_db, pcm_to_samples
from asradapt.sound.vad import FRAME_SAMPLES, SPEECH_PROB, VoiceActivityDetector
from asradapt.system.paths import StrPath
from asradapt.text.dictation import DictatedText
from asradapt.text.word import Word

logger = logging.getLogger(__name__)

_MUTE_WARNING_DELAY_S = 4.0
_RECENT_AUDIO_BYTES = BYTES_PER_S * 7 // 10


class TextSink(Protocol):
    """A destination for dictated text."""

    def apply_edit(self, removed: str, added: str) -> None:
        """Replace `removed`, which is the end of the text so far, with `added`."""


@dataclass(frozen=True)
class Dictation:
    """A snapshot of a dictation."""

    text: str
    duration_s: float
    partial: str  # the hypothesis for the unfinished utterance
    level_db: float  # the peak of the latest audio; 0 is full scale
    latest: Utterance | None
    perplexity_gain: float | None  # so far; 0.3 is 30% below the general model's perplexity
    removed: str = ""  # what the latest update removed from the end of `text`
    added: str = ""  # what it then appended
    is_paused: bool = False  # the microphone is closed


class Typist:
    """Turns live 16 kHz PCM into text. Each utterance reaches the sinks before `hear` returns."""

    def __init__(
        self,
        recognizer: Recognizer,
        *,
        output: StrPath | None = None,
        log: StrPath | None = None,
        topic: str | None = None,
        spoken: bool = False,
        sinks: Sequence[TextSink] = (),
    ) -> None:
        self._topic = topic
        self._session = self._create_session(recognizer)
        self._dictated_text = None if spoken else DictatedText(recognizer.forms, recognizer.lang)
        # Number tables load on first use, which would delay the first utterance.
        DictatedText(recognizer.forms, recognizer.lang).add([Word("a")])
        self._file_sink = FileSink(Path(output)) if output else None
        self._sinks = sinks
        self._log = UtteranceLog(Path(log)) if log else None
        self._text = ""
        self._latest: Utterance | None = None
        self._recent_audio = b""
        self._may_be_muted = True
        self._log_ratio_sum, self._scored_word_count = 0.0, 0

    def hear(self, pcm: bytes) -> Dictation:
        self._recent_audio = (self._recent_audio + pcm)[-_RECENT_AUDIO_BYTES:]
        level_db = compute_peak_db(pcm)
        self._may_be_muted &= level_db < SILENT_DB
        text = self._append_utterances(self._session.accept_audio(pcm))
        if self._session.duration_s > _MUTE_WARNING_DELAY_S:
            self._warn_if_muted()
        return self._update_text(text, level_db)

    def flush_audio(self) -> Dictation:
        """End the unfinished utterance. More audio may follow."""
        self._recent_audio = b""
        return self._update_text(self._append_utterances(self._session.flush_audio()))

    def finish(self) -> Dictation:
        """End the unfinished utterance, and the last line of the text and the output file."""
        self._warn_if_muted()
        text = self._append_utterances(self._session.flush_audio())
        return self._update_text(text, line_end="\n" if text and text[-1] != "\n" else "")

    def has_recent_speech(self) -> bool:
        """Return whether `flush_audio` could cut a word."""
        samples = pcm_to_samples(self._recent_audio)
        frames = samples[len(samples) % FRAME_SAMPLES :].reshape(-1, FRAME_SAMPLES)
        return bool((VoiceActivityDetector().score_frames(frames) >= SPEECH_PROB).any())

    def replace_recognizer(self, recognizer: Recognizer) -> Dictation:
        """End the unfinished utterance, and continue the same text with `recognizer`.

        The caches start empty, as they may hold the misrecognition that the user has corrected.
        """
        session = self._create_session(recognizer)
        state = self.flush_audio()
        session.duration_s = session.decoder_offset_s = self._session.duration_s
        self._session = session
        if self._dictated_text is not None:
            self._dictated_text.forms = recognizer.forms
        return state

    def _create_session(self, recognizer: Recognizer) -> RecognitionSession:
        session = recognizer.create_session()
        session.stream.pin(self._topic)
        session.load_decoder()
        return session

    def _warn_if_muted(self) -> None:
        if self._may_be_muted and self._session.duration_s:
            logger.warning(
                "The microphone is silent. Unmute it, give this terminal permission to use it, "
                "or select another with --device."
            )
        self._may_be_muted = False

    def _append_utterances(self, utterances: Iterable[Utterance]) -> str:
        """Return the complete text after `utterances`."""
        text = self._text
        for utterance in utterances:
            self._latest = utterance
            self._accumulate_perplexity_ratio(utterance)
            if self._log:
                self._log.append_utterances([utterance], "microphone")
            if self._dictated_text is None:
                text += utterance.text + "\n"
            else:
                self._dictated_text.add(utterance.words)
                text = self._dictated_text.text
        return text

    def _accumulate_perplexity_ratio(self, utterance: Utterance) -> None:
        if utterance.perplexity_general and utterance.perplexity_adapted:
            ratio = utterance.perplexity_adapted / utterance.perplexity_general
            self._log_ratio_sum += len(utterance.words) * math.log(ratio)
            self._scored_word_count += len(utterance.words)

    def _update_text(
        self, text: str, level_db: float = compute_peak_db(b""), line_end: str = ""
    ) -> Dictation:
        previous, self._text = self._text, text + line_end
        prefix = previous if text.startswith(previous) else os.path.commonprefix([previous, text])
        removed, added = previous[len(prefix) :], text[len(prefix) :]
        if self._file_sink and (removed or added or line_end):
            self._file_sink.apply_edit(removed, added + line_end)
        for sink in self._sinks if removed or added else ():
            sink.apply_edit(removed, added)
        word_count = self._scored_word_count
        return Dictation(
            text=self._text,
            duration_s=self._session.duration_s,
            partial=self._session.get_partial_text(),
            level_db=level_db,
            latest=self._latest,
            perplexity_gain=1 - math.exp(self._log_ratio_sum / word_count) if word_count else None,
            removed=removed,
            added=added + line_end,
        )
