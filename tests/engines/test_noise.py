"""Noise gives no text, and does not change the speech after it."""

import numpy as np
import pytest
from scipy.signal import lfilter

from asradapt import Recognizer
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import SAMPLE_RATE


def generate_noise(duration_s, amplitude, pole):
    """White noise for `pole` 0, and brown noise for a `pole` near 1."""
    samples = np.random.default_rng(0).normal(size=duration_s * SAMPLE_RATE)
    samples = lfilter([1], [1, -pole], samples)
    return (samples * amplitude / samples.std()).astype("<i2").tobytes()


@pytest.fixture(scope="module", params=["vosk-baseline", "vosk-live", "pocketsphinx"])
def recognizer(request, vosk_model, example_profile):
    if request.param == "pocketsphinx":
        return Recognizer(engine="pocketsphinx")
    is_live = request.param == "vosk-live"
    profile = example_profile if is_live else None
    return Recognizer(profile, engine="vosk", model=vosk_model, live=is_live)


@pytest.mark.parametrize(("amplitude", "pole"), [(80, 0.995), (3000, 0.995), (30, 0), (2000, 0)])
def test_noise_alone_gives_no_text(recognizer, amplitude, pole):
    assert not list(recognizer.recognize([generate_noise(20, amplitude, pole)]))


def test_speech_after_noise_is_one_utterance_with_its_first_word(recognizer, example_audio):
    speech = b"".join(read_audio(example_audio / "finance-3.flac"))
    [expected] = recognizer.recognize([speech])
    [actual] = recognizer.recognize([generate_noise(12, 80, 0.995) + speech])
    assert actual.words[0].text == expected.words[0].text
    assert actual.words[0].start_s == pytest.approx(expected.words[0].start_s + 12, abs=0.1)
    assert actual.words[-1].end_s == pytest.approx(expected.words[-1].end_s + 12, abs=0.1)
