from dataclasses import fields

import pytest

from earmark.domain.errors import Conflict, Unusable
from earmark.domain.jobs import Failure, Job, Status, require_replayable


def test_own_error_keeps_its_code_and_message():
    failure = Failure.of(Unusable("No audio.", code="no_audio"))
    assert failure == Failure("no_audio", "Unusable", "No audio.")


def test_foreign_error_keeps_its_class_but_not_its_text():
    failure = Failure.of(OSError("cannot read private.wav"))
    assert (failure.code, failure.error_class) == ("internal_error", "OSError")
    assert "private" not in failure.message


@pytest.mark.parametrize(
    ("status", "done", "estimate", "progress"),
    [
        (Status.QUEUED, 0, 0, 0),
        (Status.RUNNING, 15, 60, 0.25),
        (Status.RUNNING, 90, 60, 0.99),
        (Status.SUCCEEDED, 30, 60, 1),
    ],
)
def test_progress_reaches_one_only_on_success(status, done, estimate, progress):
    blank = dict.fromkeys(field.name for field in fields(Job))
    job = Job(**blank | {"status": status, "seconds_done": done, "estimated_seconds": estimate})
    assert job.progress == progress


@pytest.mark.parametrize(
    ("status", "advice"),
    [
        (Status.QUEUED, "is queued"),
        (Status.RUNNING, "is running"),
        (Status.SUCCEEDED, "new profile revision"),
        (Status.CANCELLED, "Submit its file again"),
    ],
)
def test_refused_replay_says_why(status, advice):
    with pytest.raises(Conflict, match=advice):
        require_replayable(status)
