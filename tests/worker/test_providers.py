"""Jobs whose engine is a remote provider: one that misbehaves, and a second earmark."""

import json
import signal
import threading
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from earmark.billing.publisher import publish
from earmark.db import Leases, Store
from earmark.domain.engine import Calling, Progress
from earmark.domain.errors import Unavailable
from earmark.domain.jobs import Details
from earmark.domain.options import Options
from earmark.domain.providers import Endpoint
from earmark.speech.remote.engine import RemoteEngine
from earmark.worker.heartbeat import Heartbeat, Stopping
from earmark.worker.worker import Worker
from tests.support.commands import PATIENCE, Command
from tests.support.databases import only_sqlite
from tests.support.engines import InlineInference
from tests.support.providers import KEY, refuse, running_provider, transcribe
from tests.support.queue import Death, before_statement, claim, expire
from tests.support.service import client_for, serve
from tests.support.voices import RATE, speak, write_wav

SENTENCE = "Please send the invoice tomorrow."
REMOTE = Options("whisper-1", engine="remote:cloud")
TURN = 4  # Seconds: the sentence, and a pause.
LIMIT = 200_000  # Bytes: more than one turn, and less than two.


def turns(count):
    speech = speak(SENTENCE)
    return np.tile(np.pad(speech, (0, TURN * RATE - len(speech))), count)


@pytest.fixture
def provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def send(context, tmp_path):
    def send(*channels, tenant="acme", **options):
        context.store.tenants.ensure(tenant)
        path = write_wav(tmp_path / f"{tenant}.wav", *channels or [turns(3)])
        recording = context.recordings.link(tenant, path)
        accepted = context.store.intake.accept(recording, replace(REMOTE, **options), Details("a"))
        return accepted.job.id

    return send


@pytest.fixture
def work(context, provider):
    def work(before=lambda step: None, context=context, **changes):
        inference = InlineInference(before)
        endpoint = replace(Endpoint(provider.url, KEY, LIMIT, PATIENCE), **changes)
        inference.engine = RemoteEngine("cloud", endpoint)
        return Worker("worker", context, inference).work_once()

    return work


def calls(store, job):
    return [(call.outcome, call.http_status) for call in store.provider_calls.of_job("acme", job)]


def billed(store):
    publish(store)
    assert store.audit.breaches() == []
    return [entry.billable_seconds for entry in store.ledger.entries("acme")]


DONE = ("transcribed", 200)


def test_audio_is_cut_in_pauses_to_the_limit_and_billed_as_reported(store, provider, send, work):
    job = send(language="en", glossary=("Acme", "Zenith"), words=True)
    work()

    transcript, first = store.jobs.transcript("acme", job), provider.requests[0]
    assert (transcript.text, transcript.duration) == ("Piece. Piece. Piece.", 3 * TURN)
    for before, after in pairwise(transcript.segments):
        assert before.end == after.start
        assert after.start % TURN > len(speak(SENTENCE)) / RATE
    assert max(request.size for request in provider.requests) <= LIMIT
    assert len({r.key for r in provider.requests if r.key.startswith(job)}) == 3
    assert first.path == "/v1/audio/transcriptions"
    assert first.headers["Authorization"] == f"Bearer {KEY}"
    assert {name: values for name, values in first.form.items() if name != "file"} == {
        "model": [b"whisper-1"],
        "response_format": [b"verbose_json"],
        "language": [b"en"],
        "prompt": [b"Acme, Zenith"],
        "timestamp_granularities[]": [b"segment", b"word"],
    }
    assert (calls(store, job), billed(store)) == ([DONE] * 3, [21])
    assert store.provider_calls.unbilled("acme") == store.provider_calls.of_job("other", job) == []


@only_sqlite
def test_channels_go_apart_and_silence_is_not_sent(store, provider, send, work):
    job = send(turns(1), np.concatenate([np.zeros(12 * RATE), turns(1)]), channels="split")
    work()

    transcript = store.jobs.transcript("acme", job)
    first, second = transcript.segments
    assert (first.speaker, second.speaker, transcript.language) == ("Speaker 1", "Speaker 2", "en")
    assert first.start == 0 < 6 < second.start <= 12
    assert len(provider.requests) == 2


@only_sqlite
@pytest.mark.parametrize("usage", [None, {"type": "tokens", "total_tokens": 40}])
def test_one_piece_without_usage_leaves_the_job_unreported(store, provider, send, work, usage):
    provider.script = [transcribe, partial(transcribe, usage=usage)]
    job = send()
    work()

    assert [c.reported_seconds for c in store.provider_calls.of_job("acme", job)] == [7, None, 7]
    assert billed(store) == [None]
    assert store.ledger.usage("acme").billable.unreported_jobs == 1


@only_sqlite
@pytest.mark.parametrize(
    ("mishap", "code", "call"),
    [
        ("hang", "provider_timeout", ("uncertain", None)),
        (lambda request: None, "provider_disconnected", ("uncertain", None)),
        (refuse(200), "provider_bad_reply", ("uncertain", 200)),
        (partial(transcribe, text="a" * 17_000_000), "provider_bad_reply", ("uncertain", 200)),
        (partial(transcribe, usage={"seconds": -1}), "provider_bad_reply", ("uncertain", 200)),
        (refuse(504), "provider_error", ("uncertain", 504)),
        (refuse(500), "provider_error", ("failed", 500)),
        (refuse(429), "provider_rate_limited", ("failed", 429)),
    ],
)
def test_a_retry_sends_only_the_lost_piece_again_under_its_key(
    store, clock, provider, send, work, caplog, mishap, code, call
):
    provider.script = [transcribe, provider.hang if mishap == "hang" else mishap]
    job = send()
    work(timeout_seconds=2 if mishap == "hang" else PATIENCE)
    clock.advance(10)
    work()

    story, (_, lost, again, _) = store.jobs.story("acme", job), provider.requests
    assert story.attempts[0].error.code == code
    assert (again.key, again.form) == (lost.key, lost.form)
    assert (calls(store, job), billed(store)) == ([DONE, call, DONE, DONE], [21])
    assert [(c.outcome, c.http_status) for c in store.provider_calls.unbilled("acme")] == [call]
    kept = repr([story, *map(vars, caplog.records)])
    assert KEY not in kept
    assert "spoken" not in kept


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (401, "provider_unauthorized"),
        (415, "provider_unsupported_media"),
        (307, "provider_refused"),
    ],
)
def test_a_refusal_fails_the_job_at_once_unbilled(store, provider, send, work, status, code):
    provider.script = [transcribe, refuse(status, Location=provider.url)]
    job = send()
    work()

    failed = store.jobs.get("acme", job)
    assert (failed.status, failed.error.code, len(provider.requests)) == ("failed", code, 2)
    assert [call.outcome for call in store.provider_calls.unbilled("acme")] == [
        "discarded",
        "failed",
    ]
    assert billed(store) == []


def test_retry_after_holds_back_the_job_and_the_providers_other_jobs(
    context, store, clock, provider, send, work
):
    provider.script = [refuse(429, Retry_After="120")]
    job, other = send(turns(1)), send(turns(1), tenant="zenith")
    work()

    assert (store.jobs.get("acme", job).available_at - clock()).total_seconds() == 120
    clock.advance(119)
    assert not work()
    clock.advance(1)
    assert work()
    assert work()
    assert store.jobs.get("acme", job).status == store.jobs.get("zenith", other).status
    assert billed(store) == [7]


def test_a_worker_that_dies_before_keeping_an_answer_leaves_it_uncertain(store, clock, send, work):
    def die(step):
        if isinstance(step, Progress):
            raise Death

    job = send(turns(1))
    with pytest.raises(Death):
        work(die)
    expire(store, clock)
    work()

    assert (calls(store, job), billed(store)) == ([("uncertain", None), DONE], [7])


@only_sqlite
@pytest.mark.parametrize("committed", [False, True])
def test_an_answer_that_comes_in_a_short_outage_is_not_paid_for_twice(
    store, provider, send, work, monkeypatch, committed
):
    job, checkpoint = send(turns(1)), Leases.checkpoint

    def fail_once(*arguments):
        monkeypatch.setattr(Leases, "checkpoint", checkpoint)
        if committed:
            checkpoint(*arguments)
        raise Unavailable("The connection was reset.")

    monkeypatch.setattr(Leases, "checkpoint", fail_once)
    work()

    assert store.jobs.transcript("acme", job).text == "Piece."
    assert (len(provider.requests), calls(store, job), billed(store)) == (1, [DONE], [7])


@only_sqlite
def test_a_refusal_that_comes_in_a_short_outage_is_still_heeded(store, provider, send, work):
    provider.script = [refuse(401)]
    job = send(turns(1))

    def reset(_connection):
        raise Unavailable("The connection was reset.")

    with before_statement(store, "UPDATE provider_calls", reset):
        work()

    assert (store.jobs.get("acme", job).status, calls(store, job)) == ("failed", [("failed", 401)])


def test_the_calls_of_a_cancelled_job_are_listed_as_unbilled(store, provider, send, work):
    job = send()
    provider.script = [transcribe, lambda r: store.control.cancel("acme", job) and transcribe(r)]
    work()

    assert [c.outcome for c in store.provider_calls.unbilled("acme")] == [
        "transcribed",
        "discarded",
    ]
    assert (len(provider.requests), billed(store)) == (2, [])


@only_sqlite
def test_a_stopping_worker_begins_no_call(context, store, provider, send, work):
    job = send()
    work(lambda step: isinstance(step, Calling) and context.stopping.set())

    assert calls(store, job) == provider.requests == []


@only_sqlite
def test_a_job_is_preempted_between_calls_and_repeats_none(store, clock, provider, send, work):
    def newcomer_arrives(request):
        clock.advance(1)
        send(turns(1), tenant="zenith")
        clock.advance(5)
        return transcribe(request)

    provider.script = [newcomer_arrives]
    job = send(turns(10))
    while work():
        pass

    keys = [request.key for request in provider.requests]
    assert [key.startswith(job) for key in keys[:3]] == [True, False, True]
    assert len(set(keys)) == len(keys)
    assert set(calls(store, job)) == {DONE}


def test_sigterm_waits_for_the_call_in_flight(provider, tmp_path, models_dir):
    def terminate(request):
        process.send_signal(signal.SIGTERM)
        threading.Event().wait(1.5)  # Answering sooner would pass without any draining.
        return transcribe(request)

    provider.script = [terminate]
    providers = json.dumps({"cloud": {"url": provider.url, "api_key": KEY, "max_file_size": LIMIT}})
    settings = {"models": models_dir, "providers": providers, "drain_seconds": PATIENCE}
    with closing(Command(tmp_path, real=True, **settings)) as earmark:
        earmark("profile", "set", "--provider", "cloud", "--model", "whisper-1")
        with closing(Store(earmark.home / "earmark.db")) as store:
            process, url = serve(earmark, "--workers", 1)
            with client_for(url, store.keys.create("local")[1]) as client:
                audio = write_wav(tmp_path / "call.wav", turns(3)).read_bytes()
                job = client.post("/v1/jobs", files={"file": audio}).json()["id"]
            process.communicate(timeout=PATIENCE)

            assert [c.outcome for c in store.provider_calls.of_job("local", job)] == ["transcribed"]
            assert [a.outcome for a in store.jobs.story("local", job).attempts] == ["handed_back"]
    assert provider.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in (tmp_path / "serve.log").read_text()


@only_sqlite
def test_a_call_is_waited_for_no_longer_than_the_drain_time(context, store, clock, submit):
    submit()
    heartbeat = Heartbeat(replace(context, drain_seconds=25), claim(store))
    heartbeat.in_call = True
    context.stopping.set()
    for seconds in (24, 1):
        heartbeat.pulse()
        clock.advance(seconds)

    with pytest.raises(Stopping):
        heartbeat.pulse()


@only_sqlite
def test_a_second_earmark_is_a_provider(store, send, work, start_api, models_dir):
    second = start_api(real=True, models=models_dir)
    job = send(turns(2), model="tiny", language="en", words=True)
    with second.app.background("worker", 1):
        work(url=f"{second.url}/v1", api_key=second.key("reseller"))

    transcript = store.jobs.transcript("acme", job)
    assert transcript.text.lower().count("invoice tomorrow") == 2
    starts = [word.start for s in transcript.segments for word in s.words if word.text == "Please"]
    assert starts == pytest.approx([0, TURN], abs=0.5)
    theirs = second.store.ledger.usage("reseller")
    assert theirs.completed.jobs == 2
    assert billed(store) == [pytest.approx(theirs.billable.seconds, abs=0.01)]
