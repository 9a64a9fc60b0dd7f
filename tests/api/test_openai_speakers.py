"""`diarized_json` for mono recordings, through the official client."""

import numpy as np
import openai
import pytest

from earmark.api.openai.streaming import SegmentStream
from earmark.domain.engine import Finished
from earmark.domain.leases import Checkpoint
from earmark.domain.transcript import Segment
from tests.api.test_openai import HELLO, REPLY, Caller
from tests.support.queue import bill, claim
from tests.support.voices import write_wav

pytestmark = pytest.mark.slow

DIARIZED = {"response_format": "diarized_json", "model": "gpt-4o-transcribe-diarize"}
UNLABELLED = (Segment(0, 2, "Is that right? Yes."), Segment(2, 3, "Please hold."))
VOICES = (
    Segment(0, 1.5, "Is that right?", "Speaker 1"),
    Segment(1.5, 2, "Yes.", "Speaker 2"),
    UNLABELLED[1],
)
LEFT, RIGHT = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 48000))


@pytest.fixture
def caller(api):
    return Caller(api)


def speakers(answer):
    return [segment.speaker for segment in answer.segments]


def test_a_mono_file_is_diarized_and_other_formats_join_its_job(caller):
    answer = caller.answered(VOICES, **DIARIZED)
    assert caller.lease.options.diarize
    assert (speakers(answer), answer.model_extra) == (["A", "B", "unknown"], {})

    named = caller.create(**DIARIZED, extra_body={"speakers": ["Ann"]})
    assert speakers(named) == ["Ann", "B", "unknown"]
    assert caller.create()._request_id == answer._request_id
    assert caller.api.submit(caller.api.client(), diarize="true").json()["duplicate"]
    assert len(bill(caller.store)) == 1


def test_a_file_transcribed_without_speakers_is_billed_again_only_on_request(caller):
    plain = caller.answered(UNLABELLED)
    assert not caller.lease.options.diarize
    joined = caller.create(**DIARIZED)
    assert (joined._request_id, speakers(joined)) == (plain._request_id, ["A", "A"])
    assert "diarize=true" in joined.warnings[0]
    *_, done = caller.create(**DIARIZED, stream=True)
    assert done.warnings == joined.warnings
    *_, done = caller.create(stream=True)
    assert done.model_extra == {}
    assert len(bill(caller.store)) == 1

    asked = caller.answered(VOICES, **DIARIZED, extra_body={"diarize": True})
    assert caller.create(**DIARIZED)._request_id == asked._request_id != plain._request_id
    assert caller.create()._request_id == plain._request_id
    assert len(bill(caller.store)) == 2


@pytest.mark.parametrize(
    ("channels", "extra", "expected"),
    [
        ((LEFT, RIGHT), {}, (False, None)),
        ((LEFT, RIGHT * 0), {}, (False, None)),
        ((LEFT, LEFT / 2), {}, (True, None)),
        ((LEFT, RIGHT), {"channels": "mix"}, (True, None)),
        ((LEFT,), {"diarize": "off"}, (False, None)),
        ((LEFT,), {"num_speakers": 3}, (True, 3)),
    ],
)
def test_only_one_signal_is_diarized_so_that_split_calls_keep_their_jobs(
    caller, tmp_path, channels, extra, expected
):
    file = write_wav(tmp_path / "call.wav", *channels)
    caller.answered((HELLO, REPLY), file=file, **DIARIZED, extra_body=extra)
    assert (caller.lease.options.diarize, caller.lease.options.num_speakers) == expected


def test_a_stream_waits_for_the_speakers_and_sends_each_word_once(caller):
    events, lease = caller.create(**DIARIZED, stream=True), claim(caller.store)
    caller.store.leases.checkpoint(lease, Checkpoint(3, UNLABELLED, {}))
    running = caller.store.jobs.get("acme", lease.job)
    transcripts = caller.api.service.transcripts
    early = SegmentStream(transcripts, diarized=True, speakers=(), by_voice=True)
    assert early.new_events(running) == ""
    caller.store.leases.complete(lease, VOICES, Finished("en", 3, 3))

    *sent, done = events
    assert "".join(event.delta for event in sent[::2]) == done.text
    assert [event.speaker for event in sent[1::2]] == ["A", "B", "unknown"]


def test_a_channel_keeps_its_letter_when_renamed_but_not_when_merged(caller):
    job, client = caller.answered((HELLO, REPLY))._request_id, caller.api.client()

    def revised(base, change):
        body = {"revision": base, "speakers": [change]}
        client.post(f"/v1/jobs/{job}/revisions", json=body).raise_for_status()
        return speakers(caller.create(**DIARIZED))

    assert revised(0, {"channel": 1, "name": "Ann"}) == ["A", "B"]
    assert revised(1, {"channel": 0, "merge_into": "Ann"}) == ["Ann", "Ann"]


def test_contradictory_fields_are_refused(caller):
    for extra in ({"diarize": False, "num_speakers": 2}, {"num_speakers": -1}):
        with pytest.raises(openai.BadRequestError, match="speakers"):
            caller.create(**DIARIZED, extra_body=extra)
    assert caller.accepted() == 0
