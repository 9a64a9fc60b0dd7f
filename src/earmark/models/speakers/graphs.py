"""The graphs of the diarization models."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np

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
        every, last = graph.several(2, "LSTM", x, *_lstm(graph, weights, layer), hidden_size=_WIDTH)
        x = graph("Squeeze", every, [1])
    linear = graph.weights("linear", lambda: [weights["linear.weight"], weights["linear.bias"]])
    raw = graph("Relu", graph("Gemm", graph("Squeeze", last, [0]), *linear, transB=1))
    graph.output("embeddings", graph("LpNormalization", raw, axis=1))
    return graph


def _lstm(graph: Graph, weights: Mapping[str, Floats], layer: int) -> list[str]:
    def gates(name: str) -> Floats:
        # PyTorch's order is input, forget, cell, output. ONNX has the output gate second.
        parts = np.split(weights[f"lstm.{name}_l{layer}"], 4)
        return np.concatenate([parts[gate] for gate in (0, 3, 1, 2)])[None]

    bias = np.concatenate([gates("bias_ih"), gates("bias_hh")], axis=1)
    return graph.weights(f"lstm{layer}", lambda: [gates("weight_ih"), gates("weight_hh"), bias])
