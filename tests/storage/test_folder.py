import hashlib
import os

from earmark.storage import FolderStorage


def stored(root):
    return [path for path in root.rglob("*") if path.is_file()]


def keep(storage, tenant, content):
    with storage.receive() as upload:
        upload.write(content)
        return storage.keep(tenant, upload)


def test_the_same_bytes_are_kept_once_for_each_tenant(tmp_path):
    storage = FolderStorage(tmp_path)
    keys = [keep(storage, tenant, b"audio") for tenant in ("acme", "acme", "Acme")]

    assert len({key.lower() for key in keys}) == len(stored(tmp_path)) == 2
    assert keys[0].endswith(hashlib.sha256(b"audio").hexdigest())
    assert storage.path(keys[0]).read_bytes() == b"audio"


def test_an_upload_that_is_not_kept_leaves_nothing(tmp_path):
    with FolderStorage(tmp_path).receive() as upload:
        upload.write(b"half")

    assert stored(tmp_path) == []


def test_the_sweep_takes_only_long_abandoned_uploads(tmp_path):
    storage = FolderStorage(tmp_path)
    with storage.receive() as live, storage.receive() as abandoned:
        os.utime(abandoned.path, (0, 0))
        storage.sweep()

        assert stored(tmp_path) == [live.path]
