import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from asradapt.sound.chunking import MAX_SEGMENT_S, split_at_silences
from asradapt.sound.pcm import BYTES_PER_S, Resampler, pcm_to_samples


@given(st.lists(st.integers(0, 8820), max_size=8))
def test_resampling_is_independent_of_chunk_boundaries(offsets):
    tone = (8000 * np.sin(np.arange(4410) / 9)).astype("<i2")
    pcm, resampler, offsets = tone.tobytes(), Resampler(44100), sorted(offsets)
    spans = zip([0, *offsets], [*offsets, None], strict=True)
    chunks = [resampler.resample_pcm(pcm[start:end]) for start, end in spans]
    resampled = pcm_to_samples(b"".join(chunks) + resampler.resample_pcm(b"", last=True))
    assert resampled == pytest.approx(soxr.resample(tone.astype(np.float32), 44100, 16000), abs=1)


def test_one_hour_is_split_at_silences_without_loss():
    noise = np.random.default_rng(0).integers(-9000, 9000, 19 * 16000, "<i2").tobytes()
    period = noise + bytes(BYTES_PER_S)
    position_s = 0.0
    for segment in split_at_silences(period for _ in range(180)):
        assert segment.start_s == pytest.approx(position_s)
        assert segment.start_s == 0 or 19.2 <= segment.start_s % 20 <= 19.8
        assert segment.duration_s <= MAX_SEGMENT_S
        position_s += segment.duration_s
    assert position_s == pytest.approx(3600)
