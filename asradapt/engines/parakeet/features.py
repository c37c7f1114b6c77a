"""Parakeet's input features: a log mel spectrogram, normalized per segment."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse

from asradapt.sound.mel_filters import build_mel_filters

HOP_SAMPLES = 160
MIN_SAMPLES = 2 * HOP_SAMPLES  # the variance needs two frames
_FFT_SIZE, _WINDOW_SAMPLES, _BAND_COUNT = 512, 400, 128
_PREEMPHASIS = 0.97
_WINDOW = np.pad(np.hanning(_WINDOW_SAMPLES), (_FFT_SIZE - _WINDOW_SAMPLES) // 2).astype(np.float32)
# A dense product would start BLAS threads, which compete with the encoder's.
_MEL_FILTERS = sparse.csr_array(build_mel_filters(_BAND_COUNT, _FFT_SIZE))


def compute_features(samples: NDArray[np.int16]) -> NDArray[np.float32]:
    """Return [frame, mel band] for at least `MIN_SAMPLES` of 16 kHz audio."""
    signal = samples.astype(np.float32) / 32768
    signal[1:] -= _PREEMPHASIS * signal[:-1]
    frames = sliding_window_view(np.pad(signal, _FFT_SIZE // 2), _FFT_SIZE)[::HOP_SAMPLES]
    spectrum = np.fft.rfft(frames[: len(samples) // HOP_SAMPLES] * _WINDOW)
    log_mel = np.log(_MEL_FILTERS @ (spectrum.real**2 + spectrum.imag**2).T + 2.0**-24).T
    features = (log_mel - log_mel.mean(axis=0)) / (log_mel.std(axis=0, ddof=1) + 1e-5)
    return np.ascontiguousarray(features, np.float32)
