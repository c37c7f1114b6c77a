"""Dictation with the default engine: the time from the end of speech to the final text.

Utterances of 4 to 6 s from the jargon set are fed to a live session in real time, over faint noise.
"""

import os
import time

import numpy as np
from benchmark import print_table
from data_sets import add_noise, get_speech_profile, read_speech_samples
from make_speech import PADDING_S
from vosk_test_model import get_vosk_test_model

from asradapt import Recognizer
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import SAMPLE_RATE, pcm_to_samples

UTTERANCE_COUNT = 10
CHUNK_SAMPLES = SAMPLE_RATE // 20
TRAILING_SILENCE_S, SNR_DB = 1.2, 40


def measure_latency_s(session, samples):
    speech_end_s = len(samples) / SAMPLE_RATE - PADDING_S
    samples = np.pad(samples, (0, round(TRAILING_SILENCE_S * SAMPLE_RATE)))
    samples = add_noise(samples, SNR_DB, np.random.default_rng(0))
    started_s, final_s = time.perf_counter(), np.nan
    for end in range(CHUNK_SAMPLES, len(samples), CHUNK_SAMPLES):
        time.sleep(max(0, started_s + end / SAMPLE_RATE - time.perf_counter()))
        if session.accept_audio(samples[end - CHUNK_SAMPLES : end].tobytes()):
            final_s = time.perf_counter() - started_s
    return final_s - speech_end_s


def main():
    os.environ["ASRADAPT_MODEL"] = str(get_vosk_test_model())
    recordings = (b"".join(read_audio(sample.audio)) for sample in read_speech_samples("jargon"))
    signals = [s for s in map(pcm_to_samples, recordings) if 4.5 < len(s) / SAMPLE_RATE < 6.5]
    session = Recognizer(
        get_speech_profile("jargon"), engine="parakeet", live=True
    ).create_session()
    session.load_decoder()
    latencies_s = [measure_latency_s(session, signal) for signal in signals[:UTTERANCE_COUNT]]
    figures = (f"{value:.2f}" for value in np.quantile(latencies_s, [0, 0.5, 1]))
    print_table(
        ["Utterances", "Shortest s", "Median s", "Longest s"], [[len(latencies_s), *figures]]
    )


if __name__ == "__main__":
    main()
