"""What a folder and S3 both do."""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

from earmark.storage.spool import Upload

CHUNK_BYTES = 1 << 20

Chunks = Generator[bytes, None, None]


class Storage(Protocol):
    """FileNotFoundError means that storage works and lacks the key. All else is `Unavailable`."""

    root: Path
    """The folder of this machine that it writes in."""

    location: str
    """For the operator to read. It holds no credential."""

    def check(self) -> None:
        """Raise unless an object could be kept now."""

    def receive(self) -> AbstractContextManager[Upload]:
        """Nothing is left of an upload that is not passed to `keep` within the block."""

    def keep(self, key: str, upload: Upload) -> None:
        """Store it whole or not at all, and durably."""

    def size(self, key: str) -> int: ...

    def read(self, key: str, start: int = 0, stop: int | None = None) -> Chunks:
        """The bytes `[start:stop]`. Nothing is asked, or raised, before the first chunk."""

    def as_file(self, key: str, pulse: Callable[[], None]) -> AbstractContextManager[Path]:
        """A path that child processes can open too. `pulse` is called while it is fetched."""

    def delete(self, key: str) -> None:
        """Remove the object, if there is one, and any unfinished upload to its key."""

    def presign(self, key: str, size: int, lifetime: timedelta) -> str:
        """A URL that takes a PUT of exactly `size` bytes. A folder raises `Conflict`."""

    def sweep(self, before: datetime) -> None:
        """Remove what killed processes left half written before that time."""
