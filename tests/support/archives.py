"""Making archives in memory."""

import io
import tarfile
import warnings
import zipfile
from collections.abc import Iterable, Mapping

KINDS = ("zip", "tar", "tar.gz", "tar.bz2", "tar.xz")

Files = Mapping[str, bytes] | Iterable[tuple[str, bytes]]


def packed(kind: str, files: Files, method: int = zipfile.ZIP_DEFLATED) -> bytes:
    """Pack files in the order given. Pairs, unlike a mapping, can repeat a name."""
    pairs = list(files.items() if isinstance(files, Mapping) else files)
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w", method) as zipped, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for name, content in pairs:
                zipped.writestr(name, content)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode=f"w:{kind[4:]}") as tar:  # type: ignore[call-overload]
        for name, content in pairs:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
