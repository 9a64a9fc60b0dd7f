"""Only the last test runs a dispatcher; the others send nothing."""

import pytest
from standardwebhooks import Webhook

from earmark.domain.webhooks import MAX_WEBHOOKS
from tests.support.commands import Command
from tests.support.engines import write_recording
from tests.support.receivers import NOWHERE, cancel_jobs, receiving
from tests.support.service import client_for, serve


def create(client, url=NOWHERE, **fields):
    return client.post("/v1/webhooks", json={"url": url, **fields})


def test_an_endpoint_shows_its_secret_once_and_can_be_deleted(api):
    client = api.client()
    created = create(client, event_types=["job.failed", "job.failed"]).json()
    path = f"/v1/webhooks/{created['id']}"

    assert created.pop("secret").startswith("whsec_")
    assert created["event_types"] == ["job.failed"]
    assert client.get("/v1/webhooks").json()["items"] == [created] == [client.get(path).json()]
    assert [client.delete(path).status_code for _ in range(2)] == [204, 404]


def test_bad_endpoints_and_one_too_many_are_refused(api):
    client = api.client()
    for url in ("127.0.0.1", "2130706433", "0x7f.1", "LOCALHOST.", "[::ffff:10.0.0.1]"):
        assert create(client, f"http://{url}/").json()["code"] == "address_refused"
    for url in ("ftp://a.invalid", "a.invalid", "https://me:pw@a.invalid", NOWHERE + "x" * 2000):
        assert create(client, url).json()["code"] == "invalid_request"
    for types in ([], ["job.replayed"]):
        assert create(client, event_types=types).status_code == 422

    assert {create(client).status_code for _ in range(MAX_WEBHOOKS)} == {201}
    assert create(client).json()["code"] == "too_many_webhooks"


def test_the_log_pages_filters_and_is_closed_to_other_tenants(api):
    client, stranger = api.client(), api.client("globex")
    path = f"/v1/webhooks/{create(client).json()['id']}"
    jobs = cancel_jobs(api.store, count=3)

    first = client.get(f"{path}/deliveries", params={"limit": 2}).json()
    rest = client.get(f"{path}/deliveries", params={"cursor": first["next_cursor"]}).json()
    assert [item["job"] for item in first["items"] + rest["items"]] == jobs[::-1]
    assert client.get(f"{path}/deliveries?status=failed").json()["items"] == []

    again = f"/deliveries/{first['items'][0]['id']}/redeliver"
    own = f"/v1/webhooks/{create(stranger).json()['id']}"
    tried = [stranger.get(path), stranger.delete(path), stranger.get(f"{path}/deliveries")]
    tried += [stranger.post(path + again), stranger.post(own + again)]
    assert {response.status_code for response in tried} == {404}


@pytest.fixture
def earmark(tmp_path):
    command = Command(tmp_path, webhook_allow="127.0.0.1")
    yield command
    command.close()


def test_a_served_job_is_announced_and_can_be_announced_again(earmark, tmp_path):
    process, url = serve(earmark, "--workers", 1)
    key = next(line for line in process.stdout if line.strip().startswith("em_")).strip()
    audio = write_recording(tmp_path / "call.wav", 3).read_bytes()
    with receiving() as receiver, client_for(url, key) as client:
        webhook = create(client, receiver.url).json()
        job = client.post("/v1/jobs", files={"file": ("call.wav", audio)}).json()["id"]
        message = Webhook(webhook["secret"]).verify(*receiver.next())
        assert (message["type"], message["data"]["job"]) == ("job.succeeded", job)

        log = f"/v1/webhooks/{webhook['id']}/deliveries"
        polls = (client.get(f"{log}?status=delivered").json()["items"] for _ in range(2000))
        delivered = next(filter(None, polls))
        assert client.post(f"{log}/{delivered[0]['id']}/redeliver").status_code == 202
        assert Webhook(webhook["secret"]).verify(*receiver.next()) == message
    process.terminate()
    assert process.wait(20) == 0
