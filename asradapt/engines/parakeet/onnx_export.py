"""Converts a Parakeet TDT checkpoint to three int8 ONNX graphs: encoder, predictor and joint."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from asradapt.inference.graph_builder import Checkpoint, GraphBuilder
from asradapt.inference.hub import read_model_config

MAX_FRAMES = 400  # 32 s; the relative position projections are stored for this many frames
_BATCH_NORM_EPSILON = 1e-5


def export_onnx(source_directory: Path, output_directory: Path) -> None:
    config, checkpoint = read_model_config(source_directory), Checkpoint(source_directory)
    _EncoderBuilder(checkpoint, output_directory / "encoder.onnx").build_graph(config)
    _build_predictor(GraphBuilder(checkpoint, output_directory / "predictor.onnx"), config)
    _build_joint(GraphBuilder(checkpoint, output_directory / "joint.onnx"), config)
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(source_directory / name, output_directory / name)


class _EncoderBuilder(GraphBuilder):
    """FastConformer (Rekesh et al. 2023), from [frame, mel band] to [frame / 8, joint width]."""

    def build_graph(self, config: dict[str, Any]) -> None:
        settings = config["encoder_config"]
        self._width, self._head_count = settings["hidden_size"], settings["num_attention_heads"]
        rows = self._add_subsampling(self.add_input("features"))
        self._add_position_ranges(rows)
        for index in range(settings["num_hidden_layers"]):
            layer = f"encoder.layers.{index}"
            rows = self.add_op("Add", rows, self._add_feed_forward(layer, 1, rows))
            rows = self.add_op("Add", rows, self._add_attention(layer, rows))
            rows = self.add_op("Add", rows, self._add_convolution(layer, rows))
            rows = self.add_op("Add", rows, self._add_feed_forward(layer, 2, rows))
            rows = self._add_layer_norm(f"{layer}.norm_out", rows)
        self.add_output("frames", self._add_float_linear("encoder_projector", rows))
        self.save_graph()

    def _add_float_linear(self, name: str, rows: str) -> str:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.add_op("Gemm", rows, weight, bias, transB=1)

    def _add_product(self, rows: str, weight: NDArray[np.float32]) -> str:
        weight = weight.reshape(len(weight), -1)  # a pointwise convolution is a matrix product
        return self.add_quantized_matmul(self.quantize_rows(rows, weight.shape[1]), weight)

    def _add_layer_norm(self, name: str, rows: str) -> str:
        scale, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.add_op("LayerNormalization", rows, scale, bias)

    def _add_subsampling(self, features: str) -> str:
        planes = self.add_op("Unsqueeze", features, [0, 1])
        for index in (0, 2, 3, 5, 6):
            name = f"encoder.subsampling.layers.{index}"
            weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
            is_depthwise, is_pointwise = index in (2, 5), index in (3, 6)
            geometry = {} if is_pointwise else {"strides": [2, 2], "pads": [1] * 4}
            group_count = len(weight) if is_depthwise else 1
            planes = self.add_op("Conv", planes, weight, bias, group=group_count, **geometry)
            if not is_depthwise:
                planes = self.add_op("Relu", planes)
        rows = self.join_heads(self.add_op("Squeeze", planes, [0]))
        return self._add_float_linear("encoder.subsampling.linear", rows)

    def _add_position_ranges(self, rows: str) -> None:
        """Add the index arithmetic that all layers share, for a segment of T frames."""
        frame_count = self._frame_count = self.add_op("Shape", rows, end=1)
        # Row i of the stored table is relative position MAX_FRAMES - 1 - i. Take T - 1 to -T.
        self._position_range = (
            self.add_op("Sub", [MAX_FRAMES], frame_count),
            self.add_op("Add", [MAX_FRAMES], frame_count),
        )
        # In flattened [T, 2T] scores, query i and key j are at T - 1 + i * (2T - 1) + j.
        stride = self.add_op("Sub", self.add_op("Add", frame_count, frame_count), [1])
        start = self.add_op("Sub", frame_count, [1])
        self._shift_range = (
            start,
            self.add_op("Add", start, self.add_op("Mul", frame_count, stride)),
        )
        self._shifted_shape = self.add_op("Concat", [0], frame_count, stride, axis=0)
        positions = np.arange(MAX_FRAMES - 1, -MAX_FRAMES - 1, -1)
        angles = positions[:, None] / 10000 ** (np.arange(0, self._width, 2) / self._width)
        sinusoids = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
        self._position_embeddings = sinusoids.reshape(len(positions), -1).astype(np.float32)

    def _add_feed_forward(self, layer: str, number: int, rows: str) -> str:
        name = f"{layer}.feed_forward{number}"
        rows = self._add_layer_norm(f"{layer}.norm_feed_forward{number}", rows)
        rows = self._add_product(rows, self.weights[f"{name}.linear1.weight"])
        rows = self.add_op("QuickGelu", rows, alpha=1.0)  # SiLU
        return self._add_product(rows, 0.5 * self.weights[f"{name}.linear2.weight"])

    def _add_attention(self, layer: str, rows: str) -> str:
        name, head_count = f"{layer}.self_attn", self._head_count
        scale = (self._width // head_count) ** -0.5
        normalized = self._add_layer_norm(f"{layer}.norm_self_att", rows)
        quantized = self.quantize_rows(normalized, self._width)
        queries, keys, values = (
            self.split_heads(self.add_linear(f"{name}.{letter}_proj", quantized), head_count)
            for letter in "qkv"
        )
        table = self._position_embeddings @ self.weights[f"{name}.relative_k_proj.weight"].T
        table = table.reshape(len(table), head_count, -1).transpose(1, 0, 2).astype(np.float16)
        positions = self.add_op("Slice", table, *self._position_range, [1])

        def add_scores(bias_name: str, operands: str) -> str:
            biased = self.add_op("Add", queries, self.weights[f"{name}.{bias_name}"][:, None])
            return self.add_op("FusedMatMul", biased, operands, transB=1, alpha=scale)

        relative = add_scores("bias_v", self.add_op("Cast", positions, to=TensorProto.FLOAT))
        relative = self.add_op(
            "Slice", self.add_op("Reshape", relative, [0, -1]), *self._shift_range, [1]
        )
        relative = self.add_op("Reshape", relative, self._shifted_shape)
        relative = self.add_op("Slice", relative, [0], self._frame_count, [2])
        weights = self.add_op("Softmax", self.add_op("Add", add_scores("bias_u", keys), relative))
        context = self.join_heads(self.add_op("MatMul", weights, values))
        return self._add_product(context, self.weights[f"{name}.o_proj.weight"])

    def _add_convolution(self, layer: str, rows: str) -> str:
        name = f"{layer}.conv"
        normalized = self._add_layer_norm(f"{layer}.norm_conv", rows)
        quantized = self.quantize_rows(normalized, self._width)
        linear, gate = (
            self.add_quantized_matmul(quantized, half)
            for half in np.split(self.weights[f"{name}.pointwise_conv1.weight"][..., 0], 2)
        )
        rows = self.add_op("Mul", linear, self.add_op("Sigmoid", gate))
        # Batch normalization folds into the depthwise convolution, here a sum of shifted rows.
        variance = self.weights[f"{name}.norm.running_var"]
        scale = self.weights[f"{name}.norm.weight"] / np.sqrt(variance + _BATCH_NORM_EPSILON)
        bias = self.weights[f"{name}.norm.bias"] - scale * self.weights[f"{name}.norm.running_mean"]
        taps = self.weights[f"{name}.depthwise_conv.weight"][:, 0].T * scale
        padded = self.add_op("Pad", rows, [len(taps) // 2, 0] * 2)
        total: Any = bias
        for offset, tap in enumerate(taps):
            end = offset + 1 - len(taps) or 2 * MAX_FRAMES
            term = self.add_op("Mul", self.add_op("Slice", padded, [offset], [end], [0]), tap)
            total = self.add_op("Add", term, total)
        rows = self.add_op("QuickGelu", total, alpha=1.0)
        return self._add_product(rows, self.weights[f"{name}.pointwise_conv2.weight"])


def _build_predictor(graph: GraphBuilder, config: dict[str, Any]) -> None:
    """One LSTM step per row. A state is each layer's hidden and cell vectors, then the output."""
    width = config["decoder_hidden_size"]
    rows = graph.add_embedding("decoder.embedding", graph.add_index_input("token_ids"))
    states, next_state = graph.add_input("states"), []

    def add_block(value: str, index: int) -> str:
        return graph.add_op("Slice", value, [index * width], [(index + 1) * width], [1])

    def add_gate_terms(operand: str, suffix: str) -> str:
        quantized = graph.quantize_rows(operand, width)
        product = graph.add_quantized_matmul(
            quantized, graph.weights[f"decoder.lstm.weight_{suffix}"]
        )
        return graph.add_op("Add", product, graph.weights[f"decoder.lstm.bias_{suffix}"])

    for layer in range(config["num_decoder_layers"]):
        hidden, cell = add_block(states, 2 * layer), add_block(states, 2 * layer + 1)
        gates = graph.add_op(
            "Add", add_gate_terms(rows, f"ih_l{layer}"), add_gate_terms(hidden, f"hh_l{layer}")
        )
        input_gate, forget_gate, candidate, output_gate = (
            graph.add_op(activation, add_block(gates, index))
            for index, activation in enumerate(("Sigmoid", "Sigmoid", "Tanh", "Sigmoid"))
        )
        cell = graph.add_op(
            "Add",
            graph.add_op("Mul", forget_gate, cell),
            graph.add_op("Mul", input_gate, candidate),
        )
        rows = graph.add_op("Mul", output_gate, graph.add_op("Tanh", cell))
        next_state += [rows, cell]
    output = graph.add_linear("decoder.decoder_projector", graph.quantize_rows(rows, width))
    graph.add_output("next_states", graph.add_op("Concat", *next_state, output, axis=1))
    graph.save_graph()


def _build_joint(graph: GraphBuilder, config: dict[str, Any]) -> None:
    """From rows of encoder frame + predictor output, to log probabilities."""
    token_count = config["vocab_size"]
    rows = graph.add_op("Relu", graph.add_input("sums"))
    quantized = graph.quantize_rows(rows, config["decoder_hidden_size"])
    weight, bias = graph.weights["joint.head.weight"], graph.weights["joint.head.bias"]
    for name, part in (("tokens", slice(token_count)), ("durations", slice(token_count, None))):
        centered = weight[part] - weight[part].mean(axis=0)  # softmax ignores the mean
        logits = graph.add_op("Add", graph.add_quantized_matmul(quantized, centered), bias[part])
        graph.add_output(name, graph.add_op("LogSoftmax", logits))
    graph.save_graph()
