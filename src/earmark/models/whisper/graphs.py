"""Whisper as two graphs for ONNX Runtime. `earmark.speech.whisper.cpu` runs them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from earmark.models.convert.graph import Graph, WeightsFile
from earmark.models.convert.layers import Layers
from earmark.models.convert.tensors import Tensor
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
    with (folder / "weights.bin").open("wb") as file:
        weights = WeightsFile(file)
        for form, portable in (("vnni", False), ("portable", True)):
            encoder, decoder = Graph(weights), Graph(weights)
            encoded = write_encoder(
                Layers(encoder, tensors, encoder_heads, portable, on_read), config
            )
            write_cross_attention_cache(
                Layers(encoder, tensors, heads, portable, on_read), encoded, depth
            )
            write_decoder(
                Layers(decoder, tensors, heads, portable, on_read), depth, alignment_heads
            )
            encoder.save(folder / f"encoder.{form}.onnx")
            decoder.save(folder / f"decoder.{form}.onnx")
