"""The storage quota. Every recording here has 1,000 bytes."""

from contextlib import suppress

import pytest

from earmark.db.calls.objects import GRACE
from earmark.domain.errors import LimitReached
from earmark.domain.jobs import Details
from tests.support.queue import OPTIONS, claim, complete, race, recording, submit


def test_duplicates_and_links_are_free_and_erasure_and_retention_make_room(store, clock):
    store.tenants.create("acme", max_stored_bytes=2000, audio_days=1)
    submit(store, content="kept")
    complete(store, claim(store))
    erased = submit(store)
    submit(store, content="kept")
    linked = recording(content="linked", link="file:///call.wav")
    store.erasure.job("acme", store.intake.accept(linked, OPTIONS, Details("call.wav")).job.id)
    store.intake.accept(linked, OPTIONS, Details("call.wav"))
    with pytest.raises(LimitReached, match="2,000 bytes has 0 left, and this file needs 1,000"):
        submit(store, content="linked")

    store.erasure.job("acme", erased)
    submit(store, content="linked")
    clock.advance(86_400)
    store.retention.step("acme")
    assert store.tenants.storage("acme").used_bytes == 1000
    submit(store, content="kept")  # Its audio comes back.
    assert store.tenants.storage("acme").used_bytes == 2000
    assert store.audit.breaches() == []


def test_racing_uploads_of_both_kinds_stay_within_the_quota(store):
    store.tenants.create("acme", max_stored_bytes=3500)

    def upload(number):
        with suppress(LimitReached):
            if number % 2:
                return store.objects.reserve("acme", f"key{number}", size=1000)
            return store.intake.save_recording(recording())

    assert sum(map(bool, race(upload, range(8)))) == 3
    assert store.tenants.storage("acme").left_bytes == 500


def test_abandoned_direct_upload_holds_its_bytes_until_it_is_swept(store, clock):
    store.tenants.create("acme", max_stored_bytes=6 << 30)
    store.objects.reserve("acme", "key", size=5 << 30)
    with pytest.raises(LimitReached, match="Unfinished direct uploads hold 5,368,709,120"):
        store.objects.reserve("acme", "other", size=5 << 30)
    clock.advance(GRACE.total_seconds())
    store.objects.claim_garbage(10)
    store.objects.reserve("acme", "other", size=5 << 30)
