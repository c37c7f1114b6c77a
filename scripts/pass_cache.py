"""Disk caches of Parakeet's encoder and of its first pass, for runs that vary only the search.

Delete `encoder-output` or `first-pass` under .cache/benchmarks after changing either.
"""

import hashlib
import pickle

import numpy as np
from benchmark import WORK

from asradapt.engines.parakeet import decoder
from asradapt.engines.parakeet.model import ParakeetModel

_encode_audio, _decode_first_pass = ParakeetModel.encode_audio, decoder.decode_first_pass


def install_pass_caches(profile_name: str) -> None:
    """Cache the first pass under `profile_name`, until the next call."""

    def encode_cached(model, samples):
        path = _get_cache_path("encoder-output", samples.tobytes()).with_suffix(".npy")
        if not path.exists():
            np.save(path, _encode_audio(model, samples))
        return np.load(path)

    def decode_cached(engine, segment):
        path = _get_cache_path(f"first-pass/{profile_name}", segment.pcm)
        if not path.exists():
            path.write_bytes(pickle.dumps(_decode_first_pass(engine, segment)))
        return pickle.loads(path.read_bytes())

    ParakeetModel.encode_audio, decoder.decode_first_pass = encode_cached, decode_cached


def _get_cache_path(directory_name: str, audio: bytes):
    (WORK / directory_name).mkdir(parents=True, exist_ok=True)
    return WORK / directory_name / hashlib.sha256(audio).hexdigest()[:24]
