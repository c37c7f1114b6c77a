"""Checking Whisper's output against the VAD, for skipped speech and hallucinated sentences."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from asradapt.sound.pcm import SAMPLE_RATE
from asradapt.sound.vad import FRAME_S, FRAME_SAMPLES, SPEECH_PROB, VoiceActivityDetector
from asradapt.text.word import Word

_MARGIN_S = 0.5  # allows for the error of word times
_VAD_LAG_S = 0.1
_MIN_WORD_S = 0.1
_MIN_SKIPPED_SPEECH_S = 1.0
_MAX_S_PER_CHARACTER = 0.5


class SpeechActivity:
    """The times of the speech frames in one window of audio."""

    def __init__(self, samples: NDArray[np.int16]) -> None:
        frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
        is_speech = VoiceActivityDetector().score_frames(frames) >= SPEECH_PROB
        self._speech_times_s = FRAME_S * np.flatnonzero(is_speech)
        self._duration_s = len(samples) / SAMPLE_RATE

    def find_speech_start_s(self, words: Sequence[Word]) -> float | None:
        """Return the start of the speech near `words`; None if they were hallucinated."""
        start_s, end_s = words[0].start_s - _MARGIN_S, words[-1].end_s + _MARGIN_S
        onset_s = self._find_onset_s(start_s, end_s, _MIN_WORD_S)
        return None if onset_s is None else onset_s - _VAD_LAG_S

    def find_first_skip(self, words: Sequence[Word]) -> int | None:
        """If Whisper stopped early or omitted speech, return the number of words before that."""
        # The alignment often stretches the neighboring words over the omitted speech.
        starts_s = [0.0] + [
            min(word.end_s, word.start_s + _MAX_S_PER_CHARACTER * len(word.text)) + _MARGIN_S
            for word in words
        ]
        ends_s = [*(word.start_s - _MARGIN_S for word in words), self._duration_s]
        for index, (start_s, end_s) in enumerate(zip(starts_s, ends_s, strict=True)):
            if self._find_onset_s(start_s, end_s, _MIN_SKIPPED_SPEECH_S) is not None:
                return index - 1 if index and start_s < words[index - 1].end_s else index
        return None

    def _find_onset_s(self, start_s: float, end_s: float, min_speech_s: float) -> float | None:
        """Return the first time in the range with `min_speech_s` of speech in twice that time."""
        times_s = self._speech_times_s[slice(*self._speech_times_s.searchsorted([start_s, end_s]))]
        last_times_s = times_s[round(min_speech_s / FRAME_S) - 1 :]
        first_times_s = times_s[: len(last_times_s)]
        onsets_s = first_times_s[last_times_s - first_times_s < 2 * min_speech_s]
        return float(onsets_s[0]) if len(onsets_s) else None
