"""The mel filter bank of the neural acoustic models."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from asradapt.sound.pcm import SAMPLE_RATE


def build_mel_filters(band_count: int, fft_size: int) -> NDArray[np.float32]:
    """Return equal-area triangles on Slaney's scale: linear to 1 kHz (15 mel), then logarithmic."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / log_step, band_count + 2)
    edges_hz = 1000 * np.where(mels < 15, mels / 15, np.exp(log_step * (mels - 15)))
    bins_hz = np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE)
    triangles = [
        np.interp(bins_hz, corners, [0, 2 / (corners[2] - corners[0]), 0])
        for corners in sliding_window_view(edges_hz, 3)
    ]
    return np.array(triangles, np.float32)
