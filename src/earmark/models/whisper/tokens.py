"""The tokenizer and the decoding settings, rebuilt where a fine-tune left them out."""

import itertools
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from earmark.domain.errors import ModelUnavailable
from earmark.models import hub
from earmark.models.convert.layout import read_json

_ORIGINAL_BY_VOCABULARY_SIZE = {
    51864: "openai/whisper-tiny.en",
    51865: "openai/whisper-tiny",
    51866: "openai/whisper-large-v3",
}


def load_tokenizer(folder: Path, vocabulary_size: int, scratch: Path) -> Tokenizer:
    if (folder / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    if all((folder / name).is_file() for name in ("vocab.json", "merges.txt", "added_tokens.json")):
        return _assemble(folder)
    if (original := _ORIGINAL_BY_VOCABULARY_SIZE.get(vocabulary_size)) is None:
        raise ModelUnavailable("has a vocabulary of its own, but no tokenizer.json.")
    with tempfile.TemporaryDirectory(dir=scratch) as download:
        file = hub.download_file(original, "tokenizer.json", Path(download))
        return Tokenizer.from_file(str(file))


def vocabulary(tokenizer: Tokenizer, size: int) -> list[str]:
    """List the tokens by id, adding the timestamp tokens that older tokenizers lack."""
    ids = tokenizer.get_vocab()
    known = sorted(ids, key=ids.__getitem__)[:size]
    return known + [f"<|{step * 0.02:.2f}|>" for step in range(size - len(known))]


def decoding_settings(
    config: Mapping[str, Any], generation: Mapping[str, Any], tokenizer: Tokenizer
) -> dict[str, Any]:
    """Return the entries of CTranslate2's config.json."""
    ids = tokenizer.get_vocab()

    def published(key: str) -> Any:
        return generation.get(key) or config.get(key)

    return {
        "suppress_ids": published("suppress_tokens") or _non_speech(tokenizer),
        "suppress_ids_begin": published("begin_suppress_tokens")
        or [ids["Ġ"], ids["<|endoftext|>"]],
        "lang_ids": list(range(ids["<|startoftranscript|>"] + 1, ids["<|translate|>"])),
        "alignment_heads": _alignment_heads(config, published("alignment_heads")),
    }


def _alignment_heads(config: Mapping[str, Any], published: list[list[int]] | None) -> list[Any]:
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    # A distilled model may still list its teacher's heads, in layers that it does not have.
    if published and all(layer < layers and head < heads for layer, head in published):
        return published
    return list(itertools.product(range(layers // 2, layers), range(heads)))


def _non_speech(tokenizer: Tokenizer) -> list[int]:
    """List the tokens that Whisper suppresses by default, which fine-tunes often leave out."""
    from faster_whisper.tokenizer import Tokenizer as WhisperTokenizer

    whisper = WhisperTokenizer(tokenizer, multilingual=False)
    controls = range(whisper.translate, whisper.no_timestamps)
    return sorted({*whisper.non_speech_tokens, whisper.sot, *controls})


def _assemble(folder: Path) -> Tokenizer:
    merges = models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
    tokenizer = Tokenizer(merges)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    added = read_json(folder / "added_tokens.json")
    tokenizer.add_special_tokens(["<|endoftext|>", *sorted(added, key=added.__getitem__)])
    return tokenizer
