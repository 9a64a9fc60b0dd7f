import pytest

from earmark.db.calls import corrections
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.transcript import Segment
from tests.support.queue import claim, complete, race, submit


@pytest.fixture
def job(store):
    job = submit(store)
    complete(store, claim(store))
    return job


def add(store, job, based_on, text, tenant="acme"):
    return store.corrections.add(tenant, job, based_on, {0: Segment(0, 1, text)}, {})


def test_of_edits_to_one_revision_exactly_one_wins(store, job):
    def attempt(text):
        try:
            return add(store, job, 0, text).segments[0].text
        except Conflict as error:
            return error.code

    results = race(attempt, ["a", "b", "c", "d"])

    assert results.count("stale_revision") == 3
    latest = store.jobs.transcript("acme", job)
    assert latest.revision == 1
    assert latest.text in results
    assert store.jobs.transcript("acme", job, 0).text == "hello"


def test_another_tenant_cannot_edit(store, job):
    store.tenants.ensure("other")
    with pytest.raises(NotFound):
        add(store, job, 0, "mine", tenant="other")


@pytest.mark.parametrize(("limit", "value"), [("MAX_REVISIONS", 1), ("MAX_CHARACTERS_A_JOB", 5)])
def test_a_transcript_takes_only_so_many_edits(store, job, monkeypatch, limit, value):
    monkeypatch.setattr(corrections, limit, value)
    add(store, job, 0, "abc")
    with pytest.raises(Conflict, match="at most"):
        add(store, job, 1, "def")
