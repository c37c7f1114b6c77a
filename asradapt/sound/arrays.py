"""Converting a NumPy array of samples to 16 kHz mono PCM."""

from collections.abc import Iterator

import numpy as np

from asradapt.sound.errors import UndecodableAudioError
from asradapt.sound.pcm import Mixer, Resampler

MAX_CHANNELS = 64
_BLOCK_SAMPLES = 2**16
_INT16_SCALE = 2**15


def convert_array(samples: np.ndarray, sample_rate: int | None, name: str) -> Iterator[bytes]:
    """Yield the PCM of a 1-D array, or of a 2-D array whose shorter axis is the channels."""
    if sample_rate is None:
        raise UndecodableAudioError(f"{name}: no sample rate. Pass it in Hz as `rate`.")
    if not samples.size:
        raise UndecodableAudioError(f"{name}: it is empty. Pass at least one sample.")
    if not (samples.ndim == 1 or (samples.ndim == 2 and min(samples.shape) <= MAX_CHANNELS)):
        raise UndecodableAudioError(
            f"{name}: shape {samples.shape} is not audio. Pass (samples,) or (samples, channels), "
            f"with up to {MAX_CHANNELS} channels."
        )
    frames = samples.reshape(len(samples), -1)
    frames = frames.T if frames.shape[1] > frames.shape[0] else frames
    zero_level, full_scale = _get_sample_range(samples, name)
    mixer, resampler = Mixer(frames.shape[1]), Resampler(sample_rate)
    for start in range(0, len(frames), _BLOCK_SAMPLES):
        block = frames[start : start + _BLOCK_SAMPLES].astype(np.float32)
        block = ((block - zero_level) * (_INT16_SCALE / full_scale)).round()
        pcm = block.clip(-_INT16_SCALE, _INT16_SCALE - 1).astype("<i2").tobytes()
        yield resampler.resample_pcm(mixer.mix_to_mono(pcm))
    yield resampler.resample_pcm(b"", last=True)


def _get_sample_range(samples: np.ndarray, name: str) -> tuple[int, float]:
    """Return the value of silence and the amplitude of full scale."""
    match samples.dtype.kind, samples.dtype.itemsize:
        case "f", _:
            peak = max(float(samples.max()), -float(samples.min()))
            if not np.isfinite(peak):
                raise UndecodableAudioError(f"{name}: it has NaN or infinite samples. Remove them.")
            return 0, max(peak, 1.0)  # floats are often on the int16 scale, and must not clip
        case "i", (1 | 2 | 4) as byte_count:
            return 0, 2 ** (8 * byte_count - 1)
        case "u", 1:
            return 128, 128
    raise UndecodableAudioError(
        f"{name}: dtype {samples.dtype} is not a sample format. Convert it to int16 or float32."
    )
