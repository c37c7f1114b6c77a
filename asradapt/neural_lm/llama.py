"""Language models of the Llama architecture (SmolLM2 among them), in int8 and without PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asradapt.inference.hub import get_converted_directory, read_model_config
from asradapt.inference.session import KvCache, OnnxSession, create_empty_cache, to_additive_mask


def _get_rope_parameters(config: dict[str, Any]) -> dict[str, Any]:
    """Transformers 5 saves these under one key, and earlier versions under two."""
    parameters = config.get("rope_parameters") or config.get("rope_scaling") or {}
    rope_type = parameters.get("type", "default")
    return {"rope_type": rope_type, "rope_theta": config.get("rope_theta", 1e4), **parameters}


def _get_head_size(config: dict[str, Any]) -> int:
    return config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]


def _get_kv_head_count(config: dict[str, Any]) -> int:
    return config.get("num_key_value_heads") or config["num_attention_heads"]


def is_llama(config: dict[str, Any]) -> bool:
    return (
        config.get("model_type") in ("llama", "qwen2")
        and config.get("hidden_act") == "silu"
        and _get_rope_parameters(config)["rope_type"] == "default"
        and "quantization_config" not in config
    )


def _export_onnx(source: Path, target: Path) -> None:
    from asradapt.inference.graph_builder import Checkpoint, GraphBuilder, Quantized

    config = read_model_config(source)
    width, head_count = config["hidden_size"], config["num_attention_heads"]
    kv_head_count, head_size = _get_kv_head_count(config), _get_head_size(config)
    builder = GraphBuilder(Checkpoint(source), target / "model.onnx")
    mask, cos, sin = builder.add_input("mask"), builder.add_input("cos"), builder.add_input("sin")
    rotate_half = np.kron([[0, 1], [-1, 0]], np.eye(head_size // 2)).astype(np.float32)

    def add_rms_norm(name: str, rows: str) -> Quantized:
        scale, epsilon = builder.weights[f"{name}.weight"], config["rms_norm_eps"]
        rows = builder.add_op("SimplifiedLayerNormalization", rows, scale, epsilon=epsilon, axis=-1)
        return builder.quantize_rows(rows, width)

    def add_rope(vectors: str) -> str:
        rotated = builder.add_op("MatMul", vectors, rotate_half)
        return builder.add_op(
            "Add", builder.add_op("Mul", vectors, cos), builder.add_op("Mul", rotated, sin)
        )

    def add_attention(layer: int, rows: Quantized) -> str:
        name = f"model.layers.{layer}.self_attn"
        queries = add_rope(
            builder.split_heads(builder.add_linear(f"{name}.q_proj", rows), head_count)
        )
        keys = add_rope(
            builder.split_heads(builder.add_linear(f"{name}.k_proj", rows), kv_head_count)
        )
        values = builder.split_heads(builder.add_linear(f"{name}.v_proj", rows), kv_head_count)
        keys, values = (
            builder.append_to_cache(2 * layer, keys),
            builder.append_to_cache(2 * layer + 1, values),
        )
        grouped = builder.add_op(
            "Reshape", queries, [kv_head_count, -1, head_size]
        )  # grouped-query attention
        context = builder.add_op(
            "MatMul", builder.add_attention_weights(grouped, keys, head_size, mask), values
        )
        joined = builder.join_heads(builder.add_op("Reshape", context, [head_count, -1, head_size]))
        return builder.add_linear(
            f"{name}.o_proj", builder.quantize_rows(joined, head_count * head_size)
        )

    def add_feed_forward(name: str, rows: Quantized) -> str:
        gate = builder.add_op(
            "QuickGelu", builder.add_linear(f"{name}.gate_proj", rows), alpha=1.0
        )  # SiLU
        inner = builder.add_op("Mul", gate, builder.add_linear(f"{name}.up_proj", rows))
        return builder.add_linear(
            f"{name}.down_proj", builder.quantize_rows(inner, config["intermediate_size"])
        )

    state = builder.add_embedding("model.embed_tokens", builder.add_index_input("tokens"))
    for layer in range(config["num_hidden_layers"]):
        name = f"model.layers.{layer}"
        rows = add_rms_norm(f"{name}.input_layernorm", state)
        state = builder.add_op("Add", state, add_attention(layer, rows))
        rows = add_rms_norm(f"{name}.post_attention_layernorm", state)
        state = builder.add_op("Add", state, add_feed_forward(f"{name}.mlp", rows))
    rows = add_rms_norm(
        "model.norm", builder.add_op("Gather", state, builder.add_index_input("output_indices"))
    )
    head = "lm_head" if "lm_head.weight" in builder.weights else "model.embed_tokens"
    builder.add_output("log_probs", builder.add_op("LogSoftmax", builder.add_logits(head, rows)))
    builder.save_graph()


class LlamaBackend:
    def __init__(self, directory: Path) -> None:
        config = read_model_config(directory)
        self._session = OnnxSession(get_converted_directory(directory, _export_onnx) / "model.onnx")
        head_size = _get_head_size(config)
        self._queries_per_kv_head = config["num_attention_heads"] // _get_kv_head_count(config)
        frequencies = _get_rope_parameters(config)["rope_theta"] ** -(
            np.arange(0, head_size, 2) / head_size
        )
        self._radians_per_token = np.tile(frequencies, 2)
        self.empty_cache = create_empty_cache(
            config["num_hidden_layers"], _get_kv_head_count(config), head_size
        )

    def extend_cache(
        self,
        kv_cache: KvCache,
        tokens: NDArray,
        positions: NDArray,
        mask: NDArray,
        output_indices: NDArray,
    ) -> tuple[NDArray, KvCache]:
        angles = np.outer(positions, self._radians_per_token)
        outputs, kv_cache = self._session.extend_cache(
            kv_cache,
            tokens=tokens,
            output_indices=output_indices,
            mask=np.tile(to_additive_mask(mask), (self._queries_per_kv_head, 1)),
            cos=np.cos(angles).astype(np.float32),
            sin=np.sin(angles).astype(np.float32),
        )
        return outputs["log_probs"], kv_cache
