"""Feeding audio to Vosk, and parsing its results into n-best lists."""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import vosk

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.engines.base import Decoder
from asradapt.sound.endpointing import EndpointConfig, EndpointRule
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_BYTES, SAMPLE_RATE, pcm_to_samples
from asradapt.sound.speech_gate import STEP_BYTES, GatedAudio, SpeechGate
from asradapt.text.word import Word
from asradapt.text.word_alignment import distribute_time_span

FILE_CHUNK_FRAMES = 99  # of 10 ms
CHUNK_BYTES = FILE_CHUNK_FRAMES * BYTES_PER_S // 100
LOOK_AHEAD_BYTES = BYTES_PER_S * 9 // 10
WARMUP_CHUNK_COUNT = 4  # Vosk makes more errors until its i-vector has adapted to the speaker
MAX_IDLE_RECOGNIZERS = 8
MAX_RECOGNIZER_BYTES = 20 * 60 * BYTES_PER_S  # a recognizer's cache of graph states only grows
UNKNOWN_WORD = "[unk]"
# Kaldi dithers so that digital silence has a spectrum, but all threads share its random generator.
# This fixed noise replaces that, so that decoding is deterministic.
DITHER = np.random.default_rng(0).normal(size=4 * SAMPLE_RATE).round()
# Kaldi's endpoint rules end an utterance. The VAD only removes long non-speech, which Kaldi would
# decode as words, adapt its i-vector to, and count in the utterance's length.
VAD_CONFIG = EndpointConfig((EndpointRule(0, 0.3),))
MIN_HANGOVER_S = 2.2  # exceeds the audio that Kaldi has received but not decoded
# Vosk formats floats with the C library, which uses the locale's decimal separator.
_FLOAT_PATTERN = re.compile(r'(" : -?\d+)[^\d\s.](?=\d{6})')


@dataclass
class _PooledRecognizer:
    recognizer: vosk.KaldiRecognizer
    fed_bytes: int = 0  # its word times count from the first of these

    def accept_audio(self, pcm: bytes, position_bytes: int) -> bool:
        """Return whether Kaldi detects an endpoint, which it checks once per call."""
        samples = pcm_to_samples(pcm)
        noise = DITHER[(position_bytes // SAMPLE_BYTES + np.arange(len(samples))) % len(DITHER)]
        self.fed_bytes += samples.nbytes
        dithered = (samples + noise).clip(-32768, 32767).astype("<i2")
        return bool(self.recognizer.AcceptWaveform(dithered.tobytes()))


class RecognizerPool:
    """Idle recognizers, which keep the graph states that they have expanded and nothing else.

    Reusing one nearly halves the CPU time of a short recording.
    """

    def __init__(self, model: vosk.Model, grammar: str | None = None) -> None:
        self._arguments = (model, SAMPLE_RATE, *([grammar] if grammar else []))
        self._idle: deque[_PooledRecognizer] = deque(maxlen=MAX_IDLE_RECOGNIZERS)

    def acquire_recognizer(self) -> _PooledRecognizer:
        try:
            return self._idle.pop()
        except IndexError:
            recognizer = vosk.KaldiRecognizer(*self._arguments)
            recognizer.SetWords(True)
            return _PooledRecognizer(recognizer)

    def release_recognizer(self, kaldi: _PooledRecognizer) -> None:
        if kaldi.fed_bytes < MAX_RECOGNIZER_BYTES:
            self._idle.append(kaldi)


class VoskDecoder(Decoder):
    """With `nbest_size` 0 there is one hypothesis, with Kaldi's word confidences.

    With `has_warmup`, the first seconds are decoded twice, for speaker adaptation.
    `max_pause_s` is the longest trailing silence in Kaldi's endpoint rules.
    """

    def __init__(
        self,
        pool: RecognizerPool,
        *,
        nbest_size: int = 0,
        max_pause_s: float = 0.0,
        has_warmup: bool = False,
        keeps_unknown_words: bool = False,
    ) -> None:
        self._pool = pool
        self._nbest_size = self._default_nbest_size = nbest_size
        self._has_warmup = has_warmup
        self._dropped_word = None if keeps_unknown_words else UNKNOWN_WORD
        self._gate = SpeechGate(VAD_CONFIG, max(MIN_HANGOVER_S, max_pause_s))
        self._kaldi: _PooledRecognizer | None = None
        self._warmup_buffer = b""
        self._position_bytes = 0  # the stream offset of the next audio for Kaldi
        self._utterance_start_bytes = self._recognizer_start_bytes = 0

    def request_alternatives(self, count: int) -> None:
        self._nbest_size = max(self._default_nbest_size, count if count > 1 else 0)

    def accept_audio(self, pcm: bytes) -> Iterator[NBest]:
        for audio in self._gate.accept_audio(pcm):
            yield from self._accept_gated_audio(audio)
            if audio.is_final and self._kaldi and self._has_open_utterance():
                yield self._read_result(self._kaldi, is_final=False)

    def get_partial_text(self) -> str:
        if not (self._kaldi and self._gate.has_speech(self._utterance_start_bytes / BYTES_PER_S)):
            return ""
        words = parse_json(self._kaldi.recognizer.PartialResult()).get("partial", "").split()
        return " ".join(word for word in words if word != self._dropped_word)

    def flush_audio(self) -> Iterator[NBest]:
        for audio in self._gate.flush_audio():
            yield from self._accept_gated_audio(audio)
        yield self._finalize_recognizer(self._kaldi) if self._kaldi else [Hypothesis((), 0.0)]

    def _has_open_utterance(self) -> bool:
        return self._position_bytes > self._utterance_start_bytes

    def _accept_gated_audio(self, audio: GatedAudio) -> Iterator[NBest]:
        pcm, self._warmup_buffer = self._warmup_buffer + audio.pcm, b""
        self._position_bytes = audio.start_byte + len(audio.pcm) - len(pcm)
        if self._has_warmup and not self._kaldi:
            if len(pcm) < WARMUP_CHUNK_COUNT * CHUNK_BYTES and not audio.is_final:
                self._warmup_buffer = pcm
                return
            pcm = self._run_warmup(pcm)
        for start in range(0, len(pcm), STEP_BYTES):
            step = pcm[start : start + STEP_BYTES]
            kaldi = self._kaldi = self._kaldi or self._pool.acquire_recognizer()
            is_endpoint = kaldi.accept_audio(step, self._position_bytes)
            self._position_bytes += len(step)
            if is_endpoint:
                yield self._read_result(kaldi, is_final=False)
                if self._position_bytes - self._recognizer_start_bytes > MAX_RECOGNIZER_BYTES:
                    yield self._finalize_recognizer(kaldi)

    def _run_warmup(self, pcm: bytes) -> bytes:
        """Decode whole chunks of `pcm`, restart it, and return the part that is still to be fed."""
        chunk_count = min(len(pcm) // CHUNK_BYTES, WARMUP_CHUNK_COUNT)
        if not chunk_count:
            return pcm
        kaldi = self._kaldi = self._pool.acquire_recognizer()
        # The look-ahead makes Kaldi decode the last chunk, but not yet the restarted audio.
        warmup_pcm = pcm[: chunk_count * CHUNK_BYTES] + pcm[:LOOK_AHEAD_BYTES]
        kaldi.accept_audio(warmup_pcm, self._position_bytes)
        kaldi.recognizer.Reset()
        self._position_bytes += LOOK_AHEAD_BYTES
        return pcm[LOOK_AHEAD_BYTES:]

    def _finalize_recognizer(self, kaldi: _PooledRecognizer) -> NBest:
        # Just after an endpoint, FinalResult alone would keep the audio and the speaker's state.
        kaldi.recognizer.AcceptWaveform(b"")
        nbest = self._read_result(kaldi, is_final=True)
        self._kaldi, self._recognizer_start_bytes = None, self._position_bytes
        self._pool.release_recognizer(kaldi)
        return nbest

    def _read_result(self, kaldi: _PooledRecognizer, *, is_final: bool) -> NBest:
        """End the utterance. If none of its words overlaps speech, it is empty."""
        recognizer = kaldi.recognizer
        recognizer.SetMaxAlternatives(self._nbest_size)
        result = parse_json(recognizer.FinalResult() if is_final else recognizer.Result())
        self._utterance_start_bytes = self._position_bytes
        offset_s = (self._position_bytes - kaldi.fed_bytes) / BYTES_PER_S
        nbest = [
            Hypothesis(self._parse_words(alternative, offset_s), alternative.get("confidence", 0.0))
            for alternative in result.get("alternatives") or [result]
        ]
        words = (word for hypothesis in nbest for word in hypothesis.words)
        has_speech = any(self._gate.has_speech(word.start_s, word.end_s) for word in words)
        return nbest if has_speech else [Hypothesis((), 0.0)]

    def _parse_words(self, alternative: dict[str, Any], offset_s: float) -> tuple[Word, ...]:
        words = []
        for entry in alternative.get("result", ()):
            text, confidence = entry["word"], entry.get("conf", 1.0)
            start_s = max(0.0, round(entry["start"] + offset_s, 2))
            end_s = round(entry["end"] + offset_s, 2)
            if " " in text:  # a hotword phrase that is one token in the graph
                words += distribute_time_span(text.split(), start_s, end_s, confidence)
            elif text != self._dropped_word:
                words.append(Word(text, start_s, end_s, confidence))
        return tuple(words)


def parse_json(text: str) -> dict[str, Any]:
    """Parse a result of Vosk's, which has decimal commas after `setlocale` in some locales."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return json.loads(_FLOAT_PATTERN.sub(r"\1.", text))
