"""Whisper's converter, which writes the folders that ONNX Runtime and CTranslate2 load."""

import json
import math
import shutil
from pathlib import Path

import ctranslate2
from tokenizers import Tokenizer

from earmark.domain.errors import ModelUnavailable
from earmark.models import OnProgress, hub
from earmark.models.convert import layout
from earmark.models.convert.tensors import Deferred, open_tensors
from earmark.models.names import is_folder
from earmark.models.whisper import graphs, tokens
from earmark.models.whisper.weights import Weights


def build(origin: str, downloads: Path, target: Path, report: OnProgress) -> dict[str, str]:
    if is_folder(origin):
        convert(Path(origin), target, report)
        return {}
    commit = hub.download_model(origin, downloads, report)
    convert(downloads, target, report, disposable=True)
    return {"commit": commit}


def convert(source: Path, target: Path, report: OnProgress, *, disposable: bool = False) -> None:
    """Fill the folder `target`. `source` is only read, unless it is `disposable`."""
    if not source.is_dir():
        raise ModelUnavailable("is a folder that does not exist on this machine.")
    files = layout.weight_files({file.name for file in source.iterdir()}, source)
    if files == [layout.READY_WEIGHTS]:
        _copy_converted(source, target / "ready", disposable)
    else:
        _convert_weights(source, [source / file for file in files], target, report)


def _convert_weights(source: Path, files: list[Path], target: Path, report: OnProgress) -> None:
    config = layout.read_json(source / "config.json")
    generation = layout.read_json(source / "generation_config.json")
    tensors = open_tensors(files)
    tokenizer = tokens.load_tokenizer(source, config["vocab_size"], target)
    vocabulary = tokens.vocabulary(tokenizer, config["vocab_size"])
    settings = tokens.decoding_settings(config, generation, tokenizer)
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        report("converting", done, total)

    def count_once(name: str) -> None:
        advance(unread.pop(name, 0))

    spec = Weights(tensors, advance).spec(config, vocabulary)
    unread = {name: math.prod(tensor.shape) for name, tensor in tensors.items()}
    stored = (each for each in spec.variables().values() if isinstance(each, Deferred))
    total = sum(unread.values()) + sum(variable.num_bytes() for variable in stored)
    for key, value in settings.items():
        spec.config.add_attribute(key, value)
    for folder in (for_cuda := target / "float16", for_cpu := target / "int8"):
        folder.mkdir()
        _complete(folder, tokenizer, config["num_mel_bins"])
    spec.save(str(for_cuda))
    graphs.write(for_cpu, config, tensors, settings["alignment_heads"], count_once)
    shutil.copy(for_cuda / "config.json", for_cpu)
    advance(sum(unread.values()))


def _copy_converted(source: Path, target: Path, disposable: bool) -> None:
    """Take a model that is converted already, and add what its publisher left out."""
    target.mkdir()
    transfer = shutil.move if disposable else shutil.copyfile
    for name in (layout.READY_WEIGHTS, "config.json", "vocabulary.json", "vocabulary.txt"):
        if (source / name).is_file():
            transfer(source / name, target / name)
    mel_bins = layout.read_json(source / "preprocessor_config.json").get("feature_size")
    tokenizer = tokens.load_tokenizer(source, _vocabulary_size(target), target)
    _complete(target, tokenizer, mel_bins or ctranslate2.models.Whisper(str(target)).n_mels)


def _vocabulary_size(folder: Path) -> int:
    if (folder / "vocabulary.json").is_file():
        return len(json.loads((folder / "vocabulary.json").read_bytes()))
    if (folder / "vocabulary.txt").is_file():
        return len((folder / "vocabulary.txt").read_bytes().splitlines())
    raise ModelUnavailable("has no vocabulary.json or vocabulary.txt beside its model.bin.")


def _complete(folder: Path, tokenizer: Tokenizer, mel_bins: int) -> None:
    """Add two files, without which faster-whisper uses the network and assumes 80 mel bins."""
    (folder / "tokenizer.json").write_text(tokenizer.to_str(), encoding="utf-8")
    (folder / "preprocessor_config.json").write_text(json.dumps({"feature_size": mel_bins}))
