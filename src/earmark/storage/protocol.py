"""The interface that folder storage and S3 storage implement."""

from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

from earmark.storage.spool import Upload

CHUNK_BYTES = 1 << 20

Chunks = Generator[bytes, None, None]


class Storage(Protocol):
    """FileNotFoundError and `Unreadable` are faults of one object. An outage is `Unavailable`."""

    root: Path
    """The local folder that it writes to."""

    location: str
    """A description for the operator. It holds no credential."""

    def check(self) -> None:
        """Raise unless an object could be kept now."""

    def receive(self) -> AbstractContextManager[Upload]:
        """Start an upload. It is deleted unless it is passed to `keep` within the block."""

    def keep(self, key: str, upload: Upload) -> None:
        """Store the upload atomically and durably."""

    def keys(self) -> Iterator[str]:
        """List every object, including any that earmark did not store."""

    def size(self, key: str) -> int: ...

    def read(self, key: str, start: int = 0, stop: int | None = None) -> Chunks:
        """Stream the bytes `[start:stop]`. No request is made before the first chunk is read."""

    def as_file(self, key: str, pulse: Callable[[], None]) -> AbstractContextManager[Path]:
        """Provide a path that child processes can open. `pulse` is called during a download."""

    def delete(self, key: str) -> None:
        """Remove the object, if there is one, and any unfinished upload to its key."""

    def presign(self, key: str, size: int, lifetime: timedelta) -> str:
        """Return a URL that takes a PUT of exactly `size` bytes. A folder raises `Conflict`."""

    def sweep(self, before: datetime) -> None:
        """Remove spooled files of dead processes, and S3 uploads begun before that time."""
