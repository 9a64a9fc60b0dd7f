"""The filter by rule on every route that takes the calls' filters, and the event of a match."""

import json
from zipfile import ZipFile

import pytest

from earmark.accounts.export import export_tenant
from earmark.client.arguments import as_query
from earmark.domain.calls import rule_choices
from earmark.domain.errors import InvalidRequest
from earmark.domain.rules import Condition
from tests.support.queue import accept, claim, complete
from tests.support.service import refusal


def transcribed(api, text):
    call = accept(api.store).submission.call
    complete(api.store, claim(api.store), text)
    api.app.update_insights("acme")
    return call


def test_every_route_narrows_by_rule_and_refuses_an_unknown_one(api_on_each_database):
    api, client = api_on_each_database, api_on_each_database.client()
    api.app.rules.put("acme", "cancel", Condition(("cancel",)))
    leaving, staying = transcribed(api, "cancel my order"), transcribed(api, "double my order")
    api.app.update_index("acme", by_meaning=False)

    for rule, call, other in (("cancel", leaving, staying), ("cancel=false", staying, leaving)):
        for path in ("/v1/calls?", "/v1/search?q=order&", "/v1/calls/export?"):
            text = client.get(f"{path}rule={rule}").text
            assert (call in text, other in text) == (True, False), path
        assert client.post("/v1/erasures/preview", json={"rule": [rule]}).json()["calls"] == 1

    nope = {"rule": ["nope=false"]}
    for answer in (
        client.get("/v1/calls", params=nope),
        client.get("/v1/search", params=nope | {"q": "order"}),
        client.get("/v1/calls/export", params=nope),
        client.post("/v1/ask", json=nope | {"question": "Who ordered?"}),
        client.post("/v1/erasures", json=nope),
        client.post("/v1/redactions", json=nope | {"redact": ["card"]}),
    ):
        assert refusal(answer)[1] == "unknown_rule", answer.url
    for empty in ([], [""], None):
        body = {"rule": empty, "name": "call"}
        assert refusal(client.post("/v1/erasures", json=body))[1] == "invalid_request"

    assert client.post("/v1/erasures", json={"rule": ["cancel"]}).json()["calls"] == 1
    assert [call["id"] for call in client.get("/v1/calls").json()["calls"]] == [staying]


def test_spellings_of_the_filter():
    assert rule_choices(["a", " b = False", "c=TRUE", "a"]) == {"a": True, "b": False, "c": True}
    assert as_query({"rules": {"a": True, "b": False}}) == {"rule": ["a", "b=false"]}
    for wrong in (["a=no"], ["a="], ["=false"], ["a", "a=false"]):
        with pytest.raises(InvalidRequest):
            rule_choices(wrong)
    for wrong in ("a", ["a"], {"a": "false"}, {"a": None}, {}):
        with pytest.raises(InvalidRequest):
            as_query({"rules": wrong})


def test_only_an_endpoint_that_asks_is_told_of_a_match(api):
    client, url = api.client(), {"url": "https://hooks.invalid/"}
    usual = client.post("/v1/webhooks", json=url).json()
    asking = client.post("/v1/webhooks", json=url | {"event_types": ["rule.matched"]}).json()
    api.app.rules.put("acme", "cancel", Condition(("cancel",)))
    transcribed(api, "cancel my order")
    api.store.outbox.publish()

    for webhook, told in ((usual, "job.succeeded"), (asking, "rule.matched")):
        [delivery] = client.get(f"/v1/webhooks/{webhook['id']}/deliveries").json()["items"]
        assert delivery["event_type"] == told
    story = client.get(f"/v1/jobs/{delivery['job']}/story").json()
    assert [event["type"] for event in story["events"]] == ["job.succeeded", "rule.matched"]


def test_a_tenants_export_holds_its_rules(api, tmp_path):
    api.store.tenants.ensure("acme")
    api.app.rules.put("acme", "cancel", Condition(("cancel",), within=30), "Leaving.")
    file = tmp_path / "acme.zip"
    export_tenant(api.store, api.app.recordings, api.app.encoder.audio_now, "acme", file)
    with ZipFile(file) as archive:
        rules = json.loads(archive.read("tenant.json"))["rules"]
    assert rules == {"cancel": {"description": "Leaving.", "phrases": ["cancel"], "within": 30}}
