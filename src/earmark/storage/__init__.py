"""Where recordings are kept."""

from pathlib import Path

from earmark.domain.errors import InvalidRequest
from earmark.storage.folder import FolderStorage
from earmark.storage.keys import moved_key, new_key
from earmark.storage.links import linked_path
from earmark.storage.protocol import Storage
from earmark.storage.spool import Upload

__all__ = ["FolderStorage", "Storage", "Upload", "moved_key", "new_key", "open_storage"]


def open_storage(url: str | None, home: Path, public_endpoint: str | None = None) -> Storage:
    """Open the storage at `url`, by default a folder in the home. S3 spools in the home."""
    if not url:
        return FolderStorage(home / "recordings")
    if url.startswith("s3://"):
        try:
            from earmark.storage.s3 import S3Storage
        except ModuleNotFoundError as error:
            raise InvalidRequest("S3 needs earmark's extra `cluster`.") from error
        return S3Storage(url, home / "spool", public_endpoint)
    if url.startswith("file://"):
        return FolderStorage(linked_path(url))
    if "://" in url:
        raise InvalidRequest("The storage URL must be a folder, file://PATH or s3://BUCKET/PREFIX.")
    return FolderStorage(Path(url).expanduser().absolute())
