import os
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from earmark.domain.errors import Unavailable
from earmark.storage import new_key, open_storage
from tests.support.s3 import only_s3

pytestmark = only_s3

_HOLD_A_COPY = """
import sys, pathlib
from earmark.storage import open_storage
with open_storage(sys.argv[1], pathlib.Path(sys.argv[2])).as_file(sys.argv[3], int) as path:
    print(path, flush=True)
    input()
"""


@pytest.fixture
def key(storage):
    with storage.receive() as upload:
        upload.write(b"speech")
        storage.keep(key := new_key("acme"), upload)
    return key


@pytest.fixture
def unfinished(s3_server, storage_url):
    """Begins an upload in parts to each key given, and lists those that are open."""
    client, bucket = s3_server.client, s3_server.bucket
    prefix = storage_url.removeprefix(f"s3://{bucket}/") + "/"

    def unfinished(*keys):
        for key in keys:
            where = {"Bucket": bucket, "Key": prefix + key}
            upload = client.create_multipart_upload(**where)["UploadId"]
            client.upload_part(**where, UploadId=upload, PartNumber=1, Body=b"part")
        found = client.list_multipart_uploads(Bucket=bucket, Prefix=prefix).get("Uploads", ())
        return {each["Key"].removeprefix(prefix): each.get("Initiated") for each in found}

    return unfinished


def test_deleting_a_key_aborts_only_its_own_unfinished_upload(storage, key, unfinished):
    unfinished(key, key + "0")
    storage.delete(key)

    assert unfinished().keys() == {key + "0"}


def test_the_sweep_aborts_no_upload_that_is_recent_or_of_unknown_age(storage, unfinished):
    unfinished("acme/a")
    storage.sweep(datetime.now(UTC) - timedelta(hours=1))
    assert unfinished().keys() == {"acme/a"}


def test_the_sweep_aborts_an_old_upload(storage, unfinished):
    def tell_the_age(parsed, **_):  # Amazon does, and SeaweedFS need not.
        for upload in parsed.get("Uploads", ()):
            upload["Initiated"] = datetime(2020, 1, 1, tzinfo=UTC)

    storage._client.meta.events.register("after-call.s3.ListMultipartUploads", tell_the_age)
    unfinished("acme/a")
    storage.sweep(datetime.now(UTC) - timedelta(hours=1))
    assert unfinished() == {}


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the copy is swept later")
def test_a_process_that_is_killed_leaves_no_copy(storage_url, key, tmp_path):
    command = [sys.executable, "-c", _HOLD_A_COPY, storage_url, tmp_path / "worker", key]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        with open(worker.stdout.readline().strip(), "rb") as copy:  # noqa: PTH123
            assert (copy.read(), os.fstat(copy.fileno()).st_nlink) == (b"speech", 0)
        worker.send_signal(signal.SIGKILL)

    assert list((tmp_path / "worker" / "spool").iterdir()) == []


def test_a_wrong_secret_is_unavailable_and_is_not_repeated(storage_url, key, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    storage = open_storage(storage_url, tmp_path)
    for call in (storage.check, lambda: storage.size(key), lambda: next(storage.read(key))):
        with pytest.raises(Unavailable) as refusal:
            call()
        assert "mistyped" not in refusal.value.message


def test_a_bucket_that_is_not_there_is_unavailable(storage_url, tmp_path):
    with pytest.raises(Unavailable):
        next(open_storage("s3://no-such-bucket/a", tmp_path).read(new_key("acme")))


def test_clients_are_sent_to_the_public_endpoint(storage_url, tmp_path):
    storage = open_storage(storage_url, tmp_path, "https://files.invalid")
    url = storage.presign("acme/a", 1, timedelta(hours=1))
    assert url.startswith(storage_url.replace("s3://", "https://files.invalid/") + "/acme/a?")
