"""The encoder's graph, from a spectrogram of any length to the cross-attention KV cache."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from earmark.models.convert.layers import Layers


def write_encoder(layers: Layers, config: Mapping[str, Any]) -> str:
    g = layers.graph
    x = g.input("features", np.float32, 1, config["num_mel_bins"], "frames")
    for stride, name in enumerate(("encoder.conv1", "encoder.conv2"), start=1):
        kernel, bias = layers.stored(f"{name}.weight"), layers.stored(f"{name}.bias")
        x = g("Gelu", g("Conv", x, kernel, bias, pads=[1, 1], strides=[stride]))
    x = g("Transpose", g("Squeeze", x, [0]))
    places = layers.stored("encoder.embed_positions.weight")
    x = g("Add", x, g("Slice", places, [0], g("Shape", x, end=1)))
    for number in range(config["encoder_layers"]):
        layer = f"encoder.layers.{number}"
        inputs = layers.attention_inputs(x, f"{layer}.self_attn")
        mixed = g("MultiHeadAttention", *inputs, num_heads=layers.heads)
        x = layers.added(x, g("Squeeze", mixed, [0]), f"{layer}.self_attn.out_proj")
        x = layers.feed_forward(x, layer)
    return x


def write_cross_attention_cache(layers: Layers, encoded: str, depth: int) -> None:
    """Output each decoder layer's keys and values in 8 bits, as every step reads them all.

    Their mean over time is subtracted, which leaves more precision for the rest. `scales` has three
    rows for each layer: the keys' peaks, the values' peaks and the values' mean. The keys' mean
    does not change a softmax.
    """
    g, normed = layers.graph, layers.normed(encoded, "encoder.layer_norm")
    scales = []
    for number in range(depth):
        name = f"decoder.layers.{number}.encoder_attn"
        for part in "kv":
            x = layers.product(normed, f"{name}.{part}_proj")
            # ReduceMean orders its sum over the first axis by the number of threads.
            mean = g("Transpose", g("ReduceMean", g("Transpose", x), [1]))
            varying = layers.quantize(g("Sub", x, mean), along=0, zero=layers.right_zero)
            g.output(f"{part}{number}", layers.by_head(varying.values, transposed=part == "k"))
            scales.append(varying.peaks)
        scales.append(g("Add", mean, layers.stored(f"{name}.v_proj.bias")))
    g.output("scales", g("Concat", *scales, axis=0))
