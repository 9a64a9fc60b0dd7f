"""The host of an upload URL. Signing is a computation, so nothing is sent anywhere."""

import os
import socket
from datetime import timedelta

import pytest

from earmark.storage import open_storage


@pytest.fixture
def presign(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *given, **_: pytest.fail(f"It called {given}."))

    def presign(bucket, public=None, config="", **environment):
        (tmp_path / "config").write_text(f"[default]\n{config}")
        environment |= {
            "AWS_CONFIG_FILE": tmp_path / "config",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "id",
            "AWS_SECRET_ACCESS_KEY": "secret",
        }
        for name, value in environment.items():
            monkeypatch.setenv(name, str(value))
        storage = open_storage(f"s3://{bucket}", tmp_path, public)
        storage._marked = True
        return storage.presign("a", 1, timedelta(hours=1))

    return presign


@pytest.mark.parametrize(
    ("bucket", "region", "address"),
    [
        ("calls", "eu-west-1", "https://calls.s3.eu-west-1.amazonaws.com/a"),
        ("calls", "eu-central-2", "https://calls.s3.eu-central-2.amazonaws.com/a"),
        ("calls", "cn-north-1", "https://calls.s3.cn-north-1.amazonaws.com.cn/a"),
        ("calls", "us-east-1", "https://calls.s3.amazonaws.com/a"),
        ("acme.calls", "eu-west-1", "https://s3.eu-west-1.amazonaws.com/acme.calls/a"),
    ],
)
def test_a_url_is_signed_for_the_buckets_regional_host(presign, bucket, region, address):
    url = presign(bucket, AWS_REGION=region)
    assert url.partition("?")[0] == address
    assert f"%2F{region}%2Fs3%2F" in url


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ({"AWS_ENDPOINT_URL": "http://store.invalid:1"}, "http://store.invalid:1/calls/a"),
        ({"public": "https://files.invalid"}, "https://files.invalid/calls/a"),
        (
            {"config": "s3 =\n  addressing_style = path"},
            "https://s3.eu-west-1.amazonaws.com/calls/a",
        ),
    ],
)
def test_a_chosen_endpoint_or_addressing_style_is_kept(presign, given, address):
    url = presign("calls", AWS_REGION="eu-west-1", **given)
    assert url.partition("?")[0] == address
    assert "%2Feu-west-1%2Fs3%2F" in url
