"""The sweeper beside submissions. Each race is staged at the step where it would do harm."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from earmark.background.sweeping import sweep
from earmark.broker import LocalWakeups
from earmark.db.calls.objects import GRACE, release
from earmark.domain.errors import NotFound, Unavailable
from earmark.domain.jobs import Details
from earmark.domain.options import FileLimits, Options, Profile
from earmark.jobs.recordings import Recordings
from earmark.jobs.submitting import Submitter
from earmark.storage import open_storage
from tests.support.commands import PATIENCE
from tests.support.engines import write_recording
from tests.support.queue import Death, before_statement, die

LONG = GRACE.total_seconds() + 1


class Site:
    def __init__(self, store, clock, storage, stored, content):
        self.store, self.clock, self.storage, self.stored = store, clock, storage, stored
        self.recordings, self.content = Recordings(storage, FileLimits(), store.objects), content
        store.tenants.ensure("acme")

    @contextmanager
    def upload(self, content=None):
        with self.storage.receive() as upload:
            upload.write(content or self.content)
            yield upload

    def submit(self):
        submitter = Submitter(self.store, self.recordings, LocalWakeups())
        with self.upload() as upload:
            job = submitter.submit("acme", Profile(Options("tiny")), upload, Details("a")).job
        return self.store.jobs.recording("acme", job.recording)

    def unsaved_copy(self):
        with self.upload() as upload:
            return self.recordings.keep(self.recordings.describe("acme", upload), upload)

    def sweep(self, after=0):
        self.clock.advance(after)
        sweep(self.store.objects, self.storage)

    def holds_only(self, recording):
        self.sweep(after=LONG)
        self.sweep(after=LONG)
        assert self.stored() == [recording.storage_key]
        assert b"".join(self.storage.read(recording.storage_key)) == self.content


@pytest.fixture
def site(store, clock, storage_url, tmp_path, request):
    def stored():
        if storage_url.startswith("s3://"):
            return request.getfixturevalue("s3_server").keys(storage_url)
        found = storage.root.glob("[!.]*/*/*")
        return sorted(path.relative_to(storage.root).as_posix() for path in found)

    storage = open_storage(storage_url, tmp_path)
    return Site(store, clock, storage, stored, write_recording(tmp_path / "a.wav", 1).read_bytes())


@contextmanager
def paused(owner, name, run):
    """Run in a thread up to the first call of a method, and finish when the block ends."""
    barrier, method = threading.Barrier(2, timeout=PATIENCE), getattr(owner, name)

    def wait_then_call(*arguments):
        delattr(owner, name)
        barrier.wait()
        barrier.wait()
        return method(*arguments)

    setattr(owner, name, wait_then_call)
    with ThreadPoolExecutor(1) as aside:
        outcome = aside.submit(run)
        barrier.wait()
        try:
            yield outcome
        finally:
            barrier.wait()


def test_a_copy_whose_process_died_is_swept_but_not_too_soon(site):
    with before_statement(site.store, "INSERT INTO submissions", die), pytest.raises(Death):
        site.submit()
    site.sweep(after=LONG - 2)
    assert len(site.stored()) == 1

    site.sweep(after=2)
    assert site.stored() == []
    site.sweep(after=LONG)
    site.clock.advance(LONG)
    assert site.store.objects.claim_garbage(1) == []


def test_a_submission_that_wakes_between_the_verdict_and_the_deletion_is_refused(site):
    copy = site.unsaved_copy()
    with paused(site.storage, "delete", lambda: site.sweep(after=LONG)) as sweeper:
        assert site.stored() == [copy.storage_key]
        with pytest.raises(Unavailable):
            site.store.intake.save_recording(copy)
        sent_again = site.submit()
    sweeper.result()

    site.holds_only(sent_again)


def test_a_write_that_lands_after_its_sweep_is_refused_and_swept(site):
    with site.upload(b"first") as upload:
        site.storage.keep("other/a/b", upload)
    site.storage.delete("other/a/b")
    with paused(site.storage, "keep", site.submit) as submission:
        site.sweep(after=LONG)

    assert isinstance(submission.exception(), Unavailable)
    assert len(site.stored()) == 1
    site.sweep(after=LONG)
    assert site.stored() == []


def test_of_a_submission_and_two_sweepers_at_one_instant_no_recording_loses_its_bytes(site):
    def at_once(work):
        barrier.wait()
        with suppress(Unavailable):
            return work()

    barrier, original = threading.Barrier(3, timeout=PATIENCE), site.content
    for number in range(6):
        site.content = original[:-1] + bytes([number])
        copy, before = site.unsaved_copy(), site.stored()
        site.clock.advance(LONG)
        works = [lambda copy=copy: site.store.intake.save_recording(copy), site.sweep, site.sweep]
        with ThreadPoolExecutor(3) as threads:
            saved, *_ = threads.map(at_once, works)
        site.sweep()

        assert site.stored() == [key for key in before if saved or key != copy.storage_key]


def test_of_two_twins_that_race_the_first_is_kept(site):
    with paused(site.storage, "keep", site.submit) as slower:
        first = site.submit()

    assert slower.result() == first
    site.holds_only(first)


def test_a_duplicate_stores_nothing_unless_the_copy_is_damaged(site):
    first = site.submit()
    assert site.submit() == first
    assert site.stored() == [first.storage_key]

    with site.upload(site.content[::-1]) as upload:
        site.storage.keep(first.storage_key, upload)
    mended = site.submit()
    assert mended.id == first.id
    site.holds_only(mended)


def test_a_derived_object_lives_as_long_as_its_recording(site):
    recording = site.submit()
    with site.upload(b"one") as one, site.upload(b"two") as two:
        [key] = {site.recordings.keep_derived(recording, "preview", each) for each in (one, two)}
    site.sweep(after=LONG)
    assert site.stored() == sorted([key, recording.storage_key])
    assert site.store.objects.derived("acme", recording.id, "preview") == key
    assert site.store.objects.derived("other", recording.id, "preview") is None
    site.store.tenants.ensure("other")
    with pytest.raises(NotFound):
        site.store.objects.attach("other", recording.id, "waveform", key)

    duplicate = site.unsaved_copy()
    with site.store.database.write() as tx:
        release(tx, recording)
    with pytest.raises(Unavailable):  # It counted on the copy that is about to go.
        site.store.intake.save_recording(duplicate)
    site.sweep()
    assert site.stored() == []


def test_a_deletion_that_failed_is_tried_again(site, monkeypatch):
    def refuse(key):
        raise Unavailable("Down.")

    site.unsaved_copy()
    with monkeypatch.context() as patch:
        patch.setattr(site.storage, "delete", refuse)
        patch.setattr(site.storage, "check", lambda: refuse(None))
        with pytest.raises(Unavailable):
            site.sweep(after=LONG)
    site.sweep(after=600)

    assert site.stored() == []
