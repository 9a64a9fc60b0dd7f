"""Runs the graphs that `earmark.models.whisper.graphs` wrote, on any processor."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from earmark.speech.vad import Floats
from earmark.speech.whisper.cpu.searching import SearchingNetwork
from earmark.speech.whisper.cpu.steps import Decoder, Steps

# A lane is a thread with its own batch. Lanes beat sharing one batch, but each needs memory.
_MOST_LANES = 2

_Outputs = dict[str, onnxruntime.OrtValue]


class CpuNetwork(SearchingNetwork[_Outputs]):
    def __init__(self, folder: Path, threads: int, *, vnni: bool) -> None:
        form = "vnni" if vnni else "portable"
        lanes = min(threads, _MOST_LANES)
        self._encoder = _session(folder / f"encoder.{form}.onnx", threads - lanes + 1)
        self._decoder = Decoder(_session(folder / f"decoder.{form}.onnx", threads - lanes + 1))
        self._encoder_outputs = [output.name for output in self._encoder.get_outputs()]
        super().__init__(folder, width=self._decoder.width, lanes=lanes, batch=self._decoder.slots)

    def _encode(self, features: Floats) -> _Outputs:
        inputs = {"features": onnxruntime.OrtValue.ortvalue_from_numpy(features[np.newaxis])}
        outputs = self._encoder.run_with_ort_values(self._encoder_outputs, inputs)
        return dict(zip(self._encoder_outputs, outputs, strict=True))

    def _only(self, output: _Outputs, positions: Sequence[slice]) -> _Outputs:
        part = dict(output)
        for name in part.keys() - {"scales"}:
            whole = part[name].numpy()
            axis = 2 if name.startswith("k") else 1  # Keys are stored transposed.
            kept = [whole[:, :, at] if axis == 2 else whole[:, at] for at in positions]
            part[name] = onnxruntime.OrtValue.ortvalue_from_numpy(np.concatenate(kept, axis))
        return part

    def _steps(self, outputs: Sequence[_Outputs]) -> Steps:
        return Steps(self._decoder, outputs)


def _session(graph: Path, threads: int) -> onnxruntime.InferenceSession:
    """Load a graph. `threads` includes the calling thread, and all lanes share the others."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Looking for graph optimizations only slows the start, but portable graphs need folding.
    levels = onnxruntime.GraphOptimizationLevel
    folds = "portable" in graph.name
    options.graph_optimization_level = levels.ORT_ENABLE_BASIC if folds else levels.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # It would keep a plan for each shape, and they all differ.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
