"""The converted model, against reference.npz from scripts/transformers_parakeet.py."""

from pathlib import Path

import numpy as np
import pytest

from asradapt.decoding.transducer import search_greedy
from asradapt.engines.parakeet.download import get_model_directory
from asradapt.engines.parakeet.features import MIN_SAMPLES, compute_features
from asradapt.engines.parakeet.model import ParakeetModel, SegmentScorer
from asradapt.sound.pcm import pcm_to_samples

REFERENCE = np.load(Path(__file__).with_name("reference.npz"))


@pytest.fixture(scope="module")
def frames(unbiased, phrase):
    return unbiased.engine.model.encode_audio(pcm_to_samples(phrase))


def decode_text(model, frames):
    token_ids = [emission.token_id for emission in search_greedy(SegmentScorer(model, frames))]
    return " ".join(word for word, _ in model.vocabulary.split_words(token_ids))


def test_features_match_transformers(phrase):
    features = compute_features(pcm_to_samples(phrase))
    np.testing.assert_allclose(features, REFERENCE["features"], atol=5e-3)


def test_encoder_matches_transformers(frames):
    expected = REFERENCE["frames"].astype(np.float32)
    assert np.linalg.norm(frames - expected) < 0.1 * np.linalg.norm(
        expected - expected.mean(axis=0)
    )


def test_greedy_tokens_match_transformers(unbiased, frames):
    emissions = search_greedy(SegmentScorer(unbiased.engine.model, frames))
    assert [emission.token_id for emission in emissions] == REFERENCE["token_ids"].tolist()


def test_shortest_segment_has_one_frame(unbiased, phrase):
    frames = unbiased.engine.model.encode_audio(pcm_to_samples(phrase)[-MIN_SAMPLES:])
    assert frames.shape == (1, 640)
    assert np.isfinite(frames).all()


def test_language_masks_other_alphabets(unbiased, frames):
    """A bias towards Cyrillic tokens stands in for the short clips that the model writes so."""
    texts = {}
    for lang in (None, "en"):
        model = ParakeetModel(get_model_directory(), lang)
        is_cyrillic = [any("а" <= c <= "я" for c in text) for text in model.vocabulary.token_texts]
        run_graph = model.joint.run_graph

        def run_biased(run_graph=run_graph, is_cyrillic=is_cyrillic, **inputs):
            outputs = run_graph(**inputs)
            is_emitting = outputs["tokens"].argmax(axis=1) < len(is_cyrillic)
            outputs["tokens"][:, :-1] += 40 * np.outer(is_emitting, is_cyrillic)
            return outputs

        model.joint.run_graph = run_biased
        texts[lang] = decode_text(model, frames)
    assert not texts[None].isascii()
    assert texts["en"] == decode_text(unbiased.engine.model, frames)
