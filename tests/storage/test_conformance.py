"""What every storage must do."""

import hashlib
import os
import subprocess
import threading
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from earmark.domain.errors import InvalidRequest, Unavailable
from earmark.storage import new_key, open_storage
from earmark.storage.keys import tenant_prefix
from earmark.storage.spool import touch_files_in_use

CONTENT = b"0123456789"


def keep(storage, content=CONTENT):
    with storage.receive() as upload:
        upload.write(content)
        storage.keep(key := new_key("acme"), upload)
    return key


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_keys_are_never_repeated_and_tell_tenants_apart_in_any_case():
    assert new_key("acme") != new_key("acme")
    assert new_key("acme").startswith(tenant_prefix("acme"))
    assert tenant_prefix("acme") != tenant_prefix("Acme").lower()


def test_another_machine_reads_what_was_kept(storage, storage_url, tmp_path):
    key, other = keep(storage), open_storage(storage_url, tmp_path / "other")

    assert other.size(key) == len(CONTENT)
    with other.as_file(key, lambda: None) as path:
        assert subprocess.check_output(["cat", path]) == CONTENT
    assert files(tmp_path / "other") == files(tmp_path / "home") == []


def test_a_range_is_read_as_a_slice(storage):
    key = keep(storage)
    for start, stop in [(0, None), (0, 1), (3, 7), (9, None), (8, 99), (4, 4), (7, 2), (50, 60)]:
        assert b"".join(storage.read(key, start, stop)) == CONTENT[start:stop], (start, stop)


def test_a_deleted_object_is_missing_and_its_neighbour_is_not(storage):
    key, neighbour = keep(storage), keep(storage)
    storage.delete(key)
    storage.delete(key)

    with pytest.raises(FileNotFoundError):
        storage.size(key)
    with pytest.raises(FileNotFoundError):
        next(storage.read(key))
    with pytest.raises(FileNotFoundError), storage.as_file(key, lambda: None):
        pass
    assert storage.size(neighbour) == len(CONTENT)


def test_the_wrong_place_is_unavailable_and_says_nothing_of_a_key(storage, storage_url, tmp_path):
    key, wrong = keep(storage), open_storage(storage_url + "-typo", tmp_path / "other")
    wrong.check()
    for call in (wrong.size, wrong.delete, lambda key: next(wrong.read(key))):
        with pytest.raises(Unavailable):
            call(key)


def test_a_large_object_passes_through_little_memory(storage):
    keep(storage)  # Loads the client.
    chunk, key = os.urandom(1 << 20), new_key("acme")
    tracemalloc.start()
    try:
        with storage.receive() as upload:
            for _ in range(40):
                upload.write(chunk)
            storage.keep(key, upload)
        with storage.as_file(key, lambda: None) as path, path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert digest.hexdigest() == upload.sha256
    assert peak < 12 << 20


def test_an_upload_that_is_not_kept_leaves_nothing(storage):
    storage.check()
    with storage.receive() as upload:
        upload.write(b"half")

    assert files(storage.root) == []


def test_the_sweep_soon_takes_a_dead_process_s_upload_but_never_a_live_one(storage):
    key, now = keep(storage), datetime.now(UTC)
    with storage.receive() as live:
        live.close()  # As the first files of a long batch are.
        abandoned, recent = (live.path.with_name(name) for name in ("abandoned", "recent"))
        for path, minutes in ((live.path, 600), (abandoned, 6), (recent, 4)):
            path.touch()
            os.utime(path, (0, (now - timedelta(minutes=minutes)).timestamp()))
        touch_files_in_use()
        storage.sweep(now - timedelta(hours=24))

        assert [path.exists() for path in (live.path, abandoned, recent)] == [True, False, True]
        assert "spool" in {thread.name for thread in threading.enumerate()}
    assert storage.size(key) == len(CONTENT)


@pytest.mark.parametrize("url", ["s3://", "s3://id:secret@bucket", "s3://bucket/a?b", "gs://a"])
def test_a_malformed_url_is_refused_without_being_repeated(url, tmp_path):
    with pytest.raises(InvalidRequest, match="s3://BUCKET/PREFIX") as refusal:
        open_storage(url, tmp_path)
    assert "secret" not in refusal.value.message
