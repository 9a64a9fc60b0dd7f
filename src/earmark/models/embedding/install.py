"""Download and convert an embedding model: once, and so that it appears whole or not at all."""

import errno
import json
import os
import shutil
from pathlib import Path

from earmark.domain.errors import DiskFull, ModelUnavailable
from earmark.models import OnProgress
from earmark.models.embedding import cache
from earmark.models.names import is_folder
from earmark.search.embedder import SentenceModel


def pull(canonical: str, models_dir: Path, on_progress: OnProgress | None = None) -> SentenceModel:
    """The model, downloaded and converted first if it is not here yet."""
    from filelock import FileLock

    entry = cache.entry_path(canonical, models_dir)
    try:
        while (model := cache.locate(canonical, models_dir)) is None:
            entry.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(entry.with_name(".lock")):
                # Another process may have pulled it while this one waited for the lock.
                if cache.locate(canonical, models_dir) is None:
                    _install(canonical, entry, on_progress or (lambda *_: None))
    except ModelUnavailable as error:
        raise ModelUnavailable(f"The embedding model {canonical} {error.message}") from error
    except (OSError, RuntimeError) as error:
        # The hub's native downloader reports its troubles in words only.
        if any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT)):
            raise DiskFull(f"The disk has no room for the embedding model {canonical}.") from error
        message = f"The embedding model {canonical} cannot be installed: {error}."
        raise ModelUnavailable(message) from error
    return model


def _install(canonical: str, entry: Path, report: OnProgress) -> None:
    from earmark.models.embedding.convert import convert
    from earmark.models.hub import download_file

    workspace = entry.with_name(".partial")
    made = workspace / "model"

    def fetch(name: str) -> Path:
        if is_folder(canonical):
            return Path(canonical, name)
        return download_file(canonical, name, workspace / "original")

    shutil.rmtree(workspace, ignore_errors=True)  # What a killed pull left.
    try:
        made.mkdir(parents=True)
        report("converting" if is_folder(canonical) else "downloading", 0, None)
        # Taken first, so that a folder that changes during the conversion is converted again.
        source = {"fingerprint": cache.fingerprint(canonical)}
        description = convert(Path(canonical).name.lower(), fetch, made)
        (made / cache.SOURCE_FILE).write_text(json.dumps(source | vars(description)))
        for file in made.iterdir():
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        if entry.exists():
            entry.rename(workspace / "outdated")
        made.rename(entry)
    finally:
        shutil.rmtree(workspace, ignore_errors=True)
