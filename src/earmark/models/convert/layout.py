"""The files needed from a published model. Errors continue the words "The model NAME"."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from earmark.domain.errors import ModelUnavailable

READY_WEIGHTS = "model.bin"
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
SMALL_FILES = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "vocab.json",
    "merges.txt",
    "added_tokens.json",
    "vocabulary.json",
    "vocabulary.txt",
    SHARD_INDEX,
)


def weight_files(names: Collection[str], folder: Path) -> list[str]:
    """Pick the weight files among `names`. `folder` needs to hold only the small files."""
    config = read_json(folder / "config.json")
    if READY_WEIGHTS in names and "suppress_ids" in config:
        return [READY_WEIGHTS]
    if "adapter_config.json" in names and not config:
        raise ModelUnavailable("is only an adapter. Merge it into its base model, and save that.")
    if not config:
        raise ModelUnavailable("has no config.json, so it is not a Whisper model.")
    if (kind := config.get("model_type", "unknown")) != "whisper":
        raise ModelUnavailable(f"is not a Whisper model: its type is {kind}.")
    if WEIGHTS in names:
        return [WEIGHTS]
    if SHARD_INDEX in names:
        shards = sorted(set(read_json(folder / SHARD_INDEX)["weight_map"].values()))
        if missing := [shard for shard in shards if shard not in names]:
            raise ModelUnavailable(f"lacks part of its weights: {', '.join(missing)}.")
        return shards
    raise ModelUnavailable(
        "has no safetensors weights, and earmark does not read PyTorch's .bin files. "
        "Save it with a current version of Transformers, or convert it with "
        "ct2-transformers-converter, and name the resulting folder."
    )


def read_json(file: Path) -> dict[str, Any]:
    """Read a file of settings. A missing file gives an empty dictionary."""
    try:
        return dict(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise ModelUnavailable(f"has a damaged {file.name}: {error}.") from error
