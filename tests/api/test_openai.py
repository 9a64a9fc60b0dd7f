"""The official client, with its strict checking of answers on, against a real socket."""

import csv
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import anyio
import httpx2
import openai
import pysubs2
import pytest

from earmark.accounts.profiles import Choices
from earmark.api.openai.requests import TranscriptionFields
from earmark.api.openai.streaming import SegmentStream
from earmark.db import Store
from earmark.domain.engine import SETTLED_SECONDS, Finished
from earmark.domain.jobs import Failure
from earmark.domain.leases import Checkpoint
from earmark.domain.tenants import Role
from earmark.domain.transcript import Segment, Word
from tests.support.commands import PATIENCE
from tests.support.engines import counted, read_journal, write_recording
from tests.support.queue import CRASH, bill, claim, submit
from tests.support.service import serve

pytestmark = pytest.mark.slow

WORDS = (Word(0.5, 1, "Hello", 0.9), Word(1, 2, "there.", 0.8))
HELLO = Segment(0.5, 2, "Hello there.", "Speaker 1", 0, WORDS)
REPLY = Segment(2, 3, "Grüß Gott.", "Speaker 2", 1, (Word(2, 3, "Grüß Gott.", 0.0),))


def connect(url, key, **options):
    return openai.OpenAI(
        base_url=f"{url}/v1",
        api_key=key,
        http_client=httpx2.Client(trust_env=False),
        _strict_response_validation=True,
        **{"max_retries": 0, "timeout": PATIENCE} | options,
    )


class Caller:
    """Makes calls, and plays the worker that answers them."""

    def __init__(self, api, **options):
        self.api, self.store, self.file = api, api.store, api.audio()
        self.client = api.exits.enter_context(connect(api.url, api.key(), **options))
        self.threads = ThreadPoolExecutor(64)
        api.exits.callback(self.threads.shutdown, wait=False)

    def create(self, **fields):
        fields = {"file": self.file, "model": "whisper-1"} | fields
        return self.client.audio.transcriptions.create(**fields)

    def begin(self, **fields):
        """The call's future, once its job is queued."""
        before = self.accepted()
        call = self.threads.submit(self.create, **fields)
        while self.accepted() == before:
            with pytest.raises(TimeoutError):
                call.result(0.01)
        return call

    def accepted(self):
        return self.store.ledger.usage("acme").accepted.files

    def answered(self, segments=(HELLO, REPLY), billable=3, **fields):
        call = self.begin(**fields)
        self.lease = claim(self.store)
        self.store.leases.complete(self.lease, segments, Finished("de", 3, billable))
        return call.result(PATIENCE)


@pytest.fixture
def caller(api):
    return Caller(api)


def test_every_format_comes_from_one_job(caller):
    plain = caller.answered()
    assert (plain.text, plain.usage.seconds) == ("Hello there. Grüß Gott.", 3)
    assert plain._request_id == caller.lease.job

    assert caller.create(response_format="text") == plain.text + "\n"
    for format in ("srt", "vtt"):
        cues = pysubs2.SSAFile.from_string(caller.create(response_format=format), format)
        assert (cues[0].start, len(cues)) == (500, 2)
        assert "Grüß Gott." in cues[1].text
    verbose = caller.create(response_format="verbose_json", temperature=0.2)
    assert (verbose.language, verbose.duration, verbose.words) == ("german", 3, None)
    assert [(s.id, s.start, s.end) for s in verbose.segments] == [(0, 0.5, 2), (1, 2, 3)]
    diarized = {"response_format": "diarized_json", "chunking_strategy": {"type": "server_vad"}}
    assert [s.speaker for s in caller.create(**diarized).segments] == ["A", "B"]
    named = caller.create(**diarized, extra_body={"speakers": ["Agent"]})
    assert [s.speaker for s in named.segments] == ["Agent", "B"]
    assert len(caller.store.jobs.page("acme")) == 1


def test_words_prompt_and_language_shape_the_job(caller):
    verbose = caller.answered(
        response_format="verbose_json",
        timestamp_granularities=["word", "segment"],
        language="de",
        keywords=["Zenith, Inc."],
        prompt="talk " * 1000 + "about Acme",
    )
    assert [word.word for word in verbose.words] == ["Hello", "there.", "Grüß Gott."]
    assert verbose.segments[0].avg_logprob == pytest.approx(-0.1643)
    options = caller.lease.options
    assert (options.words, options.language, options.glossary[0]) == (True, "de", "Zenith, Inc.")
    assert options.glossary[1].endswith("talk about Acme")


WHAT_CLIENTS_SEND = [
    {"vad_filter": "true", "without_timestamps": "true", "beam_size": "5", "task": "transcribe"},
    {"temperature": "0.0", "temperature_inc": "0.2", "no_speech_thold": "0.6", "max_len": "60"},
    {"translate": "false", "offset_t": "0", "diarize": "False", "vad_threshold": "0.5"},
    {"top_p": "1", "seed": "42", "n": "1", "stream_include_usage": "true", "vllm_xargs[a]": "1"},
    {"chunking_strategy[type]": "server_vad", "include[]": "logprobs", "user": "ann"},
    {"temperature": "1.5", "word_timestamps": "true", "response_format": "auto", "model": "auto"},
    {"temperature": "0,2", "timestamp_granularities[0]": "segment", "language": "auto"},
    *(
        dict.fromkeys(
            [*TranscriptionFields.model_fields, "known_speaker_names[]", "translate"], placeholder
        )
        for placeholder in ("", " ", "null", "None", "undefined", "string", "[]")
    ),
]


def test_tuning_fields_and_placeholders_are_ignored_and_make_no_new_job(caller):
    first, client = caller.answered(), caller.api.client()
    caller.api.service.draining.set()  # A new job is then an error, and not a wait.

    for fields in WHAT_CLIENTS_SEND:
        answer = client.post("/v1/audio/transcriptions", files={"file": caller.file}, data=fields)
        assert answer.headers.get("x-request-id") == first._request_id, (fields, answer.text)
        assert answer.json()["text"] == first.text
    submissions = caller.store.jobs.story("acme", first._request_id).submissions
    assert {(sent.details.name, sent.details.external_id) for sent in submissions} == {
        ("call.wav", None)
    }


def test_other_servers_names_for_our_fields_are_followed(caller):
    theirs = {"hotwords": "Acme,null", "initial_prompt": "Hello\0", "word_timestamps": True}
    first = caller.answered(response_format="verbose_json", extra_body=theirs)
    assert caller.lease.options.glossary == ("Acme", "null", "Hello\ufffd")
    assert caller.lease.options.digest == caller.store.jobs.get("acme", caller.lease.job).profile

    ours = {"keywords": ["Acme", "null"], "prompt": "Hello\0"}
    as_json = {"timestamp_granularities": '["word"]'}
    again = caller.create(response_format="verbose_json", extra_body=as_json, **ours)
    assert (again._request_id, len(again.words)) == (first._request_id, 3)


def test_usage_that_a_provider_did_not_report_is_left_out(caller):
    assert caller.answered(billable=None).usage is None


def test_model_names_a_profile_an_allowed_model_or_the_default(start_api):
    caller = Caller(start_api(allowed_models=["base", "acme/whisper"]))
    caller.api.app.profiles.revise("acme", "french", Choices(language="fr"))
    caller.api.app.profiles.revise("acme", "none", Choices(language="it"))
    caller.store.tenants.ensure("zenith")
    caller.api.app.profiles.revise("zenith", "private", Choices())

    listed = [model.id for model in caller.client.models.list()]
    assert {"default", "french", "tiny", "base", "acme/whisper", "whisper-1"} <= set(listed)
    assert [caller.client.models.retrieve(id).id for id in listed] == listed
    for model, meant in {
        "gpt-4o-mini-transcribe-2025-12-15": ("tiny", None),
        "french": ("tiny", "fr"),
        "none": ("tiny", "it"),
        "base": ("base", None),
    }.items():
        caller.answered(model=model)
        assert (caller.lease.options.model, caller.lease.options.language) == meant
    assert "private" not in listed
    for unknown in ("private", "small"):
        with pytest.raises(
            openai.NotFoundError, check=lambda error: error.code == "model_not_found"
        ):
            caller.client.models.retrieve(unknown)


def test_fields_may_follow_the_file(caller):
    text = caller.answered().text
    parts = [("file", caller.file), ("model", (None, "tiny")), ("response_format", (None, "text"))]
    assert caller.api.client().post("/v1/audio/transcriptions", files=parts).text == text + "\n"


def test_stream_tells_checkpoints_in_the_transcripts_order_across_a_retry(api_on_each_database):
    caller = Caller(api_on_each_database)
    leases = caller.store.leases
    one, two, three, four, five = (
        Segment(n, n + 1, text, "Speaker", channel)
        for n, (text, channel) in enumerate([("a", 0), ("b", 1), ("a", 0), ("你", 1), ("好", 0)])
    )
    events = caller.create(stream=True, response_format="diarized_json")
    deltas = (event for event in events if event.type != "transcript.text.segment")

    first = claim(caller.store)
    leases.checkpoint(first, Checkpoint(1, (one, three), {SETTLED_SECONDS: 0}))
    leases.checkpoint(first, Checkpoint(2.5, (two,), {SETTLED_SECONDS: 2}))
    assert [next(deltas).delta for _ in range(2)] == ["a", " b"]
    leases.hand_back(first)
    second = claim(caller.store)
    leases.checkpoint(second, Checkpoint(4, (four,), {}))
    assert [next(deltas).delta for _ in range(2)] == [" a", "你"]
    leases.complete(second, [one, three, two, four, five], Finished("en", 5, 5))
    last, done = deltas
    assert (last.delta, last.segment_id, done.text) == ("好", "seg_4", "a b a你好")

    *again, _ = caller.create(stream=True)
    assert "".join(event.delta for event in again) == done.text
    diarized = caller.create(stream=True, response_format="diarized_json")
    assert [e.speaker for e in diarized if e.type == "transcript.text.segment"] == list("ABABA")


def test_streamed_text_is_billed_once_however_the_client_stops_its_job(caller):
    client, leases = caller.api.client(), caller.store.leases
    events, lease = caller.create(stream=True), claim(caller.store)
    leases.checkpoint(lease, Checkpoint(2, (HELLO,), {}))
    assert next(events).delta == HELLO.text
    assert client.post(f"/v1/jobs/{lease.job}/cancel").json()["code"] == "not_cancellable"
    assert client.delete(f"/v1/jobs/{lease.job}").status_code == 204
    usage = client.get("/v1/usage").json()
    assert usage["billable"]["seconds"] == usage["quota"]["used_seconds"] == 2
    assert usage["stopped_streams"] == {"entries": 1, "seconds": 2}

    [line] = csv.DictReader(client.get("/v1/usage/ledger?format=csv").text.splitlines())
    figures = [line[name] for name in ("outcome", "duration", "billable_seconds")]
    assert figures == ["cancelled", "2.0", "2.0"]
    story = client.get(f"/v1/jobs/{lease.job}/story").json()
    assert story["ledger_entry"]["outcome"] == "cancelled"
    assert caller.store.audit.breaches() == []


def test_stream_withholds_the_text_of_a_job_that_was_just_cancelled(api):
    store, job = api.store, submit(api.store, content="call")
    store.leases.checkpoint(claim(store), Checkpoint(2, (HELLO,), {}))
    running = store.jobs.get("acme", job)
    segments = SegmentStream(api.service.transcripts, diarized=False, speakers=())
    store.control.cancel("acme", job)
    assert segments.new_events(running) == ""
    assert bill(store) == []

    submit(store, content="call")
    store.leases.checkpoint(claim(store), Checkpoint(3, (REPLY,), {}))
    assert re.findall('"delta":"(.*?)"', segments.new_events(running)) == [
        HELLO.text,
        " Grüß Gott.",
    ]


def test_stream_ends_in_an_error_when_the_job_fails_or_the_server_stops(caller):
    events = caller.create(stream=True)
    caller.store.leases.fail(claim(caller.store), CRASH, terminal=True)
    with pytest.raises(openai.APIError, match="The engine stopped"):
        list(events)

    events = caller.create(stream=True, language="en")
    caller.api.service.draining.set()
    with pytest.raises(openai.APIError, match="the job goes on"):
        list(events)
    with pytest.raises(
        openai.InternalServerError, check=lambda error: error.code == "server_stopping"
    ) as refusal:
        caller.create(language="en")
    assert refusal.value.response.headers["Retry-After"]


@pytest.mark.parametrize(
    ("failure", "status", "code"),
    [
        (Failure("unreadable_audio", "Unusable", "Nothing decodes."), 400, "unreadable_audio"),
        (CRASH, 500, "engine_crashed"),
        (Failure("provider_unauthorized", "Unusable", "No."), 500, "provider_unauthorized"),
        (None, 409, "job_cancelled"),
    ],
)
def test_job_that_gives_no_transcript_is_an_error_that_is_not_retried(api, failure, status, code):
    caller = Caller(api, max_retries=2)
    call = caller.begin()
    lease = claim(api.store)
    if failure:
        api.store.leases.fail(lease, failure, terminal=True)
    else:
        api.store.control.cancel("acme", lease.job)
    error = call.exception(PATIENCE)
    assert (error.status_code, error.code, error.request_id) == (status, code, lease.job)
    assert caller.accepted() == 1


def test_every_refusal_has_openais_envelope(start_api):
    api = start_api(max_file_size=100_000)
    caller = Caller(api)

    def refused(call=caller.create, **fields):
        with pytest.raises(openai.APIStatusError) as refusal:
            call(**fields)
        assert refusal.value.body.keys() == {"message", "type", "param", "code"}
        return refusal.value.status_code, refusal.value.code

    def using(key):
        return caller.client.with_options(api_key=key)

    read_only = using(api.key(role=Role.READ)).audio.transcriptions.create
    assert refused(using("wrong").models.list) == (401, "unauthorized")
    assert refused(read_only, file=caller.file, model="tiny") == (403, "read_only_key")
    assert refused(model="gpt-4") == (404, "model_not_found")
    assert refused(file=("notes.wav", b"no sound here")) == (400, "not_audio")
    assert refused(file=api.audio(seconds=10)) == (413, "too_large")
    for wrong in ({"response_format": "pdf"}, {"language": "Klingon"}, {"extra_body": {"x": 1}}):
        assert refused(**wrong) == (400, "invalid_request")
    for unsupported in (
        {"stream": True, "response_format": "srt"},
        {"timestamp_granularities": ["word"]},
        {"known_speaker_names": ["Agent"]},
        {"extra_body": {"translate": True}},
        {"extra_body": {"task": "translate"}},
        {"extra_body": {"to_language": "de"}},
        {"extra_body": {"tinydiarize": True}},
        {"extra_body": {"offset_t": 5000}},
    ):
        assert refused(**unsupported) == (400, "unsupported_parameter")
    assert refused(caller.client.post, path="/audio/speech", cast_to=str) == (404, "not_found")
    api.store.tenants.update("acme", monthly_minutes=0)
    assert refused() == (429, "quota_exceeded")
    assert caller.accepted() == 0


def test_wrong_key_is_refused_before_the_body_is_sent(api):
    address = urlsplit(api.url)
    with socket.create_connection((address.hostname, address.port), PATIENCE) as connection:
        connection.sendall(
            b"POST /v1/audio/transcriptions HTTP/1.1\r\nHost: earmark\r\n"
            b"Authorization: Bearer wrong\r\nContent-Length: 1000000\r\n"
            b"Content-Type: multipart/form-data; boundary=x\r\n\r\n"
        )
        assert connection.recv(1000).startswith(b"HTTP/1.1 401")


@pytest.mark.slow
def test_more_calls_wait_than_the_server_has_threads_and_share_one_transcription(caller, tmp_path):
    async def threads():
        return anyio.to_thread.current_default_thread_limiter().total_tokens

    calls = [caller.begin() for _ in range(anyio.run(threads) + 2)]
    assert caller.client.models.list().data
    caller.api.work(journal=tmp_path / "journal")
    assert {call.result(PATIENCE).text for call in calls} == {counted(3)}
    assert read_journal(tmp_path / "journal") == [0, 1, 2]


def test_client_that_times_out_and_retries_pays_once(api, tmp_path):
    caller = Caller(api, max_retries=5, timeout=httpx2.Timeout(PATIENCE, read=0.5))
    call = caller.begin()
    while caller.accepted() < 2:
        with pytest.raises(TimeoutError):
            call.result(0.02)
    api.work(journal=tmp_path / "journal")
    assert call.result(PATIENCE).text == counted(3)
    assert read_journal(tmp_path / "journal") == [0, 1, 2]
    assert api.store.ledger.usage("acme").billable.seconds == 3


def test_call_outlives_a_killed_server_and_is_transcribed_once(earmark, tmp_path):
    earmark.home.mkdir()
    store = Store(earmark.home / "earmark.db")
    store.tenants.ensure("acme")
    key = store.keys.create("acme", Role.WRITE)[1]
    first, url = serve(earmark, "--workers", 0)
    file = write_recording(tmp_path / "call.wav")
    with connect(url, key, max_retries=12) as client, ThreadPoolExecutor(1) as thread:
        call = thread.submit(client.audio.transcriptions.create, file=file, model="whisper-1")
        while not store.jobs.page("acme"):
            with pytest.raises(TimeoutError):
                call.result(0.02)
        first.kill()
        first.wait()
        journal = tmp_path / "journal"
        serve(earmark, "--port", urlsplit(url).port, "--workers", 1, engine={"journal": journal})
        assert call.result(PATIENCE).text == counted(3)
    [job] = store.jobs.page("acme")
    assert [s.duplicate for s in store.jobs.story("acme", job.id).submissions] == [False, True]
    assert read_journal(journal) == [0, 1, 2]
    store.close()
