"""A tenant's default profile holds for the commands and for Python as it does over HTTP."""

import json
from dataclasses import replace

import pytest
from sqlalchemy import update

import earmark as package
from earmark.accounts.profiles import Choices
from earmark.db.schema import profiles
from earmark.domain.jobs import Details
from earmark.domain.options import Options, Profile
from tests.support.commands import Command
from tests.support.engines import write_recording
from tests.support.providers import running_provider
from tests.support.voices import speak, write_wav

pytestmark = pytest.mark.slow

PROFILE = {"language": "en", "channels": "mix", "glossary": ["Acme"], "mask_cards": True}


@pytest.fixture
def call(tmp_path):
    return write_recording(tmp_path / "call.wav")


@pytest.mark.parametrize(
    ("name", "flags", "given"),
    [
        ("sales", [], {}),
        ("default", ["--words", "--channels", "auto"], {"words": True, "channels": "auto"}),
    ],
)
def test_every_way_in_gives_the_same_job(api, earmark, transcribe, call, name, flags, given):
    client = api.client()
    client.put(f"/v1/profiles/{name}", json=PROFILE).raise_for_status()
    client.put("/v1/default-profile", json={"name": name}).raise_for_status()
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


@pytest.fixture
def upgrade(api):
    """Give `local` a profile that was ignored until now, as the migration marks it."""

    def upgrade(**options):
        api.app.profiles.revise("local", "default", Choices(**options))
        with api.store.database.write() as tx:
            tx.execute(update(profiles), {"ignored_until": tx.now})

    return upgrade


def test_jobs_from_before_the_profile_applied_are_found_until_it_is_revised(
    api, transcribe, upgrade, call, tmp_path
):
    [plain], [timed] = transcribe(call), transcribe(call, words=True)
    upgrade(language="de")

    assert transcribe(call)[0].job == plain.job
    assert transcribe(call, words=True)[0].job == timed.job
    sent = api.client("local").post("/v1/jobs", files={"file": call.read_bytes()})
    assert sent.json()["id"] == plain.job
    assert len(api.store.ledger.entries("local")) == 2
    [new] = transcribe(write_recording(tmp_path / "new.wav"))
    assert api.store.jobs.options("local", new.job) == Options("tiny", language="de")

    api.app.profiles.change("local", "default", lambda old: replace(old, price_per_minute=1))
    assert transcribe(call)[0].job == plain.job
    api.app.profiles.revise("local", "default", Choices(language="fr"))
    [revised] = transcribe(call)
    assert api.store.jobs.options("local", revised.job) == Options("tiny", language="fr")


def test_a_masked_job_from_before_is_found_under_a_masking_profile(transcribe, upgrade, call):
    [masked] = transcribe(call, mask_cards=True)
    upgrade(mask_cards=True, language="en")

    assert transcribe(call, mask_cards=True)[0].job == masked.job


def test_a_job_made_after_the_upgrade_does_not_stand_in_for_the_profile(
    api, transcribe, upgrade, call
):
    api.store.tenants.ensure("local")
    upgrade(language="de")

    [detected], [german] = transcribe(call, language="auto"), transcribe(call)

    assert api.store.jobs.options("local", detected.job) == Options("tiny")
    assert api.store.jobs.options("local", german.job) == Options("tiny", language="de")


def test_an_unmasked_job_from_before_does_not_stand_in_for_a_masked_one(
    api, transcribe, upgrade, call
):
    transcribe(call)
    upgrade(mask_cards=True)

    [result] = transcribe(call)

    assert api.store.jobs.options("local", result.job) == Options("tiny", mask_cards=True)


def test_an_unfinished_job_from_before_is_run_with_its_own_model(api, transcribe, upgrade, call):
    api.store.tenants.ensure("local")
    recording = api.app.recordings.link("local", call)
    queued = api.store.intake.accept(recording, Options("tiny"), Details("call.wav")).job
    api.app.profiles.change("local", "default", lambda _: Profile(Options("base")))
    upgrade()

    [result] = transcribe(call)

    assert (result.job, result.status) == (queued.id, "succeeded")


def test_an_earlier_transcript_is_preferred_to_a_cancelled_job_of_the_profile(
    api, transcribe, upgrade, call
):
    [earlier] = transcribe(call)
    sent = api.client("local").post(
        "/v1/jobs", files={"file": call.read_bytes()}, data={"language": "de"}
    )
    api.app.jobs.cancel("local", sent.json()["id"])
    upgrade(language="de")

    assert transcribe(call)[0].job == earlier.job
