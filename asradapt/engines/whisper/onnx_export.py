"""Builds the ONNX graphs of Whisper's encoder and decoder from its checkpoint."""

from pathlib import Path

from asradapt.inference.graph_builder import Checkpoint, GraphBuilder, Quantized
from asradapt.inference.hub import read_model_config


class _WhisperBuilder(GraphBuilder):
    def __init__(self, source: Path, target: Path, module_name: str) -> None:
        super().__init__(Checkpoint(source), target / f"{module_name}.onnx")
        self.config = read_model_config(source)
        self.width = self.config["d_model"]
        self.head_count = self.config[f"{module_name}_attention_heads"]
        self.feed_forward_width = self.config[f"{module_name}_ffn_dim"]

    def get_parameters(self, name: str) -> list:
        return [self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]]

    def add_layer_norm(self, name: str, rows: str) -> Quantized:
        rows = self.add_op("LayerNormalization", rows, *self.get_parameters(name))
        return self.quantize_rows(rows, self.width)

    def add_attention(self, name: str, state: str, context: str) -> str:
        rows = self.quantize_rows(context, self.width)
        return self.add_op("Add", state, self.add_linear(f"{name}.out_proj", rows))

    def add_feed_forward(self, name: str, state: str) -> str:
        inner = self.add_linear(
            f"{name}.fc1", self.add_layer_norm(f"{name}.final_layer_norm", state)
        )
        rows = self.quantize_rows(self.add_op("Gelu", inner), self.feed_forward_width)
        return self.add_op("Add", state, self.add_linear(f"{name}.fc2", rows))

    def add_head_projection(self, name: str, rows: Quantized) -> str:
        return self.split_heads(self.add_linear(name, rows), self.head_count)


def _build_encoder(builder: _WhisperBuilder) -> None:
    """Its outputs are the cross-attention keys and values of each decoder layer."""
    state = builder.add_input("spectrogram")
    for stride in (1, 2):
        filters = builder.get_parameters(f"model.encoder.conv{stride}")
        state = builder.add_op(
            "Gelu", builder.add_op("Conv", state, *filters, pads=[1, 1], strides=[stride])
        )
    state = builder.add_op("Transpose", builder.add_op("Squeeze", state, [0]))
    state = builder.add_op("Add", state, builder.weights["model.encoder.embed_positions.weight"])
    for layer in range(builder.config["encoder_layers"]):
        name = f"model.encoder.layers.{layer}"
        rows = builder.add_layer_norm(f"{name}.self_attn_layer_norm", state)
        parts = [builder.add_linear(f"{name}.self_attn.{part}_proj", rows) for part in "qkv"]
        batched = [builder.add_op("Unsqueeze", part, [0]) for part in parts]
        context = builder.add_op("MultiHeadAttention", *batched, num_heads=builder.head_count)
        state = builder.add_attention(
            f"{name}.self_attn", state, builder.add_op("Squeeze", context, [0])
        )
        state = builder.add_feed_forward(name, state)
    rows = builder.add_layer_norm("model.encoder.layer_norm", state)
    for layer in range(builder.config["decoder_layers"]):
        name = f"model.decoder.layers.{layer}.encoder_attn"
        keys = builder.add_head_projection(f"{name}.k_proj", rows)
        builder.add_output(
            f"keys{layer}", builder.add_op("Transpose", keys, perm=[0, 2, 1])
        )  # transposed once, instead of at every step
        builder.add_output(f"values{layer}", builder.add_head_projection(f"{name}.v_proj", rows))
    builder.save_graph()


def _build_decoder(builder: _WhisperBuilder, alignment_heads: list[list[int]]) -> None:
    head_size, mask = builder.width // builder.head_count, builder.add_input("mask")
    tokens = builder.add_embedding("model.decoder.embed_tokens", builder.add_index_input("tokens"))
    positions = builder.add_embedding(
        "model.decoder.embed_positions", builder.add_index_input("positions")
    )
    state, alignment_weights = builder.add_op("Add", tokens, positions), []
    for layer in range(builder.config["decoder_layers"]):
        name = f"model.decoder.layers.{layer}"
        rows = builder.add_layer_norm(f"{name}.self_attn_layer_norm", state)
        queries, keys, values = (
            builder.add_head_projection(f"{name}.self_attn.{part}_proj", rows) for part in "qkv"
        )
        keys, values = (
            builder.append_to_cache(2 * layer, keys),
            builder.append_to_cache(2 * layer + 1, values),
        )
        context = builder.add_op(
            "MatMul", builder.add_attention_weights(queries, keys, head_size, mask), values
        )
        state = builder.add_attention(f"{name}.self_attn", state, builder.join_heads(context))

        rows = builder.add_layer_norm(f"{name}.encoder_attn_layer_norm", state)
        queries = builder.add_head_projection(f"{name}.encoder_attn.q_proj", rows)
        scores = builder.add_op(
            "FusedMatMul", queries, builder.add_input(f"keys{layer}"), alpha=head_size**-0.5
        )
        attention = builder.add_op("Softmax", scores)
        context = builder.add_op("MatMul", attention, builder.add_input(f"values{layer}"))
        state = builder.add_attention(f"{name}.encoder_attn", state, builder.join_heads(context))
        if heads := [head for head_layer, head in alignment_heads if head_layer == layer]:
            alignment_weights.append(builder.add_op("Gather", attention, heads))
        state = builder.add_feed_forward(name, state)
    rows = builder.add_layer_norm("model.decoder.layer_norm", state)
    builder.add_output(
        "log_probs",
        builder.add_op("LogSoftmax", builder.add_logits("model.decoder.embed_tokens", rows)),
    )
    builder.add_output(
        "attention",
        builder.add_op(
            "ReduceMean", builder.add_op("Concat", *alignment_weights, axis=0), [0], keepdims=0
        ),
    )
    builder.save_graph()


def export_onnx(source: Path, target: Path) -> None:
    _build_encoder(_WhisperBuilder(source, target, "encoder"))
    builder = _WhisperBuilder(source, target, "decoder")
    # The cross-attention of a few heads aligns text with audio. Most models list them.
    layer_count = builder.config["decoder_layers"]
    default_heads = [
        [layer, head]
        for layer in range(layer_count // 2, layer_count)
        for head in range(builder.head_count)
    ]
    configured_heads = read_model_config(source, "generation_config.json").get("alignment_heads")
    _build_decoder(
        builder, [pair for pair in configured_heads or [] if pair[0] < layer_count] or default_heads
    )
