"""The decoder's graph: one step for the beams of several windows.

A step's time goes on reading the weights, so windows are batched. Each has a batch slot: its own
rows of `x`, and its own attention. All other operations treat each row alone and sum in integers,
so a window's logits are bit-identical whatever else is in the batch. An empty slot has no rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from earmark.models.convert.layers import ZERO, Layers

# A worker can stop only between batches, and a batch for a wider model would take a minute.
_SLOTS, _WIDEST_TO_BATCH = 4, 768

# An attention weight takes two bytes, as with one the many faint weights would round to nothing.
# Beside the largest weight, the first byte holds what is under `_FAINT`, and the second the rest.
_FAINT = 1 / 64
_BYTE_SPANS = np.array([[_FAINT], [1 - _FAINT]], np.float32)
_BYTE_STARTS = np.array([[0], [_FAINT]], np.float32)


@dataclass(frozen=True)
class _Slots:
    """`rows` has each batch slot's number of rows, and `visible` its attention mask."""

    rows: str
    visible: list[str]

    def __len__(self) -> int:
        return len(self.visible)


def write_decoder(layers: Layers, depth: int, alignment_heads: Sequence[Sequence[int]]) -> None:
    g = layers.graph
    count = _SLOTS if layers.width <= _WIDEST_TO_BATCH else 1
    slots = _Slots(
        g.input("rows", np.int64, count),
        [g.input(f"visible@{s}", np.float32, 1, 1, f"new{s}", f"all{s}") for s in range(count)],
    )
    embeddings = layers.stored("decoder.embed_tokens.weight", np.float16)
    tokens = g("Gather", embeddings, g.input("tokens", np.int64, "new"))
    places = layers.stored("decoder.embed_positions.weight")
    x = g("Gather", places, g.input("places", np.int64, "new"))
    x = g("Add", x, g("Cast", tokens, to=TensorProto.FLOAT))
    scales = g.input("scales", np.float32, "new", 3 * depth * layers.width)
    scales_of = g.split(scales, 3 * depth, axis=1)
    aligning = []
    for number in range(depth):
        x = _self_attention(layers, slots, x, number)
        x, attention = _cross_attention(
            layers, slots, x, number, scales_of[3 * number : 3 * number + 3]
        )
        if heads := [head for where, head in alignment_heads if where == number]:
            aligning.append([g("Gather", each, heads) for each in attention])
        x = layers.feed_forward(x, f"decoder.layers.{number}")
    x = g("Gather", x, g.input("wanted", np.int64, "some"))
    output = "proj_out" if "proj_out.weight" in layers.tensors else "decoder.embed_tokens"
    last = layers.normed(x, "decoder.layer_norm")
    # The caller has to copy the logits anyway, and scales them as it does.
    g.output("unscaled_logits", layers.unscaled_product(last, output))
    g.output("logit_scales", last.peaks)
    for slot, attention_of_layers in enumerate(zip(*aligning, strict=True)):
        g.output(f"attention@{slot}", g("Concat", *attention_of_layers, axis=0))


def _self_attention(layers: Layers, slots: _Slots, x: str, number: int) -> str:
    """Attend to the text so far, and extend each slot's KV cache."""
    g, name = layers.graph, f"decoder.layers.{number}.self_attn"
    inputs = [
        g.split(each, len(slots), slots.rows, axis=1) for each in layers.attention_inputs(x, name)
    ]
    mixed = []
    for slot, (visible, *own) in enumerate(zip(slots.visible, *inputs, strict=True)):
        shape = (1, layers.heads, f"past{slot}", layers.head_width)
        past = [g.input(f"past_{part}{number}@{slot}", np.float32, *shape) for part in "kv"]
        output, *extended = g.several(
            3, "MultiHeadAttention", *own, "", "", visible, *past, num_heads=layers.heads
        )
        mixed.append(output)
        for before, after in zip(past, extended, strict=True):
            g.output(f"next_{before}", after)
    return layers.added(x, g("Squeeze", g("Concat", *mixed, axis=1), [0]), f"{name}.out_proj")


def _cross_attention(
    layers: Layers, slots: _Slots, x: str, number: int, scales: Sequence[str]
) -> tuple[str, Sequence[str]]:
    """Attend to the audio. Return the new `x`, and each slot's (head, row, position) weights."""
    g, name = layers.graph, f"decoder.layers.{number}.encoder_attn"
    key_peaks, value_peaks, value_mean = scales
    query = layers.linear(layers.normed(x, f"{name}_layer_norm"), f"{name}.q_proj")
    quantized = layers.quantize(layers.by_head(g("Mul", query, key_peaks)))
    queries = g.split(quantized.values, len(slots), slots.rows, axis=1)
    query_peaks = g.split(quantized.peaks, len(slots), slots.rows, axis=1)
    each_slot = enumerate(zip(queries, query_peaks, strict=True))
    attention, sums, peaks = zip(
        *(_attend(layers, f"{number}@{slot}", *own) for slot, own in each_slot), strict=True
    )
    mixed = g("Reshape", g("Concat", *sums, axis=1), [layers.heads, -1, 2, layers.head_width])
    mixed = g("ReduceSum", g("Mul", mixed, _BYTE_SPANS), [2], keepdims=0)
    mixed = g("Mul", mixed, g("Concat", *peaks, axis=1))
    mixed = g("Reshape", g("Transpose", mixed, perm=[1, 0, 2]), [-1, layers.width])
    mixed = g("Add", g("Mul", mixed, value_peaks), value_mean)
    return layers.added(x, mixed, f"{name}.out_proj"), attention


def _attend(layers: Layers, place: str, queries: str, query_peaks: str) -> tuple[str, str, str]:
    """Return one slot's attention weights, the value sums for their two bytes, and their peaks."""
    g, zero = layers.graph, layers.right_zero
    keys = g.input(f"k{place}", type(zero), layers.heads, layers.head_width, f"positions{place}")
    values = g.input(f"v{place}", type(zero), layers.heads, f"positions{place}", layers.head_width)
    scale = layers.head_width**-0.5 / 127**2
    scores = g("MatMulIntegerToFloat", queries, keys, scale, 1.0, ZERO, zero)
    attention = g("Softmax", g("Mul", scores, query_peaks))
    peaks = g("ReduceMax", attention, [-1])
    relative = g("Unsqueeze", g("Div", attention, peaks), [2])
    both = g("Div", g("Sub", relative, _BYTE_STARTS), _BYTE_SPANS)
    both = g("QuantizeLinear", both, 1 / 255, np.uint8(0))  # It clips to the byte.
    both = g("Reshape", both, g("Mul", g("Shape", attention), [1, 2, 1]), allowzero=1)
    sums = g("MatMulIntegerToFloat", both, values, 1 / 255, 1 / 127, np.uint8(0), zero)
    return attention, sums, peaks
