"""Write a Transformers checkpoint of Whisper in whisper.cpp's file format."""

import json
import struct
from pathlib import Path

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from safetensors.numpy import load_file

MAGIC = int.from_bytes(b"ggml", "big")
FLOAT32, FLOAT16 = 0, 1
HEADER = (
    "vocab_size",
    *("max_source_positions", "d_model", "encoder_attention_heads", "encoder_layers"),
    *("max_target_positions", "d_model", "decoder_attention_heads", "decoder_layers"),
    "num_mel_bins",
)
# Applied in this order, they give the names in OpenAI's own checkpoints.
RENAMES = {
    "model.": "",
    "layers": "blocks",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    ids = json.loads((source / "vocab.json").read_bytes())
    filters = FeatureExtractor(feature_size=config["num_mel_bins"]).mel_filters
    with target.open("wb") as file:
        file.write(integers(MAGIC, *(config[key] for key in HEADER), FLOAT16))
        file.write(integers(*filters.shape) + filters.astype("<f4").tobytes())
        file.write(integers(len(ids)))
        for token in map(token_bytes, sorted(ids, key=ids.get)):
            file.write(integers(len(token)) + token)
        for name, values in load_file(source / "model.safetensors").items():
            # The output projection is the token embedding again.
            if name != "proj_out.weight":
                file.write(tensor(name, values))


def tensor(name: str, values: np.ndarray) -> bytes:
    for old, new in RENAMES.items():
        name = name.replace(old, new)
    is_matrix = values.ndim > 1 and name.endswith(".weight")
    if ".conv" in name and not is_matrix:
        values = values[:, None]
    kind, dtype = (FLOAT16, "<f2") if is_matrix else (FLOAT32, "<f4")
    head = integers(values.ndim, len(name), kind, *reversed(values.shape))
    return head + name.encode() + values.astype(dtype).tobytes()


# A byte-level vocabulary spells these bytes, in order, as the characters from U+0100 on.
UNPRINTABLE = (*range(33), *range(127, 161), 173)


def token_bytes(token: str) -> bytes:
    return bytes(code if code < 256 else UNPRINTABLE[code - 256] for code in map(ord, token))


def integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)
