import json

import pytest

from earmark.domain.rules import Condition
from earmark.domain.tenants import Role
from tests.support.service import refusal
from tests.support.spoken import CANCELLING, ORDERING, spoken_call

NESTED = {
    "any": [
        {"phrases": ["goodbye"], "said": False, "role": "agent", "within": 15, "of": "end"},
        {"not": {"figure": "agent_share", "above": 0, "below": 0.5}},
    ],
    "metadata": {"team": ["a", "b"], "site": "7"},
}


def test_a_rule_that_was_read_can_be_sent_back_unless_it_has_changed(api):
    client = api.client()
    saved = client.put("/v1/rules/odd", json=NESTED | {"description": "Odd.", "version": 0}).json()

    assert saved == client.get("/v1/rules/odd").json() == client.get("/v1/rules").json()["rules"][0]
    extra = {"name", "description", "version", "progress", "created_at", "updated_at", "author"}
    assert {key: saved[key] for key in saved.keys() - extra} == NESTED
    assert client.put("/v1/rules/odd", json=saved | {"phrases": ["hi"]}).json()["version"] == 2
    assert refusal(client.put("/v1/rules/odd", json=saved)) == (409, "stale_version")
    assert client.delete("/v1/rules/odd").status_code == 204
    assert refusal(client.get("/v1/rules/odd")) == (404, "not_found")


def test_the_document_describes_every_key_and_its_examples_and_the_starters_are_valid(api):
    client = api.client()
    document = client.get("/openapi.json").json()
    body = document["paths"]["/v1/rules/{name}"]["put"]["requestBody"]
    schema = body["content"]["application/json"]["schema"]

    keys = {key.removesuffix("_") for key in vars(Condition())}
    assert document["components"]["schemas"]["Condition"]["properties"].keys() == keys
    assert schema["properties"]["not"]["$ref"] == "#/components/schemas/Condition"
    for rule in (*schema["examples"], *client.get("/v1/rules").json()["starters"]):
        assert client.put("/v1/rules/tried", json=rule).status_code == 200


def test_a_wrong_body_is_refused_with_its_cause_and_saves_nothing(api):
    client = api.client()
    for body, status, cause in [
        (b"", 422, "It is empty"),
        (b"[]", 422, "is an object"),
        (b'{"any": [{"phrases": ["a"]}, {"phrases": ["b"], "within": 0}]}', 422, "any[1].within"),
        (b'{"not": {"phrases": ["a"]}, "not": {"phrases": ["b"]}}', 422, '"not" twice'),
        (b'{"phrases": ["a"], "within": NaN}', 422, "finite"),
        (b'{"phrases": ["a"], "within": %b}' % (b"9" * 5000), 422, "too many digits"),
        (b'{"phrases": ["a"], "version": true}', 422, "version"),
        (b'{"phrases": ["caf\xe9"]}', 422, "UTF-8"),
        (b'{"not":' * 100_000, 422, "nested too deeply"),
        (json.dumps({"phrases": ["a"] * 100_000}).encode(), 422, "at most 100 phrases"),
        (b" " * (1 << 20) + b"{}", 413, "larger than"),
    ]:
        for method, path in (("PUT", "/v1/rules/wrong"), ("POST", "/v1/rule-previews")):
            answer = client.request(method, path, content=body)
            assert refusal(answer)[0] == status
            assert cause in answer.json()["detail"]
    misnamed = client.put("/v1/rules/a b", json={"phrases": ["a"]})
    assert refusal(misnamed)[0] == 422
    assert "1 to 63 letters, digits" in misnamed.json()["detail"]
    assert client.get("/v1/rules").json()["rules"] == []


def test_a_read_only_key_previews_a_rule_on_the_calls_that_it_selects(api):
    client, reader = api.client(), api.client(role=Role.READ)
    job, call = spoken_call(api, client, "a.wav", CANCELLING, team="red")
    spoken_call(api, client, "b.wav", ORDERING, team="blue")
    api.submit(client, "queued.wav")

    def preview(**query):
        return reader.post(
            "/v1/rule-previews", params=query, json={"phrases": ["cancel my"]}
        ).json()

    tried = preview()
    assert (tried["matched"], tried["unknown"]) == (1, 0)
    assert [(c["name"], c["matched"]) for c in tried["calls"]] == [
        ("b.wav", False),
        ("a.wav", True),
    ]
    [found] = preview(metadata="team=red")["calls"]
    assert (found["id"], found["job"], found["evidence"][0]["speaker"]) == (call, job, "Customer")
    assert [c["name"] for c in preview(limit=1)["calls"]] == ["b.wav"]
    assert client.get("/v1/rules").json()["rules"] == []


def test_insights_need_no_task_and_follow_a_correction_and_a_redaction(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    job, call = spoken_call(api, client, "a.wav", CANCELLING)
    client.put(
        "/v1/rules/leaving", json={"phrases": ["cancel my subscription"], "role": "customer"}
    )
    path = f"/v1/jobs/{job}"

    found = client.get(f"{path}/insights").json()
    assert (found["job"], found["call"], found["revision"], found["seconds"]) == (job, call, 0, 14)
    assert {name: talk["talk_seconds"] for name, talk in found["speakers"].items()} == {
        "Agent": 8,
        "Customer": 4,
    }
    assert found["figures"]["agent_share"] == pytest.approx(2 / 3, abs=0.001)
    [evidence] = found["rules"]["leaving"]["evidence"]
    assert found["rules"]["leaving"]["matched"] is True
    assert 5 <= evidence["start"] < evidence["end"] <= 9
    assert "Zanzibar" in found["summary"]["reason"]["quote"]

    start = CANCELLING[1][3].index("Zanzibar")
    words = [{"segment": 1, "start": start, "end": start + 8}]
    client.post(f"{path}/redactions", json={"revision": 0, "words": words}).raise_for_status()
    assert "Zanzibar" not in client.get(f"{path}/insights").text

    corrected = {"revision": 1, "segments": [{"index": 1, "text": "I want to keep it."}]}
    client.post(f"{path}/revisions", json=corrected).raise_for_status()
    found = client.get(f"{path}/insights").json()
    assert (found["revision"], found["rules"]["leaving"]["matched"]) == (2, False)


def test_each_call_of_a_job_is_judged_by_its_own_metadata(api):
    client = api.client()
    job, red = spoken_call(api, client, "a.wav", ORDERING, team="red")
    blue = api.submit(client, "a.wav", metadata='{"team": "blue"}').json()["submission"]["call"]
    _, other = spoken_call(api, client, "b.wav", ORDERING, team="red")
    client.put("/v1/rules/red", json={"metadata": {"team": "red"}})

    def read(**query):
        return client.get(f"/v1/jobs/{job}/insights", params=query)

    assert [read(call=c).json()["rules"]["red"]["matched"] for c in (red, blue)] == [True, False]
    assert read().json()["call"] == blue
    assert refusal(read(call=other)) == (404, "not_found")


def test_a_job_without_a_transcript_is_refused_as_on_the_transcript_route(api):
    client = api.client()
    erased, _ = spoken_call(api, client, "erased.wav", ORDERING)
    client.delete(f"/v1/jobs/{erased}")
    failed = api.submit(client, "failed.wav").json()["id"]
    api.work(mishap="refuse")
    queued = api.submit(client, "queued.wav").json()["id"]

    for job, status in ((queued, 409), (failed, 409), (erased, 404), ("unknown", 404)):
        answer = client.get(f"/v1/jobs/{job}/insights")
        assert answer.status_code == status
        assert answer.json() == client.get(f"/v1/jobs/{job}/transcript").json()
