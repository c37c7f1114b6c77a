"""Print a peer's transcript of a 16 kHz WAV file, for bench_peers.py. It does not import asradapt.

Usage: run_peer.py WAV [FASTER_WHISPER_MODEL]   (without a model, Transformers' Parakeet)
"""

import os
import sys

import numpy as np

MIN_SEGMENT_SAMPLES, MAX_SEGMENT_SAMPLES = 14 * 16_000, 28 * 16_000
_LEVEL_WINDOW_SAMPLES = 3200


def split_samples(samples):
    """Cut at the quietest point between the minimum and the maximum length."""
    while len(samples) > MAX_SEGMENT_SAMPLES:
        windows = samples[MIN_SEGMENT_SAMPLES:MAX_SEGMENT_SAMPLES].reshape(
            -1, _LEVEL_WINDOW_SAMPLES
        )
        cut = MIN_SEGMENT_SAMPLES + int(
            (np.argmin(windows.var(axis=1)) + 0.5) * _LEVEL_WINDOW_SAMPLES
        )
        yield samples[:cut]
        samples = samples[cut:]
    yield samples


def main(path, whisper_model=None):
    import soundfile

    samples = soundfile.read(path, dtype="int16")[0]
    if whisper_model:
        from faster_whisper import WhisperModel

        model = WhisperModel(whisper_model, "cpu", compute_type="int8", cpu_threads=os.cpu_count())
        segments, _ = model.transcribe(samples.astype(np.float32) / 32768, language="en")
        print(*(segment.text for segment in segments))
        return
    from transformers_parakeet import TransformersParakeet

    segments = split_samples(samples)
    print(*map(TransformersParakeet().transcribe_samples, segments))


if __name__ == "__main__":
    main(*sys.argv[1:])
