"""Causal language models of other architectures, run by Hugging Face Transformers."""

from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.inference.hub import summarize_error
from asradapt.inference.session import KvCache, to_additive_mask


class TransformersBackend:
    def __init__(self, directory: Path) -> None:
        self._torch = import_module("torch")
        self._transformers = import_module("transformers")
        self.empty_cache: KvCache = []
        try:
            self._model = self._transformers.AutoModelForCausalLM.from_pretrained(
                directory, dtype=self._torch.float32, use_safetensors=True, trust_remote_code=False
            )
            self._validate_mask_support()
        except Exception as error:  # each architecture raises different exceptions
            raise AsradaptError(
                f"{directory}: cannot rescore with this model ({summarize_error(error)}). "
                "Choose a causal transformer, such as SmolLM2, Qwen or GPT-2."
            ) from error

    def _validate_mask_support(self) -> None:
        """Recurrent and bidirectional models ignore the mask, and would score wrongly."""
        causal_mask = np.tri(2, dtype=bool)
        expected, _ = self.extend_cache(
            [], np.array([5, 6]), np.array([0, 1]), causal_mask, np.array([1])
        )
        _, kv_cache = self.extend_cache(
            [], np.array([5, 7]), np.array([0, 1]), causal_mask, np.array([1])
        )
        branch_mask = np.array([[True, False, True]])
        actual, _ = self.extend_cache(
            kv_cache, np.array([6]), np.array([1]), branch_mask, np.array([0])
        )
        if not np.allclose(expected, actual, atol=0.01):
            raise ValueError("it ignores the attention mask")

    def extend_cache(
        self,
        kv_cache: KvCache,
        tokens: NDArray,
        positions: NDArray,
        mask: NDArray,
        output_indices: NDArray,
    ) -> tuple[NDArray, KvCache]:
        def to_batch(array: NDArray) -> object:
            return self._torch.from_numpy(array)[None]

        cache = self._transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(kv_cache[::2], kv_cache[1::2], strict=True)):
            cache.update(to_batch(keys), to_batch(values), layer)
        with self._torch.inference_mode():
            logits = self._model(
                input_ids=to_batch(tokens),
                position_ids=to_batch(positions),
                attention_mask=to_batch(to_additive_mask(mask)[None]),
                cache=cache,
                use_cache=True,
            ).logits[0]
        present = [part[0].numpy() for layer in cache.layers for part in (layer.keys, layer.values)]
        return logits[output_indices].log_softmax(-1).numpy(), present
