"""The converter's process: it takes CONVERTER ORIGIN TARGET, and prints lines of JSON."""

import errno
import json
import os
import sys
import threading
from functools import partial
from importlib import import_module
from pathlib import Path

from earmark.domain.children import take_pipes
from earmark.domain.errors import ModelUnavailable


def main(converter: str, origin: str, target: Path) -> None:
    try:
        target.mkdir()
        downloads = target.with_name("original")
        report = partial(_send, "progress")
        metadata = import_module(converter).build(origin, downloads, target, report)
    except ModelUnavailable as error:
        _send("unavailable", error.message)
    except Exception as error:
        # The hub's native downloader reports a full disk in words only.
        if any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT)):
            _send("os_error", errno.ENOSPC, str(error))
        elif isinstance(error, OSError) and error.errno:
            _send("os_error", error.errno, error.strerror)
        else:
            raise
    else:
        _send("done", metadata)


def _send(*message: object) -> None:
    os.write(_replies.fileno(), json.dumps(message).encode() + b"\n")


def _end_with_parent() -> None:
    """Exit when the parent does. It never writes to stdin, so the read returns only then."""
    os.read(_requests.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    _requests, _replies = take_pipes()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
