"""Builds ONNX graphs with int8 matrix products from a transformer's checkpoint.

No exporter is used, so users need no PyTorch. It also lets every graph take an arbitrary attention
mask, so that alternative hypotheses share one forward pass and one KV cache.
"""

from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401  (registers bfloat16, which most checkpoints use, with NumPy)
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open
from scipy.linalg import hadamard

from asradapt.inference.hub import list_weight_files

_ROTATION_BLOCK_SIZE = 32  # channels mixed by one rotation
_MAX_WEIGHT_CODE = 63  # with larger codes, AVX2's 16-bit sums of int8 products can overflow
_RUNTIME_OPERATORS = {"FusedMatMul", "MatMulIntegerToFloat", "MultiHeadAttention", "QuickGelu"}


class Checkpoint:
    """The tensors of a saved model, read one at a time."""

    def __init__(self, directory: Path) -> None:
        files = [safe_open(path, "numpy") for path in list_weight_files(directory)]
        self._files = {name: file for file in files for name in list(file.keys())}

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self._files[name].get_tensor(name).astype(np.float32)


class Quantized(NamedTuple):
    """Rows of activations as uint8 codes, with one scale per row."""

    codes: str
    scales: str


class GraphBuilder:
    """Each method adds operators and returns the name of their result. Rows are tokens."""

    def __init__(self, checkpoint: Checkpoint, graph_path: Path) -> None:
        self.weights = checkpoint
        self._graph_path = graph_path
        self._weights_path = graph_path.with_suffix(".weights")
        self._graph = onnx.GraphProto(name=graph_path.stem)
        self._rotation = (hadamard(_ROTATION_BLOCK_SIZE) / np.sqrt(_ROTATION_BLOCK_SIZE)).astype(
            np.float32
        )

    def add_input(self, name: str, element_type: int = TensorProto.FLOAT) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, element_type, None))
        return name

    def add_index_input(self, name: str) -> str:
        return self.add_input(name, TensorProto.INT64)

    def add_output(self, name: str, value: str) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def add_constant(self, value: Any) -> str:
        array = np.asarray(value, np.int64 if isinstance(value, list) else None)
        tensor = numpy_helper.from_array(array, f"constant{len(self._graph.initializer)}")
        if array.nbytes > 4096:  # external data, so the model is never entirely in memory
            with self._weights_path.open("ab") as file:
                offset = file.tell() + file.write(bytes(-file.tell() % 64))
                file.write(tensor.raw_data)
            onnx.external_data_helper.set_external_data(
                tensor, self._weights_path.name, offset, array.nbytes
            )
            tensor.ClearField("raw_data")
        self._graph.initializer.append(tensor)
        return tensor.name

    def add_op(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator. An input that is not a name becomes a constant."""
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        result = f"{op_type}{len(self._graph.node)}"
        domain = "com.microsoft" if op_type in _RUNTIME_OPERATORS else ""
        self._graph.node.append(
            helper.make_node(op_type, names, [result], domain=domain, **attributes)
        )
        return result

    def add_embedding(self, name: str, indices: str) -> str:
        rows = self.add_op("Gather", self.weights[f"{name}.weight"].astype(np.float16), indices)
        return self.add_op("Cast", rows, to=TensorProto.FLOAT)

    def quantize_rows(self, rows: str, width: int) -> Quantized:
        """Quantize activations, after a Hadamard rotation that `add_linear` inverts in its weights.

        A few channels of a transformer are hundreds of times larger than the rest. The rotation
        spreads these outliers, which would otherwise round the other channels to zero.
        """
        blocks = self.add_op("Reshape", rows, [-1, _ROTATION_BLOCK_SIZE])
        rotated = self.add_op("Reshape", self.add_op("MatMul", blocks, self._rotation), [-1, width])
        peaks = self.add_op("ReduceMax", self.add_op("Abs", rotated), [1])
        scales = self.add_op("Max", peaks, np.float32(1e-12))
        unit = self.add_op("Div", rotated, scales)
        return Quantized(
            self.add_op("QuantizeLinear", unit, np.float32(1 / 127), np.uint8(128)), scales
        )

    def add_logits(self, name: str, rows: Quantized) -> str:
        """Add the output projection, centered over the vocabulary, which softmax ignores."""
        weight = self.weights[f"{name}.weight"]
        weight -= weight.mean(axis=0)
        return self.add_quantized_matmul(rows, weight)

    def add_linear(self, name: str, rows: Quantized) -> str:
        result = self.add_quantized_matmul(rows, self.weights[f"{name}.weight"])
        if f"{name}.bias" in self.weights:
            return self.add_op("Add", result, self.weights[f"{name}.bias"])
        return result

    def add_quantized_matmul(self, rows: Quantized, weight: NDArray[np.float32]) -> str:
        weight = (weight.reshape(-1, _ROTATION_BLOCK_SIZE) @ self._rotation).reshape(weight.shape)
        weight_scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _MAX_WEIGHT_CODE
        weight /= weight_scales[:, None]
        codes = np.rint(weight, out=weight).astype(np.int8).T
        product = self.add_op(
            "MatMulIntegerToFloat",
            rows.codes,
            codes,
            np.float32(1 / 127),
            weight_scales,
            np.uint8(128),
        )
        return self.add_op("Mul", product, rows.scales)

    def split_heads(self, rows: str, head_count: int) -> str:
        """[rows, heads * size] to [heads, rows, size]."""
        return self.add_op(
            "Transpose", self.add_op("Reshape", rows, [0, head_count, -1]), perm=[1, 0, 2]
        )

    def join_heads(self, heads: str) -> str:
        return self.add_op("Reshape", self.add_op("Transpose", heads, perm=[1, 0, 2]), [0, -1])

    def append_to_cache(self, index: int, projections: str) -> str:
        """Concatenate keys or values to KV cache entry `index`, and output the new entry."""
        present = self.add_op("Concat", self.add_input(f"past{index}"), projections, axis=1)
        self.add_output(f"present{index}", present)
        return present

    def add_attention_weights(
        self, queries: str, keys: str, head_size: int, mask: str | None
    ) -> str:
        scores = self.add_op("FusedMatMul", queries, keys, transB=1, alpha=head_size**-0.5)
        return self.add_op("Softmax", self.add_op("Add", scores, mask) if mask else scores)

    def save_graph(self) -> None:
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=9)
        self._graph_path.write_bytes(model.SerializeToString())
