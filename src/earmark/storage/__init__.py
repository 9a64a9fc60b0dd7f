"""Where recordings are kept."""

from pathlib import Path

from earmark.domain.errors import InvalidRequest
from earmark.storage.folder import FolderStorage, Upload
from earmark.storage.links import linked_path

__all__ = ["FolderStorage", "Upload", "open_storage"]


def open_storage(url: str) -> FolderStorage:
    if url.startswith("file://"):
        return FolderStorage(linked_path(url))
    if "://" in url:
        raise InvalidRequest("The storage URL must be a folder's path or a file:// URL.")
    return FolderStorage(Path(url).expanduser().absolute())
