"""How fast a model could run here if it did nothing but multiply matrices at full speed."""

import math
import sys
import timeit

import numpy as np

from earmark import models
from earmark.models import hardware
from earmark.models.whisper.contents import Contents
from earmark.speech.whisper.cpu.native import library
from earmark.speech.whisper.cpu.native.builds import FOLDER
from earmark.speech.whisper.cpu.native.library import Rows, address

POSITIONS = 1500
TOKENS = 90  # In 30 s of brisk English.
# The fastest shape that was found: all stays in the cache, and rounding the rows costs little.
INPUTS, OUTPUTS, ROWS = 768, 3008, 48


def throughput() -> float:
    """Multiplications and additions a second in 8 bits, on one core, at earmark's best."""
    build = library.installed_build() or sys.exit("The limit is measured with the native kernels.")
    kernels = library.load(FOLDER / build.file_name)
    matrix = library.aligned_bytes(kernels.matrix_size(INPUTS, OUTPUTS))
    weights, ones = np.ones((INPUTS, OUTPUTS), np.int8), np.ones(OUTPUTS, np.float32)
    kernels.pack(address(matrix), INPUTS, OUTPUTS, *map(address, (weights, ones, ones)))
    rows, product = np.ones((ROWS, INPUTS), np.float32), np.empty((ROWS, OUTPUTS), np.float32)
    arguments = Rows.of(product), Rows.of(rows), ROWS, address(matrix), 0
    seconds = min(timeit.repeat(lambda: kernels.multiply(*arguments), number=1, repeat=200))
    return ROWS * INPUTS * OUTPUTS / seconds


def operations(model: models.LocalModel) -> int:
    """Count the multiplications for one full window and one beam."""
    shapes = {name: shape for name, (*_, shape) in Contents.of(model.path).tensors.items()}

    def weights(half: str, *endings: str) -> int:
        named = (name for name in shapes if name.startswith(half) and name.endswith(endings))
        return sum(math.prod(shapes[name]) for name in named)

    def attention(half: str) -> int:
        return 2 * POSITIONS * weights(half, "final_layer_norm.weight:0")

    matrices = "_proj:0", "fc1:0", "fc2:0"
    of_audio = weights("decoder", "encoder_attn.k_proj:0", "encoder_attn.v_proj:0")
    convolutions = 2 * weights("encoder", "conv1.weight:0") + weights("encoder", "conv2.weight:0")
    a_position = convolutions + weights("encoder", *matrices) + attention("encoder") + of_audio
    vocabulary = weights("decoder", "embed_tokens.weight:0")
    a_token = weights("decoder", *matrices) - of_audio + attention("decoder") + vocabulary
    return POSITIONS * a_position + TOKENS * a_token


def table(pulled: list[models.LocalModel]) -> str:
    rate = throughput()
    lines = [
        f"One core multiplies and adds {rate / 1e9:.0f} billion times a second in 8 bits.\n",
        "| Model | Multiplications for 30 s (billions) | Limit on unbroken speech (× real time) |",
        "|---|--:|--:|",
    ]
    for model in pulled:
        count = operations(model)
        speed = 30 * hardware.usable_cores() * rate / count
        lines.append(f"| {model.name} | {count / 1e9:.0f} | {speed:.0f} |")
    return "\n".join(lines)
