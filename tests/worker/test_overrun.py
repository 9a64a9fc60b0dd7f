"""A file that is longer than its header says."""

from dataclasses import replace

import pytest

from earmark.domain.errors import LimitReached
from earmark.domain.jobs import Details
from earmark.domain.options import Options
from earmark.worker.worker import Worker
from tests.support.engines import InlineInference, read_journal, write_recording
from tests.support.queue import bill


@pytest.fixture
def run(context, store, tmp_path):
    """Submit files of (estimated, real) seconds under a quota of a minute, and work on them."""
    store.tenants.ensure("acme")

    def run(*lengths, minutes=1):
        store.tenants.update("acme", monthly_minutes=minutes)
        jobs = []
        for number, (estimated, real) in enumerate(lengths):
            linked = context.recordings.link(
                "acme", write_recording(tmp_path / f"{number}.wav", real)
            )
            recording = replace(linked, estimated_seconds=estimated)
            jobs.append(store.intake.accept(recording, Options("tiny"), Details("call")).job.id)
        worker = Worker("worker", context, InlineInference(journal=tmp_path / "journal"))
        while worker.work_once():
            assert store.audit.breaches() == []
        return [store.jobs.get("acme", job) for job in jobs]

    return run


def test_it_is_stopped_two_minutes_past_the_quota_and_costs_nothing(run, store, tmp_path):
    [job] = run((30, 3600))

    assert (job.status, job.error.code, job.attempts) == ("failed", "quota_exceeded", 1)
    assert len(read_journal(tmp_path / "journal")) == 181
    assert bill(store) == []
    with pytest.raises(LimitReached):
        store.control.replay("acme", job.id)


def test_many_such_files_share_one_allowance(run, store):
    jobs = run(*[(1, 50)] * 5)

    assert [job.status for job in jobs] == ["succeeded"] * 3 + ["failed"] * 2
    assert sum(entry.billable_seconds for entry in bill(store)) == 150


@pytest.mark.parametrize(("minutes", "real"), [(1, 110), (10, 200), (None, 200)])
def test_an_honest_file_with_a_poor_estimate_finishes(run, store, minutes, real):
    [job] = run((55, real), minutes=minutes)

    assert (job.status, job.duration) == ("succeeded", real)
    assert [entry.billable_seconds for entry in bill(store)] == [real]


def test_a_lowered_quota_fails_no_job_that_is_near_its_estimate(context, store, tmp_path):
    store.tenants.create("acme")
    for number in range(2):
        linked = context.recordings.link("acme", write_recording(tmp_path / f"{number}.wav", 100))
        store.intake.accept(replace(linked, estimated_seconds=95), Options("tiny"), Details("call"))
    store.tenants.update("acme", monthly_minutes=0)
    while Worker("worker", context, InlineInference()).work_once():
        pass

    assert [entry.billable_seconds for entry in bill(store)] == [100, 100]
