"""The converter's process: SOURCE WORKSPACE TARGET in, lines of JSON out."""

import errno
import json
import os
import sys
import threading
from pathlib import Path

from earmark.domain.errors import ModelUnavailable
from earmark.models import hub
from earmark.models.whisper import folder


def main(source: str, workspace: Path, target: Path) -> None:
    try:
        if Path(source).is_absolute():
            original, commit = Path(source), None
        else:
            original = workspace / "original"
            commit = hub.download_model(source, original, _progress)
        folder.convert(original, target, _progress, disposable=commit is not None)
    except ModelUnavailable as error:
        _tell("unavailable", f"The model {source} {error.message}")
    except Exception as error:
        # The hub's native downloader reports a full disk in words only.
        if os.strerror(errno.ENOSPC) in str(error):
            _tell("os_error", errno.ENOSPC, str(error))
        elif isinstance(error, OSError) and error.errno:
            _tell("os_error", error.errno, error.strerror)
        else:
            raise
    else:
        _tell("done", commit)


def _progress(stage: str, done: int, total: int | None) -> None:
    _tell("progress", stage, done, total)


def _tell(*message: object) -> None:
    os.write(sys.stdout.fileno(), json.dumps(message).encode() + b"\n")


def _end_with_parent() -> None:
    """The parent never writes to our input, so the read returns only when the parent is gone."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
