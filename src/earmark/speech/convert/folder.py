"""From a folder of published files to the folders that CTranslate2 and faster-whisper load."""

import json
import shutil
from pathlib import Path

import ctranslate2
from tokenizers import Tokenizer

from earmark.domain.errors import ModelUnavailable
from earmark.speech.convert import layout, tokens
from earmark.speech.convert.tensors import Deferred, open_tensors
from earmark.speech.convert.weights import Weights
from earmark.speech.models import OnProgress

PRECISIONS = ("int8", "float16")


def convert(source: Path, target: Path, report: OnProgress, *, disposable: bool = False) -> None:
    """Fill the new folder `target`. `source` is only read, unless it is `disposable`."""
    if not source.is_dir():
        raise ModelUnavailable("is a folder that does not exist on this machine.")
    files = layout.weight_files({file.name for file in source.iterdir()}, source)
    target.mkdir()
    if files == [layout.READY_WEIGHTS]:
        _adopt(source, target / "ready", disposable)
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

    specs = {name: Weights(tensors, name, advance).spec(config, vocabulary) for name in PRECISIONS}
    total = sum(
        variable.num_bytes()
        for spec in specs.values()
        for variable in spec.variables().values()
        if isinstance(variable, Deferred)
    )
    for precision, spec in specs.items():
        for key, value in settings.items():
            spec.config.add_attribute(key, value)
        (target / precision).mkdir()
        spec.save(str(target / precision))
        _complete(target / precision, tokenizer, config["num_mel_bins"])


def _adopt(source: Path, target: Path, disposable: bool) -> None:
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
    """Without these two files, faster-whisper goes to the network and assumes 80 mel bins."""
    (folder / "tokenizer.json").write_text(tokenizer.to_str(), encoding="utf-8")
    (folder / "preprocessor_config.json").write_text(json.dumps({"feature_size": mel_bins}))
