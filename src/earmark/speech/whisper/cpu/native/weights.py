"""Reads a converted model's weights into the layout that the C code computes with."""

import ctypes
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.models.whisper.contents import Contents
from earmark.speech.vad import Floats
from earmark.speech.whisper.cpu.native.library import (
    BLOCK,
    Layer,
    Model,
    Norm,
    Rows,
    address,
    aligned_bytes,
)

# Matrices share allocations of this size, which are large enough to get huge pages.
_ARENA_BYTES = 32 << 20


def fits(contents: Contents) -> bool:
    """Return whether the model has the shapes that the C code assumes, as OpenAI's all do."""
    [width] = contents.tensors["encoder.layer_norm.weight:0"][2]
    hidden = (shape[1] for name, (*_, shape) in contents.tensors.items() if name.endswith("fc1:0"))
    return all(heads * BLOCK == width for heads in contents.heads) and all(
        each == 4 * width for each in hidden
    )


class Weights:
    """`model` points into memory that this object owns."""

    def __init__(self, library: ctypes.CDLL, folder: Path, contents: Contents) -> None:
        self._library, self._tensors = library, contents.tensors
        self._file = folder / "weights.bin"
        self._kept: list[NDArray[Any]] = []
        self._arena = aligned_bytes(0)
        # Mapped, since a recording uses few of the tokens.
        offset, kind, shape = self._tensors["decoder.embed_tokens.weight:0"]
        self._tokens = np.asarray(np.memmap(self._file, kind, "r", offset, tuple(shape)))
        self._places = self._read("decoder.embed_positions.weight:0")
        width = self._places.shape[1]
        encoder, decoder = self._layers("encoder"), self._layers("decoder")
        aligns = np.zeros((len(decoder), width // BLOCK), np.bool_)
        for layer, head in json.loads((folder / "config.json").read_bytes())["alignment_heads"]:
            aligns[layer, head] = True
        tied = "proj_out:0" not in self._tensors
        self.model = Model(
            width=width,
            mel_bins=self._tensors["encoder.conv1.weight:0"][2][1],
            encoder_depth=len(encoder),
            decoder_depth=len(decoder),
            aligning_heads=int(aligns.sum()),
            first_convolution=self._convolution("encoder.conv1"),
            second_convolution=self._convolution("encoder.conv2"),
            vocabulary=self._linear("decoder.embed_tokens" if tied else "proj_out"),
            encoder_places=self._keep(self._read("encoder.embed_positions.weight:0")),
            aligns=self._keep(aligns),
            encoder_norm=self._norm("encoder.layer_norm"),
            decoder_norm=self._norm("decoder.layer_norm"),
            encoder=(Layer * len(encoder))(*encoder),
            decoder=(Layer * len(decoder))(*decoder),
        )

    @property
    def most_positions(self) -> int:
        return self._tensors["encoder.embed_positions.weight:0"][2][0]

    def embed(self, tokens: Sequence[int], places: Sequence[int]) -> Floats:
        embedded: Floats = self._tokens[list(tokens)] + self._places[list(places)]
        return embedded

    def logits(self, states: Floats) -> Floats:
        logits = np.empty((len(states), _whole_blocks(len(self._tokens))), np.float32)
        out, x = Rows.of(logits), Rows.of(states)
        self._library.multiply(out, x, len(states), self.model.vocabulary, 0)
        return logits[:, : len(self._tokens)]

    def _layers(self, half: str) -> list[Layer]:
        layers: list[Layer] = []
        while f"{(name := f'{half}.layers.{len(layers)}')}.fc1:0" in self._tensors:
            own, cross = f"{name}.self_attn", f"{name}.encoder_attn"
            layer = Layer(
                norm=self._norm(f"{own}_layer_norm"),
                inputs=self._linear(f"{own}.q_proj", f"{own}.k_proj", f"{own}.v_proj"),
                output=self._linear(f"{own}.out_proj"),
                last_norm=self._norm(f"{name}.final_layer_norm"),
                widen=self._linear(f"{name}.fc1"),
                narrow=self._linear(f"{name}.fc2"),
            )
            if half == "decoder":
                layer.cross_norm = self._norm(f"{cross}_layer_norm")
                layer.cross_queries = self._linear(f"{cross}.q_proj")
                layer.cross_inputs = self._linear(f"{cross}.k_proj", f"{cross}.v_proj")
                layer.cross_output = self._linear(f"{cross}.out_proj")
            layers.append(layer)
        return layers

    def _norm(self, name: str) -> Norm:
        return Norm(*(self._keep(self._read(f"{name}.{part}:0")) for part in ("weight", "bias")))

    def _linear(self, *names: str) -> int:
        """Pack the named layers' outputs side by side, as one matrix."""
        scales = [self._read(f"{name}:1") for name in names]
        biases = [
            self._read(f"{name}.bias:0") if f"{name}.bias:0" in self._tensors else 0 * scale
            for name, scale in zip(names, scales, strict=True)
        ]
        weights = [self._read(f"{name}:0") for name in names]
        return self._pack(*(np.hstack(p) if names[1:] else p[0] for p in (weights, scales, biases)))

    def _convolution(self, name: str) -> int:
        kernel = self._read(f"{name}.weight:0")
        weights = kernel.transpose(2, 1, 0).reshape(-1, len(kernel))
        scales = np.abs(weights).max(axis=0, initial=1e-12) / 127
        quantized = np.rint(weights / scales).astype(np.int8, order="C")
        return self._pack(quantized, scales, self._read(f"{name}.bias:0"))

    def _pack(self, weights: NDArray[np.int8], scales: Floats, biases: Floats) -> int:
        inputs, outputs = weights.shape
        size = self._library.matrix_size(_whole_blocks(inputs), _whole_blocks(outputs))
        if size > len(self._arena):
            self._keep(arena := aligned_bytes(max(size, _ARENA_BYTES)))
            self._arena = arena
        matrix, self._arena = address(self._arena), self._arena[size:]
        parts = [_padded(part) for part in (weights, scales, biases)]
        self._library.pack(matrix, *parts[0].shape, *map(address, parts))
        return matrix

    def _read(self, name: str) -> NDArray[Any]:
        offset, kind, shape = self._tensors[name]
        return np.fromfile(self._file, kind, math.prod(shape), offset=offset).reshape(shape)

    def _keep(self, array: NDArray[Any]) -> int:
        self._kept.append(array)
        return address(array)


def _whole_blocks(count: int) -> int:
    return count + -count % BLOCK


def _padded(array: NDArray[Any]) -> NDArray[Any]:
    gaps = [(0, -length % BLOCK) for length in array.shape]
    return np.pad(array, gaps) if any(after for _, after in gaps) else array
