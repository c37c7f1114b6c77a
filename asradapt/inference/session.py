"""ONNX Runtime inference sessions, and the key-value cache of transformer decoders."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.inference.hub import summarize_error
from asradapt.system.parallel import get_cpu_count

# The keys, then the values, of each layer in turn; each array is [heads, tokens, head size].
KvCache = list[NDArray[np.float32]]


def to_additive_mask(is_attended: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Convert a Boolean attention mask to the terms that are added to attention scores."""
    return np.where(is_attended, np.float32(0), np.float32(-1e30))


def create_empty_cache(layer_count: int, head_count: int, head_size: int) -> KvCache:
    return [np.zeros((head_count, 0, head_size), np.float32)] * (2 * layer_count)


class OnnxSession:
    """An ONNX Runtime session. Any number of threads may run it at once."""

    def __init__(self, path: Path, thread_count: int | None = None) -> None:
        """`thread_count` defaults to OMP_NUM_THREADS, or else to all cores."""
        # ONNX Runtime reports its use to Microsoft unless it is told not to before it loads.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        thread_limit = os.environ.get("OMP_NUM_THREADS", "")
        default_thread_count = int(thread_limit) if thread_limit.isdecimal() else get_cpu_count()
        options.intra_op_num_threads = thread_count or default_thread_count
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it would retain an allocation plan per input shape
        # The graphs already use fused operators, so optimization would only slow loading.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's exceptions have no common base class
            raise AsradaptError(
                f"{path.parent}: the converted model does not load ({summarize_error(error)}). "
                "Delete this directory to have it rebuilt."
            ) from error
        self._output_names = [output.name for output in self._session.get_outputs()]

    def run_graph(self, **inputs: NDArray) -> dict[str, NDArray]:
        return dict(zip(self._output_names, self._session.run(None, inputs), strict=True))

    def extend_cache(
        self, kv_cache: KvCache, **inputs: NDArray
    ) -> tuple[dict[str, NDArray], KvCache]:
        """Run a decoder on more tokens. Return its outputs and the extended `kv_cache`."""
        outputs = self.run_graph(
            **inputs, **{f"past{index}": array for index, array in enumerate(kv_cache)}
        )
        return outputs, [outputs.pop(f"present{index}") for index in range(len(kv_cache))]
