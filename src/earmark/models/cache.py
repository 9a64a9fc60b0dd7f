"""The models on this machine. Nothing here writes, or touches the network.

Each model has one entry in the models directory, which appears whole or not at all:

    small/source.json     its name, and the commit that it was made from
    small/int8/           for the CPU: graphs for ONNX Runtime
    small/float16/        for CUDA: a CTranslate2 model

A model that came in CTranslate2's format has the one folder `ready/` instead.
"""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from earmark.models.names import is_folder, recall

SOURCE_FILE = "source.json"
_SETTINGS = ("config.json", "tokenizer.json", "preprocessor_config.json")
_RUNNABLE = ("model.bin", *_SETTINGS)
_FILES = {
    "int8": ("weights.bin", *_SETTINGS),
    "ready": _RUNNABLE,
}


@dataclass(frozen=True)
class LocalModel:
    name: str
    path: Path
    """The folder that a CPU loads."""
    commit: str
    """The repository's commit, or a fingerprint of the folder that the model came from."""
    bytes: int
    """Size on disk, all precisions together."""

    @property
    def has_graphs(self) -> bool:
        return not (self.path / "model.bin").is_file()

    @property
    def ctranslate_path(self) -> Path:
        """A CTranslate2 folder, which faster-whisper can load too."""
        return self.path.with_name("float16") if self.has_graphs else self.path


def locate(name: str, models_dir: Path) -> LocalModel | None:
    """The model, if it is ready to load."""
    name = recall(name)
    model = _read_entry(entry_path(name, models_dir))
    if not is_folder(name):
        return model
    folder = Path(name)
    if not folder.is_dir():
        return None
    if all((folder / file).is_file() for file in _RUNNABLE):
        return LocalModel(name, folder, fingerprint(folder), _size(folder))
    return model if model and model.commit == fingerprint(folder) else None


def installed(models_dir: Path) -> list[LocalModel]:
    """Every model in the directory, by name."""
    models = (_read_entry(file.parent) for file in models_dir.glob(f"*/{SOURCE_FILE}"))
    return sorted(filter(None, models), key=lambda model: model.name)


def entry_path(canonical: str, models_dir: Path) -> Path:
    if is_folder(canonical):
        return models_dir / f"folder-{_digest(canonical)}"
    # The hub ignores letter case, and allows no "--" in a name.
    return models_dir / canonical.lower().replace("/", "--")


def fingerprint(folder: Path) -> str:
    """Changes when a model's files do, and costs no reading of the weights."""
    files = sorted(
        (file.name, file.stat().st_size, file.stat().st_mtime_ns)
        for file in folder.glob("[!.]*")
        if file.suffix in {".safetensors", ".bin", ".json"} and file.is_file()
    )
    return f"local-{_digest(json.dumps(files))}"


def _read_entry(entry: Path) -> LocalModel | None:
    try:
        source = json.loads((entry / SOURCE_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    for precision in _FILES:
        if all((entry / precision / file).is_file() for file in _FILES[precision]):
            return LocalModel(source["name"], entry / precision, source["commit"], _size(entry))
    return None


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
