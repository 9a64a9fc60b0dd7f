"""A tenant's profile `default` holds for the commands and for Python as it does over HTTP."""

import json

import pytest

import earmark as package
from earmark.domain.options import Options
from tests.support.commands import Command
from tests.support.engines import write_recording
from tests.support.providers import running_provider
from tests.support.voices import speak, write_wav

PROFILE = {"language": "en", "channels": "mix", "glossary": ["Acme"], "mask_cards": True}


@pytest.fixture
def call(tmp_path):
    return write_recording(tmp_path / "call.wav")


@pytest.mark.parametrize(
    ("flags", "given"),
    [([], {}), (["--words", "--channels", "auto"], {"words": True, "channels": "auto"})],
)
def test_every_way_in_gives_the_same_job(api, earmark, transcribe, call, flags, given):
    client = api.client()
    client.put("/v1/profiles/default", json=PROFILE).raise_for_status()
    remote = ["--server", api.url, "--key", api.key()]

    [by_command] = earmark.json("transcribe", call, "--tenant", "acme", *flags)
    [by_python] = transcribe(call, tenant="acme", **given)
    by_http = client.post("/v1/jobs", files={"file": call.read_bytes()}, data=given).json()
    job = by_command["job"]
    assert (by_python.job, by_http["id"]) == (job, job)
    assert earmark.json("submit", call, *remote, *flags)[0]["job"] == job

    assert api.store.jobs.options("acme", job) == Options.from_json(
        {"model": "tiny"} | PROFILE | given
    )
    assert [entry.job for entry in api.store.ledger.entries("acme")] == [job]


def test_a_run_cannot_turn_off_the_masking_of_its_profile(api, transcribe, call):
    api.client().put("/v1/profiles/default", json={"mask_cards": True}).raise_for_status()

    [result] = transcribe(call, tenant="acme", mask_cards=False, model="base")

    # Unlike a request, a local run may name a model that the operator has not allowed.
    assert api.store.jobs.options("acme", result.job) == Options("base", mask_cards=True)


def test_spelling_out_the_defaults_makes_no_new_job(transcribe, call):
    [first] = transcribe(call)
    [second] = transcribe(
        call, channels="auto", words=False, mask_cards=False, glossary=(), revision=1
    )

    assert (second.job, second.reused) == (first.job, True)


def test_a_profile_with_a_provider_sends_the_audio_there(tmp_path):
    call = write_wav(tmp_path / "call.wav", speak("Please send the invoice tomorrow."))
    with running_provider() as provider:
        providers = json.dumps({"cloud": {"url": provider.url}})
        earmark = Command(tmp_path, real=True, providers=providers, models=tmp_path / "models")
        earmark("profile", "set", "--provider", "cloud", "--model", "whisper-1")

        with pytest.raises(package.EarmarkError, match="no provider named cloud"):
            package.transcribe(call, settings=package.Settings(home=earmark.home))
        assert earmark.json("jobs", "list") == []
        earmark("transcribe", call, "--format", "txt")

    assert [request.form["model"] for request in provider.requests] == [[b"whisper-1"]]
    assert "Piece." in (tmp_path / "transcripts/call.txt").read_text()
