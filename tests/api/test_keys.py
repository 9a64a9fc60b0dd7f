"""A tenant's own keys."""

import pytest

from earmark.api.routes import keys as routes
from earmark.domain.errors import Conflict
from tests.support.service import client_for, refusal


def test_a_tenant_makes_a_key_sees_it_once_and_revokes_it(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    api.key("zenith"), api.key(None)
    made = client.post("/v1/keys", json={"role": "read", "label": "audit"}).json()
    path = f"/v1/keys/{made['key']['id']}"

    listed = client.get("/v1/keys")
    assert listed.json()["items"][1:] == [made["key"]]
    assert made["api_key"] not in listed.text
    with client_for(api.url, made["api_key"]) as reader:
        assert refusal(reader.post("/v1/keys", json={"role": "read"})) == (403, "read_only_key")
        assert refusal(reader.delete(path)) == (403, "read_only_key")
        assert client.delete(path).json()["revoked_at"]
        assert reader.get("/v1/keys").status_code == 401
    assert len(client.get("/v1/keys").json()["items"]) == 1


def test_a_tenant_makes_no_operator_and_no_key_too_many(api, monkeypatch):
    monkeypatch.setattr(routes, "MAX_WORKING_KEYS", 2)
    client = api.client()
    assert client.post("/v1/keys", json={"role": "operator"}).status_code == 422
    second = client.post("/v1/keys", json={}).json()["key"]["id"]
    assert refusal(client.post("/v1/keys", json={})) == (409, "too_many_keys")
    client.delete(f"/v1/keys/{second}")
    assert client.post("/v1/keys", json={}).status_code == 201


def test_a_tenant_that_is_being_erased_gets_no_key(api):
    api.key()
    api.store.retention.begin_erasing("acme")
    with pytest.raises(Conflict, match="being erased"):
        api.store.keys.create("acme")
