"""Fetching the original files. Errors continue the words "The diarization model NAME"."""

import hashlib
import subprocess
import sys
from pathlib import Path

from earmark.domain.errors import ModelUnavailable
from earmark.models import hub

_REPOSITORY = "onnx-community/pyannote-segmentation-3.0"
_COMMIT = "733a93b6473d019a773298e08cefa686894b1854"
_SEGMENTATION_SHA256 = "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25"
# Its makers publish the weights only inside this wheel. It is unpacked, and never installed.
_REQUIREMENT = "resemblyzer==0.1.4"
_WHEEL_SHA256 = "8f12eb2f1a9982d32e8db7856de754709b59c93a77bcf0ff536584b619a9dd1f"
_PIP_SECONDS = 600


def download(folder: Path) -> None:
    hub.download_file(_REPOSITORY, "onnx/model.onnx", folder, _COMMIT)
    download_wheel(folder)


def download_wheel(folder: Path) -> None:
    """Fetch it with pip, which knows the user's index, proxy and certificates."""
    pip = [sys.executable, "-P", "-m", "pip", "--disable-pip-version-check", "--no-input"]
    command = [*pip, "download", "--no-deps", "--only-binary", ":all:", "--retries", "2"]
    try:
        subprocess.run(
            [*command, "--dest", folder, _REQUIREMENT],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_PIP_SECONDS,
        )
    except subprocess.SubprocessError as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace")
        reason = said.strip().rpartition("\n")[2].removeprefix("ERROR: ") or "no answer"
        raise ModelUnavailable(
            f"needs {_REQUIREMENT}, which pip cannot download ({reason}). "
            "Check pip's index, or run `earmark models pull speakers --from DIR`."
        ) from error


def find(folder: Path) -> tuple[Path, Path]:
    """Return the segmentation model and the wheel. They are known by their hashes, not names."""
    return (
        _with_hash(folder, "onnx", _SEGMENTATION_SHA256, f"onnx/model.onnx from {_REPOSITORY}"),
        _with_hash(folder, "whl", _WHEEL_SHA256, f"the wheel of {_REQUIREMENT}"),
    )


def _with_hash(folder: Path, suffix: str, sha256: str, description: str) -> Path:
    for file in filter(Path.is_file, (*folder.glob(f"*.{suffix}"), *folder.glob(f"*/*.{suffix}"))):
        with file.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() == sha256:
                return file
    raise ModelUnavailable(f"lacks an intact copy of {description} (SHA-256 {sha256}).")
