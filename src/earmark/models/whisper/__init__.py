"""Whisper models in the cache, whose layout is in docs/models.md. The submodules convert them."""

from dataclasses import dataclass
from pathlib import Path

from earmark.models import cache, install
from earmark.models.kinds import WHISPER, WHISPER_SETTINGS
from earmark.models.names import is_folder, recall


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
    """Return the model if it is ready to load. A complete CTranslate2 folder needs no entry."""
    folder = Path(name := recall(name))
    if is_folder(name) and all((folder / f).is_file() for f in ("model.bin", *WHISPER_SETTINGS)):
        return LocalModel(name, folder, cache.fingerprint(folder), _size(folder))
    entry = cache.locate(WHISPER, name, models_dir)
    return _model(entry) if entry else None


def pull(name: str, models_dir: Path, on_progress: install.OnProgress | None = None) -> LocalModel:
    """Return the model, downloading and converting it first if necessary."""
    found = locate(name, models_dir)
    return found or _model(install.pull(WHISPER, recall(name), models_dir, on_progress))


def installed(models_dir: Path) -> list[LocalModel]:
    """List the Whisper models in the cache, by name."""
    files = models_dir.glob(f"*/{cache.METADATA_FILE}")
    entries = filter(None, (cache.read_entry(WHISPER, file.parent) for file in files))
    return sorted(map(_model, entries), key=lambda model: model.name)


def _model(entry: cache.Entry) -> LocalModel:
    path = entry.path / ("int8" if (entry.path / "int8").is_dir() else "ready")
    return LocalModel(entry.metadata["name"], path, entry.metadata["commit"], _size(entry.path))


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
