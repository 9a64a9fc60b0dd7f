"""The graphs of the diarization models."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.models.convert.graph import Graph, WeightsFile
from earmark.models.convert.tensors import Floats

_LAYERS, _WIDTH, _BANDS = 3, 256, 40


def write_graphs(folder: Path, segmentation: Path, encoder: Mapping[str, Floats]) -> None:
    """`segmentation` is pyannote's graph, and `encoder` holds Resemblyzer's weights by name."""
    shutil.copyfile(segmentation, folder / "segmentation.onnx")
    with (folder / "weights.bin").open("wb") as file:
        _embedding(Graph(WeightsFile(file)), encoder).save(folder / "embedding.onnx")


def _embedding(graph: Graph, weights: Mapping[str, Floats]) -> Graph:
    """Turn `mels` (batch, frames, bands) into `embeddings` (batch, width) of length one."""
    mels = graph.input("mels", np.float32, "batch", "frames", _BANDS)
    x = graph("Transpose", mels, perm=[1, 0, 2])
    for layer in range(_LAYERS):
        every, last = _lstm(graph, x, weights, layer)
        x = graph("Squeeze", every, [1])
    linear = graph.weights("linear", lambda: [weights["linear.weight"], weights["linear.bias"]])
    raw = graph("Relu", graph("Gemm", graph("Squeeze", last, [0]), *linear, transB=1))
    graph.output("embeddings", graph("LpNormalization", raw, axis=1))
    return graph


def _lstm(graph: Graph, x: str, weights: Mapping[str, Floats], layer: int) -> list[str]:
    def gates(name: str) -> Floats:
        # PyTorch's order is input, forget, cell, output. ONNX has the output gate second.
        parts = np.split(weights[f"lstm.{name}_l{layer}"], 4)
        return np.concatenate([parts[gate] for gate in (0, 3, 1, 2)])[None]

    bias = np.concatenate([gates("bias_ih"), gates("bias_hh")], axis=1)
    matrices = [gates("weight_ih"), gates("weight_hh")]
    if layer == 0:  # Mel bands that are not log-scaled span too wide a range for eight bits.
        inputs = graph.weights("lstm0", lambda: [*matrices, bias])
        return graph.several(2, "LSTM", x, *inputs, hidden_size=_WIDTH)
    (w, *w_scaling), (r, *r_scaling) = map(_quantized, matrices)
    inputs = graph.weights(f"lstm{layer}", lambda: [w, r, bias, *w_scaling, *r_scaling])
    inputs[3:3] = [""] * 4  # There are no lengths, initial states or peepholes.
    return graph.several(2, "DynamicQuantizeLSTM", x, *inputs, hidden_size=_WIDTH)


def _quantized(matrix: Floats) -> list[NDArray[Any]]:
    """Return weights, scales and zero points. Seven bits cannot overflow on a CPU without VNNI."""
    scales = np.maximum(np.abs(matrix).max(axis=2), 1e-9) / 63
    values = np.rint(matrix / scales[..., None]).astype(np.int8).transpose(0, 2, 1)
    return [values, scales, np.zeros(scales.shape, np.int8)]
