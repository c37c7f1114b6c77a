"""Endpointing: splitting a stream of audio into speech segments by declarative rules."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_BYTES
from asradapt.sound.vad import FRAME_S, FRAME_SAMPLES, VoiceActivityDetector

DEFAULT_PAUSE_S = 0.6

# A segment opens on a few frames above the first threshold, and the second extends it both ways.
# Both are below Silero's usual 0.5: decoding noise costs time, but dropping speech loses words.
_ONSET_PROB, _CONTINUATION_PROB = 0.35, 0.15
_ONSET_FRAMES, _ONSET_WINDOW_FRAMES = 2, 4
_MAX_LOOKBACK_FRAMES = 60  # retained while no segment is open
_SPLIT_WINDOW_FRAMES = 7  # longer than the closure of a stop consonant
_SPEECH_PENALTY_DB = 20  # added to a split point's level at speech probability 1
_FRAME_BYTES = FRAME_SAMPLES * SAMPLE_BYTES
_MAX_BATCH_BYTES = 256 * _FRAME_BYTES  # bounds the VAD's temporary arrays


@dataclass(frozen=True)
class SpeechSegment:
    start_s: float  # from the first sample of the stream
    pcm: bytes

    @property
    def duration_s(self) -> float:
        return len(self.pcm) / BYTES_PER_S

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s


class EndpointRule(NamedTuple):
    """A segment of at least `min_duration_s` ends after `trailing_silence_s` without speech."""

    min_duration_s: float
    trailing_silence_s: float


@dataclass(frozen=True)
class EndpointConfig:
    """A segment ends when any rule matches, or at the quietest point of its maximum length."""

    rules: tuple[EndpointRule, ...]
    min_split_s: float = 14.0  # the earliest forced split
    max_duration_s: float = 28.0  # Parakeet drops sentences from longer segments
    leading_padding_s: float = 0.5  # in noise, the VAD's onset can be 0.4 s late
    trailing_padding_s: float = 0.25

    @classmethod
    def for_live_audio(cls, pause_s: float | None = None) -> Self:
        """A segment ends after `pause_s` of silence, or after less once it is long."""
        pause_s = DEFAULT_PAUSE_S if pause_s is None else pause_s
        return cls((EndpointRule(0, pause_s), EndpointRule(12, 0.45), EndpointRule(20, 0.25)))

    @classmethod
    def for_files(cls) -> Self:
        """Segments of about 10 to 28 s, which give a recognizer context."""
        return cls((EndpointRule(0, 2.0), EndpointRule(10, 0.5), EndpointRule(20, 0.25)))


def _count_frames(duration_s: float) -> int:
    return round(duration_s / FRAME_S)


class SpeechSegmenter:
    """Segments one stream of 16 kHz mono 16-bit PCM, in chunks of any size.

    Segments are in order and never overlap. Audio without speech is in none of them.
    """

    def __init__(self, config: EndpointConfig) -> None:
        self._config = config
        self._max_frame_count = int(config.max_duration_s / FRAME_S)
        self._vad = VoiceActivityDetector()
        self._pcm = bytearray()  # the scored frames, and then the audio that is not yet scored
        self._discarded_byte_count = 0
        self._speech_probs: list[float] = []  # of each scored frame in `_pcm`
        self._speech_end: int | None = None  # a frame index; None while no segment is open

    def accept_audio(self, pcm: bytes) -> list[SpeechSegment]:
        """Append `pcm` to the stream, and return the segments that it completes."""
        segments = []
        for offset in range(0, len(pcm), _MAX_BATCH_BYTES):
            self._pcm += pcm[offset : offset + _MAX_BATCH_BYTES]
            frames = self._get_frames(len(self._speech_probs), len(self._pcm) // _FRAME_BYTES)
            for prob in self._vad.score_frames(frames).tolist():
                self._speech_probs.append(prob)
                if self._speech_end is None:
                    self._detect_onset()
                elif segment := self._detect_endpoint(self._speech_end):
                    segments.append(segment)
        return segments

    def flush_audio(self) -> list[SpeechSegment]:
        """End the open segment, if there is one. More audio may follow."""
        speech_end, self._speech_end = self._speech_end, None
        rest = self._pop_audio(len(self._pcm) // SAMPLE_BYTES * SAMPLE_BYTES)
        if speech_end is None:
            return []
        end = speech_end + _count_frames(self._config.trailing_padding_s)
        return [SpeechSegment(rest.start_s, rest.pcm[: end * _FRAME_BYTES])]

    def get_provisional_segment(self) -> SpeechSegment | None:
        """Return the open segment as it will end if silence continues, once all of it is here."""
        if self._speech_end is None:
            return None
        endpoint, end = self._predict_endpoint(self._speech_end)
        if end > len(self._speech_probs) or endpoint > self._max_frame_count:
            return None
        start_s = self._discarded_byte_count / BYTES_PER_S
        return SpeechSegment(start_s, bytes(self._pcm[: end * _FRAME_BYTES]))

    @property
    def open_segment_start_s(self) -> float | None:
        """The start of the segment in progress; None between segments."""
        return None if self._speech_end is None else self._discarded_byte_count / BYTES_PER_S

    def _detect_onset(self) -> None:
        """Open a segment at the start of the buffer if the latest frames are speech."""
        probs = self._speech_probs
        if sum(prob >= _ONSET_PROB for prob in probs[-_ONSET_WINDOW_FRAMES:]) < _ONSET_FRAMES:
            self._pop_audio(max(0, len(probs) - _MAX_LOOKBACK_FRAMES) * _FRAME_BYTES)
            return
        padding = _count_frames(self._config.leading_padding_s)
        onset = len(probs)
        for index in reversed(range(len(probs))):
            if probs[index] >= _CONTINUATION_PROB and onset - index <= padding:
                onset = index
        self._pop_audio(max(0, onset - padding) * _FRAME_BYTES)
        self._speech_end = len(self._speech_probs)

    def _detect_endpoint(self, speech_end: int) -> SpeechSegment | None:
        config, frame_count = self._config, len(self._speech_probs)
        if self._speech_probs[-1] >= _CONTINUATION_PROB:
            self._speech_end = speech_end = frame_count
        endpoint, end = self._predict_endpoint(speech_end)
        if frame_count < endpoint:
            if frame_count < self._max_frame_count:
                return None
            padded_end = speech_end + _count_frames(config.trailing_padding_s)
            end = min(self._find_split_frame(), padded_end)
        self._speech_end = speech_end - end if speech_end > end else None
        return self._pop_audio(end * _FRAME_BYTES)

    def _predict_endpoint(self, speech_end: int) -> tuple[int, int]:
        """Return the frame at which a rule matches if silence continues, and the segment's end."""
        rules = [rule for rule in self._config.rules if speech_end * FRAME_S >= rule.min_duration_s]
        silence_s = min((r.trailing_silence_s for r in rules), default=self._config.max_duration_s)
        silence = math.ceil(silence_s / FRAME_S)
        # Speech may resume at once, so half of a short silence is left for the next segment.
        padding = min(_count_frames(self._config.trailing_padding_s), (silence + 1) // 2)
        return speech_end + silence, speech_end + padding

    def _find_split_frame(self) -> int:
        """Return the index of the quietest frame after `min_split_s`, preferring non-speech."""
        start = _count_frames(self._config.min_split_s)
        frames = self._get_frames(start, len(self._speech_probs))
        window = np.full(_SPLIT_WINDOW_FRAMES, 1 / _SPLIT_WINDOW_FRAMES)
        levels_db = 10 * np.log10(1 + np.convolve(frames.var(axis=1), window, "valid"))
        probs = np.convolve(self._speech_probs[start:], window, "valid")
        return start + int(np.argmin(levels_db + _SPEECH_PENALTY_DB * probs)) + len(window) // 2

    def _get_frames(self, start: int, end: int) -> np.ndarray:
        pcm = self._pcm[start * _FRAME_BYTES : end * _FRAME_BYTES]
        return np.frombuffer(pcm, "<i2").reshape(-1, FRAME_SAMPLES)

    def _pop_audio(self, byte_count: int) -> SpeechSegment:
        """Remove and return the start of the buffer: whole frames, or all scored ones and more."""
        start_s = self._discarded_byte_count / BYTES_PER_S
        segment = SpeechSegment(start_s, bytes(self._pcm[:byte_count]))
        del self._pcm[:byte_count], self._speech_probs[: byte_count // _FRAME_BYTES]
        self._discarded_byte_count += byte_count
        return segment
