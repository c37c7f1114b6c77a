"""The ONNX export against stored outputs of Transformers."""

import json

import numpy as np
import pytest
from make_reference_values import REFERENCE_PATH, SPECTROGRAM_STRIDES

from asradapt.inference.session import to_additive_mask
from asradapt.sound.pcm import pcm_to_samples

REFERENCE = json.loads(REFERENCE_PATH.read_bytes())["whisper"]


def test_spectrogram_matches_transformers(baseline_recognizer, samples):
    model, (band_stride, frame_stride) = baseline_recognizer.engine.model, SPECTROGRAM_STRIDES
    spectrogram = model.compute_spectrogram(pcm_to_samples(samples["finance-3"][0]))
    expected = np.array(REFERENCE["spectrogram"])
    assert spectrogram[::band_stride, :700:frame_stride] == pytest.approx(expected, abs=1e-3)


def test_token_probs_match_transformers(baseline_recognizer, samples):
    model, tokens = baseline_recognizer.engine.model, np.array(REFERENCE["tokens"])
    outputs, _ = model.decoder.extend_cache(
        model.empty_cache,
        tokens=tokens,
        positions=np.arange(len(tokens)),
        mask=to_additive_mask(np.tri(len(tokens), dtype=bool)),
        **model.encode_audio(pcm_to_samples(samples["finance-3"][0])),
    )
    log_probs = np.take_along_axis(outputs["log_probs"], np.array(REFERENCE["top_tokens"]), 1)
    errors = np.abs(np.exp(log_probs) - np.exp(REFERENCE["top_log_probs"]))
    assert errors.sum(axis=1).mean() < 0.05
    assert model.tokenizer.id_to_token(model.no_speech_token) in ("<|nocaptions|>", "<|nospeech|>")
