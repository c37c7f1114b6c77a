"""Sentence vectors from a small neural encoder, for `segment --neural`."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.inference.hub import load_tokenizer, resolve_model_directory
from asradapt.inference.session import OnnxSession

# The segmenter's weights are fitted to this model's vectors, so it cannot be swapped for another.
MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_LANGUAGE = "en"
ONNX_FILENAME = "onnx/model_quantized.onnx"
MAX_TOKENS = 64


class SentenceEncoder:
    def __init__(self, lang: str) -> None:
        if lang != MODEL_LANGUAGE:
            raise AsradaptError(f"{MODEL} reads English only, not {lang}. Omit --neural.")
        directory = resolve_model_directory(MODEL, ("tokenizer.json", ONNX_FILENAME))
        self._tokenizer = load_tokenizer(directory)
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._session = OnnxSession(directory / ONNX_FILENAME)
        # The segmenter's windows overlap.
        self._encode_cached = lru_cache(maxsize=20_000)(self._encode_sentence)

    def __call__(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        return np.array([self._encode_cached(sentence) for sentence in sentences])

    def _encode_sentence(self, sentence: str) -> NDArray[np.float32]:
        # Not batched: int8 scales are computed per batch, so results would depend on the batch.
        ids = np.array([self._tokenizer.encode(sentence).ids], np.int64)
        outputs = self._session.run_graph(
            input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=np.zeros_like(ids)
        )
        vector = outputs["last_hidden_state"][0].mean(axis=0)
        return vector / np.linalg.norm(vector)
