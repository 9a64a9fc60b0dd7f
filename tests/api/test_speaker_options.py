"""`diarize` and `num_speakers`, by every way in."""

from functools import partial

import pytest

import earmark as package
from earmark.api.idempotency import _fingerprint
from earmark.api.requests import JobFields
from earmark.app import App
from tests.support.engines import spec, write_recording
from tests.support.service import refusal


def test_spellings_of_one_wish_are_one_job(api):
    client = api.client()

    def job(**options):
        return api.submit(client, **options).json()["id"]

    assert job() == job(diarize="false") == job(num_speakers=0) == job(diarize="", num_speakers="")
    assert job(diarize="true") == job(diarize="true", num_speakers=0)
    assert job(num_speakers=2) == job(diarize="true", num_speakers=2)
    assert len({job(), job(diarize="true"), job(num_speakers=2), job(num_speakers=3)}) == 4


def test_a_wrong_number_is_refused(api):
    client = api.client()
    wrong = [{"num_speakers": number} for number in (-1, 65, 2.5, "two")]
    for fields in (*wrong, {"num_speakers": 2, "diarize": False}):
        for answer in (api.submit(client, **fields), client.put("/v1/profiles/x", json=fields)):
            assert refusal(answer) == (422, "invalid_request")


def test_a_profile_holds_them_and_a_submission_overrides_them(api):
    client = api.client()

    def revised(**fields):
        profile = client.put("/v1/profiles/default", json=fields).json()
        return profile["diarize"], profile["num_speakers"]

    plain, two = (api.submit(client, **given).json()["id"] for given in ({}, {"num_speakers": 2}))
    assert revised(num_speakers=2) == revised(language="auto") == (True, 2)
    assert api.submit(client).json()["id"] == two
    assert api.submit(client, diarize="false").json()["id"] == plain
    assert revised(num_speakers=0) == (True, None)
    revised(num_speakers=3)
    assert revised(diarize=False) == (False, None)


def test_a_request_without_them_keeps_the_fingerprint_that_it_had_in_the_release():
    assert (
        _fingerprint(JobFields(language="de"), [])
        == "59125f82675952fbcf6fc883b5fb88782e9d074ff845515f5f5b1eeff6a0694c"
    )


@pytest.mark.slow
def test_every_way_in_gives_the_same_job(api, earmark, tmp_path, monkeypatch):
    call, client = write_recording(tmp_path / "call.wav"), api.client()
    monkeypatch.setattr("earmark.runs.local.run.App", partial(App, engine=spec()))
    settings = package.Settings(home=earmark.home, model="tiny")
    remote = ["--server", api.url, "--key", api.key()]
    files, fields = {"file": call.read_bytes()}, {"num_speakers": 3}

    [by_command] = earmark.json("transcribe", call, "--tenant", "acme", "--num-speakers", 3)
    [by_python] = package.transcribe(call, tenant="acme", settings=settings, **fields)
    [by_submit] = earmark.json("submit", call, *remote, "--num-speakers", 3)
    by_http = client.post("/v1/jobs", files=files, data=fields).json()
    client.post("/v1/batches", files=files, data=fields).raise_for_status()
    earmark("profile", "set", "--tenant", "acme", "--num-speakers", 3)
    client.post("/v1/jobs", files=files).raise_for_status()

    assert by_command["job"] == by_python.job == by_submit["job"] == by_http["id"]
    story = api.store.jobs.story("acme", by_http["id"])
    assert len(story.submissions) == 6
    assert story.options.to_json() == {"model": "tiny", "diarize": True, "num_speakers": 3}
