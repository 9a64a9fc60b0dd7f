"""A job that is erased while a run follows it costs that file only."""

import pytest

from earmark.app import App
from earmark.db import Jobs, Leases
from earmark.jobs.recordings import Recordings
from earmark.jobs.submitting import Submitter
from earmark.settings import Settings
from tests.support.engines import write_recording


@pytest.fixture
def other(tmp_path):
    """Another command in the same home."""
    with App(Settings(home=tmp_path / "home")) as app:
        yield app


def erase(app, name):
    for job in app.store.jobs.page("local"):
        if job.name.endswith(name):
            app.eraser.job("local", job.id)


@pytest.mark.parametrize(
    ("owner", "step"),
    [(Leases, "saved_work"), (Leases, "complete"), (Jobs, "transcript")],
    ids=["claimed", "running", "finished"],
)
def test_an_erased_job_costs_only_its_file(transcribe, other, tmp_path, monkeypatch, owner, step):
    paths = [write_recording(tmp_path / name) for name in ("a.wav", "b.wav")]
    original = getattr(owner, step)
    monkeypatch.setattr(owner, step, lambda *given: erase(other, "a.wav") or original(*given))

    first, second = transcribe(paths, out=tmp_path / "out", formats="txt")

    assert (first.status, first.error.code, second.error) == ("cancelled", "erased", None)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["b.txt"]
    assert other.store.audit.breaches() == []


def test_a_job_that_is_erased_in_the_queue_costs_only_its_file(
    transcribe, other, tmp_path, monkeypatch
):
    paths = [write_recording(tmp_path / name) for name in ("a.wav", "b.wav")]
    submit = Submitter.submit
    monkeypatch.setattr(
        Submitter, "submit", lambda *given: (submit(*given), erase(other, "a.wav"))[0]
    )

    first, second = transcribe(paths)

    assert (first.status, first.error.code, second.error) == ("cancelled", "erased", None)


def test_a_stored_copy_that_is_erased_before_it_is_shared_is_made_again(
    transcribe, other, tmp_path, monkeypatch
):
    monkeypatch.setattr(App, "is_embedded", False)
    path = write_recording(tmp_path / "a.wav")
    [first] = transcribe(path)
    copy = Recordings.copy
    monkeypatch.setattr(Recordings, "copy", lambda *given: (copy(*given), erase(other, "a.wav"))[0])

    [again] = transcribe(path)

    assert (again.status, again.job == first.job) == ("succeeded", False)
