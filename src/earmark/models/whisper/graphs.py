"""Whisper as two graphs for ONNX Runtime. `earmark.speech.whisper.cpu` runs them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from earmark.models.convert.graph import Graph, forms
from earmark.models.convert.layers import Layers
from earmark.models.convert.tensors import Tensor
from earmark.models.whisper.contents import Contents
from earmark.models.whisper.decoder import write_decoder
from earmark.models.whisper.encoder import write_cross_attention_cache, write_encoder


def write(
    folder: Path,
    config: Mapping[str, Any],
    tensors: Mapping[str, Tensor],
    alignment_heads: Sequence[Sequence[int]],
    on_read: Callable[[str], None],
) -> None:
    encoder_heads, heads = config["encoder_attention_heads"], config["decoder_attention_heads"]
    depth = config["decoder_layers"]
    for form, portable, weights in forms(folder):
        layers = partial(Layers, tensors=tensors, portable=portable, on_read=on_read)
        encoder, decoder = Graph(weights), Graph(weights)
        encoded = write_encoder(layers(encoder, heads=encoder_heads), config)
        write_cross_attention_cache(layers(encoder, heads=heads), encoded, depth)
        write_decoder(layers(decoder, heads=heads), depth, alignment_heads)
        encoder.save(folder / f"encoder.{form}.onnx")
        decoder.save(folder / f"decoder.{form}.onnx")
    Contents.write(folder)
