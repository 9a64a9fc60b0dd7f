from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from earmark.db.calls.outputs import Owner
from earmark.domain.errors import (
    InvalidRequest,
    LimitReached,
    NotFound,
)
from earmark.domain.jobs import Details, Failure, JobFilter, Status
from earmark.domain.options import Profile
from tests.support.queue import (
    OPTIONS,
    accept,
    checkpoint,
    claim,
    complete,
    recording,
    submit,
)


def test_submission_keeps_its_details(store):
    store.tenants.ensure("acme")
    details = Details(
        name="Müller 通话.wav",
        batch=store.intake.open_batch("acme"),
        external_id="crm-7",
        metadata={"queue": "billing", "tags": [1, None]},
        recorded_at=datetime(2029, 5, 1, 9, tzinfo=timezone(timedelta(hours=9))),
        priority=-3,
        speakers=("Agent", "Caller"),
    )
    job = submit(store, **vars(details))
    assert store.jobs.story("acme", job).submissions[0].details == details


def test_linked_file_is_relinked_when_it_is_submitted_from_a_new_place(store):
    store.tenants.ensure("acme")
    for link in ("file:///old.wav", "file:///new.wav"):
        store.intake.accept(recording(content="call", link=link), OPTIONS, Details("call.wav"))
    assert claim(store).recording.link == "file:///new.wav"


@pytest.mark.parametrize("bad", ["\0", "\udce9"], ids=["nul", "surrogate"])
def test_characters_that_cannot_be_stored_are_replaced(store, clock, bad):
    raw, clean = f"caf{bad}", "caf\ufffd"
    job = submit(store, name=raw, external_id=raw, metadata={raw: [raw]}, speakers=(raw,))
    store.leases.fail(claim(store, raw), Failure("odd", "Odd", raw))
    clock.advance(10)
    lease = claim(store)
    checkpoint(store, lease, 10, raw)
    complete(store, lease, raw)

    story = store.jobs.story("acme", job)
    details = story.submissions[0].details
    assert (details.name, details.metadata, details.speakers) == (clean, {clean: [clean]}, (clean,))
    assert story.attempts[0].error.message == store.jobs.transcript("acme", job).text == clean
    with pytest.raises(NotFound):
        store.jobs.get("acme", raw)


def test_numbers_that_cannot_be_stored_become_null_or_are_refused(store):
    accepted = accept(store, metadata={"score": float("nan")})
    assert accepted.submission.details.metadata == {"score": None}
    with pytest.raises(InvalidRequest, match="priority"):
        submit(store, priority=2**31)


def test_many_at_once_make_requeue_and_join_jobs_as_one_by_one_would(store):
    cancelled = submit(store, content="old", priority=9)
    store.control.cancel("acme", cancelled)
    store.tenants.update("acme", max_queued=2)
    sent = [("new", 0), ("old", 1), ("over", 0), ("new", 3), ("old", 0)]
    items = [
        (store.intake.save_recording(recording(content=content)), Details("a", priority=priority))
        for content, priority in sent
    ]
    new, old, over, *again = store.intake.accept_saved("acme", Profile(OPTIONS), items)
    assert isinstance(over, LimitReached)
    assert [accepted.job.id for accepted in again] == [new.job.id, cancelled]
    assert (new.job.priority, old.job.priority, old.job.status) == (3, 1, Status.QUEUED)
    with pytest.raises(NotFound):
        store.intake.accept_saved(store.tenants.ensure("other").name, Profile(OPTIONS), items)


def test_jobs_are_paged_newest_first_and_fetched_in_any_number(store):
    first, second, third = (submit(store) for _ in range(3))
    claim(store)

    def page(status=None, **paging):
        return [job.id for job in store.jobs.page("acme", JobFilter(status), **paging)]

    assert page(limit=2) == [third, second]
    assert page(before=second) == page(status=Status.RUNNING) == [first]
    many = [f"job_{number}" for number in range(66_000)]
    assert [job.id for job in store.jobs.get_many("acme", [*many, third])] == [third]


def test_output_belongs_to_the_input_last_assigned(store):
    job, path = submit(store), Path("/out/caf\udce9.txt")
    store.outputs.assign([], Owner(job, "file:///a.wav"))
    assert store.outputs.owner(path) is None
    for source in ("file:///a.wav", "file:///b.wav"):
        store.outputs.assign([path], Owner(job, source))
    assert store.outputs.owner(path) == Owner(job, "file:///b.wav")
