"""Transformer layers quantized to int8. Values are matrices with a row for each position.

The left side of a product is unsigned. With VNNI the right side is signed, which is nearly three
times as fast. Without it those sums would overflow, so the portable graphs shift it to unsigned.
Both give the same integers.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from earmark.models.convert.graph import Graph
from earmark.models.convert.tensors import Floats, Tensor, required

ZERO = np.uint8(128)
TINY = 1e-12
_STEP = 1 / 127
_GELU_DEPTH = 0.17  # It never falls further below zero.


@dataclass(frozen=True)
class Quantized:
    """An 8-bit tensor that represents `(values - zero) / 127 * peaks`."""

    values: str
    peaks: str


@dataclass(frozen=True)
class Layers:
    graph: Graph
    tensors: Mapping[str, Tensor]
    heads: int
    portable: bool
    on_read: Callable[[str], None]
    family = "Whisper"

    @property
    def width(self) -> int:
        return required(self.tensors, "encoder.layer_norm.weight").shape[0]

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def right_zero(self) -> np.integer:
        return ZERO if self.portable else np.int8(0)

    def read(self, name: str) -> Floats:
        values = required(self.tensors, name, self.family).read()
        self.on_read(name)
        return values

    def stored(self, name: str, dtype: type[np.floating] = np.float32) -> str:
        return self.graph.weights(name, lambda: [self.read(name).astype(dtype, copy=False)])[0]

    def quantize(self, x: str, along: int = -1, zero: np.integer = ZERO) -> Quantized:
        """Quantize each row with its own scale, since a few rows are far larger than the rest."""
        g = self.graph
        return self._scaled(x, g("Max", g("ReduceMax", g("Abs", x), [along]), TINY), zero)

    def _scaled(self, x: str, peaks: str, zero: np.integer = ZERO) -> Quantized:
        g = self.graph
        return Quantized(g("QuantizeLinear", g("Div", x, peaks), _STEP, zero), peaks)

    def normed(self, x: str, name: str) -> Quantized:
        gain, bias = self.stored(f"{name}.weight"), self.stored(f"{name}.bias")
        return self.quantize(self.graph("LayerNormalization", x, gain, bias))

    def product(self, x: Quantized, name: str) -> str:
        return self.graph("Mul", self.unscaled_product(x, name), x.peaks)

    def unscaled_product(self, x: Quantized, name: str) -> str:
        g = self.graph
        matrix, scales = g.weights(name, lambda: _quantized(self.read(f"{name}.weight")))
        if self.portable:  # Worked out once, as the graph loads.
            matrix = g("BitwiseXor", g("Cast", matrix, to=TensorProto.UINT8), ZERO)
        return g("MatMulIntegerToFloat", x.values, matrix, _STEP, scales, ZERO, self.right_zero)

    def linear(self, x: Quantized, name: str) -> str:
        return self.graph("Add", self.product(x, name), self.stored(f"{name}.bias"))

    def attention_inputs(self, x: str, name: str) -> list[str]:
        """Project to queries, keys and values, each (1, position, channel). Keys have no bias."""
        normed = self.normed(x, f"{name}_layer_norm")
        parts = zip((self.linear, self.product, self.linear), "qkv", strict=True)
        return [self.graph("Unsqueeze", f(normed, f"{name}.{p}_proj"), [0]) for f, p in parts]

    def feed_forward(self, x: str, layer: str) -> str:
        g = self.graph
        wide = g("Gelu", self.linear(self.normed(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        peaks = g("Max", g("ReduceMax", wide, [-1]), _GELU_DEPTH)
        return g("Add", x, self.linear(self._scaled(wide, peaks), f"{layer}.fc2"))

    def added(self, x: str, update: str, name: str) -> str:
        return self.graph("Add", x, self.linear(self.quantize(update), name))

    def by_head(self, x: str, *, transposed: bool = False) -> str:
        """Reshape to (head, position, channel), or to (head, channel, position) if transposed."""
        split = self.graph("Reshape", x, [-1, self.heads, self.head_width])
        return self.graph("Transpose", split, perm=[1, 2, 0] if transposed else [1, 0, 2])


def _quantized(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Quantize a weight matrix as (input, output), with a scale for each output."""
    scales = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), TINY) / 127
    matrix /= scales[:, np.newaxis]
    return np.rint(matrix, out=matrix).astype(np.int8).T, scales
