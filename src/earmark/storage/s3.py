"""Recordings in an S3 bucket. boto3 finds the endpoint and credentials in the usual places."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from urllib3.exceptions import HTTPError

from earmark.domain.disks import writing_to
from earmark.domain.errors import InvalidRequest, ReadInterrupted, Unavailable, Unreadable
from earmark.storage.fetching import fetched
from earmark.storage.protocol import CHUNK_BYTES, Chunks
from earmark.storage.spool import PLACE, Upload, spooling, sweep_spool

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import MultipartUploadTypeDef

_URL = re.compile(r"s3://([\w.-]{3,255})(?:/([^?#]*))?", re.ASCII)
# Written with the first object. Without it, a missing key means a wrong bucket or prefix.
_MARKER = ".earmark"
_PARTS = TransferConfig(
    multipart_threshold=16 << 20, multipart_chunksize=16 << 20, max_concurrency=4
)


class S3Storage:
    def __init__(self, url: str, spool: Path, public_endpoint: str | None = None) -> None:
        if not (parts := _URL.fullmatch(url)):
            raise InvalidRequest("An S3 storage URL is s3://BUCKET/PREFIX, with nothing else.")
        self._bucket = parts[1]
        self._prefix = "".join(f"{part}/" for part in (parts[2] or "").split("/") if part)
        self.root, self.location = spool, f"s3://{self._bucket}/{self._prefix}"
        self._public_endpoint = public_endpoint
        self._marked = False

    @cached_property
    def _client(self) -> "S3Client":
        return _connect()

    @cached_property
    def _signer(self) -> "S3Client":
        return _connect(self._public_endpoint) if self._public_endpoint else self._client

    def check(self) -> None:
        with self.receive() as upload, _plain_errors():
            upload.write(b"ready")
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + ".ready", Body=b"ready")

    def receive(self) -> AbstractContextManager[Upload]:
        return spooling(self._spool())

    def keep(self, key: str, upload: Upload) -> None:
        upload.close()
        with writing_to(PLACE), _plain_errors():
            self._mark()
            self._client.upload_file(
                str(upload.path), self._bucket, self._prefix + key, Config=_PARTS
            )

    def keys(self) -> Iterator[str]:
        with _plain_errors():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix):
                for found in page.get("Contents", ()):
                    if not found["Key"].endswith("/"):  # Some servers list empty folders.
                        yield found["Key"].removeprefix(self._prefix)

    def size(self, key: str) -> int:
        with self._finding(key):
            found = self._client.head_object(Bucket=self._bucket, Key=self._prefix + key)
        return found["ContentLength"]

    def read(self, key: str, start: int = 0, stop: int | None = None) -> Chunks:
        with self._finding(key):
            if not start and stop is None:
                found = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)
            else:
                size = self.size(key)  # Servers differ over a range that holds no bytes.
                stop = size if stop is None else min(stop, size)
                if start >= stop:
                    return
                found = self._client.get_object(
                    Bucket=self._bucket, Key=self._prefix + key, Range=f"bytes={start}-{stop - 1}"
                )
            with closing(found["Body"]) as body:
                yield from body.iter_chunks(CHUNK_BYTES)

    def as_file(self, key: str, pulse: Callable[[], None]) -> AbstractContextManager[Path]:
        return fetched(self.read(key), self._spool(), pulse)

    def delete(self, key: str) -> None:
        with _plain_errors():
            self._require_marker()
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)
            for unfinished in self._unfinished(key):
                if unfinished["Key"] == self._prefix + key:
                    self._abort(unfinished)

    def presign(self, key: str, size: int, lifetime: timedelta) -> str:
        request = {"Bucket": self._bucket, "Key": self._prefix + key, "ContentLength": size}
        with _plain_errors():
            self._mark()
            return self._signer.generate_presigned_url(
                "put_object", request, int(lifetime.total_seconds())
            )

    def sweep(self, before: datetime) -> None:
        sweep_spool(self.root)
        with _plain_errors():
            for unfinished in self._unfinished(""):
                if unfinished.get("Initiated", before) < before:  # Not every server tells.
                    self._abort(unfinished)

    def _spool(self) -> Path:
        with writing_to(PLACE):
            self.root.mkdir(parents=True, exist_ok=True)
        return self.root

    def _unfinished(self, prefix: str) -> Iterator["MultipartUploadTypeDef"]:
        pages = self._client.get_paginator("list_multipart_uploads")
        for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
            yield from page.get("Uploads", ())

    def _abort(self, upload: "MultipartUploadTypeDef") -> None:
        with suppress(self._client.exceptions.NoSuchUpload):  # Another process was quicker.
            self._client.abort_multipart_upload(
                Bucket=self._bucket, Key=upload["Key"], UploadId=upload["UploadId"]
            )

    def _mark(self) -> None:
        if not self._marked:
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + _MARKER, Body=b"1")
            self._marked = True

    def _require_marker(self) -> None:
        try:  # Not HEAD, which succeeds even when the bucket's encryption key cannot be used.
            self._client.get_object(Bucket=self._bucket, Key=self._prefix + _MARKER)["Body"].read()
        except ClientError as error:
            if _status(error) != 404:
                raise
            self._marked = False
            raise Unavailable(f"No recordings have been stored in {self.location}.") from error

    @contextmanager
    def _finding(self, key: str) -> Iterator[None]:
        with _plain_errors():
            try:
                yield
            except (BotoCoreError, ClientError, HTTPError) as error:
                self._require_marker()  # If that can be read, the fault is this object's.
                status = _status(error) if isinstance(error, ClientError) else None
                if status == 404:
                    raise FileNotFoundError(key) from error
                if status in (400, 403):
                    raise Unreadable(f"S3 refuses the stored file, with {status}.") from error
                reason = status or type(error).__name__
                raise ReadInterrupted(f"S3 fails to give the stored file: {reason}.") from error


def _connect(endpoint: str | None = None) -> "S3Client":
    config = Config(
        signature_version="s3v4",
        connect_timeout=3,
        read_timeout=15,
        retries={"mode": "standard", "total_max_attempts": 2},
        max_pool_connections=64,
        # Many servers other than Amazon's refuse the newer checksums. Workers check the SHA-256.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
    try:
        client = session.client("s3", endpoint_url=endpoint, config=config)
    except ValueError as error:
        raise Unavailable("S3 cannot be used: its endpoint or region is malformed.") from error
    # botocore presigns for the global host, which redirects for new buckets and does not serve
    # newer regions. Its one setting against that, virtual addressing, breaks other endpoints.
    client.meta.events.register_first(
        "before-endpoint-resolution.s3",
        lambda context, **_: context.update(use_global_endpoint=False),
    )
    return client


def _status(error: ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, Boto3Error, ClientError, HTTPError) as error:
        raise Unavailable(f"S3 cannot be used: {error}") from error
