"""The converter of the diarization models."""

import io
import zipfile
from pathlib import Path
from typing import Any

from earmark.models import OnProgress
from earmark.models.convert.pytorch import read_checkpoint
from earmark.models.names import is_folder
from earmark.models.speakers import LICENCES, sources
from earmark.models.speakers.graphs import write_graphs


def build(origin: str, downloads: Path, target: Path, report: OnProgress) -> dict[str, Any]:
    if not is_folder(origin):
        report("downloading", 0, None)
        sources.download(downloads)
    report("converting", 0, None)
    segmentation, wheel = sources.find(Path(origin) if is_folder(origin) else downloads)
    with zipfile.ZipFile(wheel) as archive:
        checkpoint = read_checkpoint(io.BytesIO(archive.read("resemblyzer/pretrained.pt")))
        licence = archive.read("Resemblyzer-0.1.4.dist-info/LICENSE")
    (target / "LICENSE.resemblyzer").write_bytes(licence)
    write_graphs(target, segmentation, checkpoint["model_state"])
    return {"licences": LICENCES}
