"""A Whisper model with random weights, small enough to convert in a moment."""

import json

import numpy as np
from safetensors.numpy import save_file

WIDTH = 16


def tensors(mel_bins=80, decoder_layers=2, seed=0):
    shapes = {
        "encoder.conv1.weight": (WIDTH, mel_bins, 3),
        "encoder.conv2.weight": (WIDTH, WIDTH, 3),
        "encoder.layer_norm.weight": (WIDTH,),
        "decoder.layer_norm.weight": (WIDTH,),
    }
    for side, layers in (("encoder", 2), ("decoder", decoder_layers)):
        for layer in (f"{side}.layers.{number}" for number in range(layers)):
            shapes[f"{layer}.fc1.weight"] = (2 * WIDTH, WIDTH)
            shapes[f"{layer}.fc2.weight"] = (WIDTH, 2 * WIDTH)
            shapes[f"{layer}.final_layer_norm.weight"] = (WIDTH,)
            for attention in ["self_attn"] + ["encoder_attn"] * (side == "decoder"):
                shapes[f"{layer}.{attention}_layer_norm.weight"] = (WIDTH,)
                for part in ("q", "k", "v", "out"):
                    shapes[f"{layer}.{attention}.{part}_proj.weight"] = (WIDTH, WIDTH)
    for name, shape in list(shapes.items()):
        if "k_proj" not in name:
            shapes[name.replace("weight", "bias")] = shape[:1]
    shapes["encoder.embed_positions.weight"] = (1500, WIDTH)
    shapes["decoder.embed_positions.weight"] = (448, WIDTH)
    shapes["decoder.embed_tokens.weight"] = (51865, WIDTH)
    random = np.random.default_rng(seed)
    # Multiples of 1/256 below 1/2 are exact in every precision, bfloat16 included.
    return {
        f"model.{name}": (random.integers(-127, 128, shape) / 256).astype(np.float32)
        for name, shape in shapes.items()
    }


def write(folder, tokenizer, mel_bins=80, decoder_layers=2):
    """Lay the model out as Transformers does, with only the files that cannot be missing."""
    folder.mkdir(parents=True)
    config = {
        "model_type": "whisper",
        "vocab_size": 51865,
        "num_mel_bins": mel_bins,
        "encoder_layers": 2,
        "encoder_attention_heads": 2,
        "decoder_layers": decoder_layers,
        "decoder_attention_heads": 2,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_bytes(tokenizer.read_bytes())
    save_file(tensors(mel_bins, decoder_layers), folder / "model.safetensors")
    return folder
