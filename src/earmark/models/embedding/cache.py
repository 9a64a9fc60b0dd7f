"""The embedding models on this machine. Nothing here writes, or touches the network."""

import json
from pathlib import Path

from earmark.domain.errors import InvalidRequest
from earmark.models import cache, names
from earmark.search.embedder import Description, SentenceModel

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NO_MODEL = "none"
SOURCE_FILE = "source.json"
_FILES = ("weights.bin", "tokenizer.json", "vnni.onnx", "portable.onnx")


def canonical_name(name: str) -> str:
    """A repository, or a folder's absolute path."""
    try:
        if (canonical := names.recall(name)) not in names.REPOSITORIES:
            return canonical
    except InvalidRequest:
        pass
    raise InvalidRequest(
        f"There is no embedding model or folder {name!r}. Name a Hugging Face repository "
        f"(owner/name), a folder that holds a Sentence Transformers model, or {NO_MODEL}."
    )


def entry_path(canonical: str, models_dir: Path) -> Path:
    return cache.entry_path(canonical, models_dir / "embedding")


def locate(canonical: str, models_dir: Path) -> SentenceModel | None:
    """The model, if it is ready to load."""
    entry = entry_path(canonical, models_dir)
    if not all((entry / file).is_file() for file in (SOURCE_FILE, *_FILES)):
        return None
    source = json.loads((entry / SOURCE_FILE).read_bytes())
    if source.pop("fingerprint") != fingerprint(canonical):
        return None
    return SentenceModel(entry, Description(**source))


def fingerprint(canonical: str) -> str | None:
    """Changes when a folder's model does. A repository stays as it was pulled."""
    return cache.fingerprint(Path(canonical)) if names.is_folder(canonical) else None
