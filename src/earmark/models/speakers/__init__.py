"""The two models that diarization needs, which are installed together."""

from pathlib import Path

from earmark.domain.errors import InvalidRequest
from earmark.models import cache, install
from earmark.models.kinds import SPEAKERS

NAME = "pyannote-resemblyzer"
LICENCES = {"pyannote segmentation 3.0": "MIT", "Resemblyzer 0.1.4": "Apache-2.0"}
DESCRIPTION = " and ".join(f"{model} ({licence})" for model, licence in LICENCES.items())


def locate(models_dir: Path) -> Path | None:
    entry = cache.locate(SPEAKERS, NAME, models_dir)
    return entry.path if entry else None


def pull(
    models_dir: Path, on_progress: install.OnProgress | None = None, source: Path | None = None
) -> Path:
    """Return the models' folder. `source` holds the original files, in place of a download."""
    if source and not source.is_dir():
        raise InvalidRequest(f"There is no folder {source}.")
    origin = str(source.resolve()) if source else None
    return install.pull(SPEAKERS, NAME, models_dir, on_progress, origin).path
