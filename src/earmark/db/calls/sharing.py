"""Audio and jobs that a limited caller has in common with calls that it cannot see.

Such a caller joins only a job that it can see. If the audio has a hidden job, the caller's own gets
a suffix to its `jobs.sha256`. That keeps it apart in the unique key, and in the search index, which
has one entry for each value whatever the profile.
"""

from collections.abc import Collection
from itertools import count

from sqlalchemy import ColumnElement, and_, exists, select

from earmark.db.calls.visibility import visible_call, visible_job
from earmark.db.database import Transaction
from earmark.db.schema import jobs, submissions

_SEPARATOR = " #"


def free_suffixes(tx: Transaction, recordings: Collection[str]) -> dict[str, str]:
    """For each recording that has a hidden job, return the first suffix that no hidden job has."""
    if not (is_visible := visible_job(jobs.c.id)):
        return {}
    hidden = select(jobs.c.recording, jobs.c.sha256).where(~and_(*is_visible))
    taken: dict[str, set[str]] = {}
    for recording, key in tx.execute(hidden.where(jobs.c.recording.in_(recordings))):
        taken.setdefault(recording, set()).add(key.removeprefix(without_suffix(key)))
    return {recording: _first_free(suffixes) for recording, suffixes in taken.items()}


def without_suffix(key: str) -> str:
    return key.partition(_SEPARATOR)[0]


def has_separate_job(recording: ColumnElement[str]) -> ColumnElement[bool]:
    """Tell whether a limited caller has been given a job of its own for this recording."""
    job = jobs.alias()
    has_suffix = job.c.sha256.contains(_SEPARATOR)
    return exists().where(job.c.recording == recording, has_suffix).correlate_except(job)


def has_hidden_call(tx: Transaction, job: str) -> bool:
    if not (is_visible := visible_call(submissions.c.call)):
        return False
    sent = select(submissions.c.id).filter_by(job=job).where(submissions.c.call.is_not(None))
    return tx.execute(sent.where(~and_(*is_visible)).limit(1)).first() is not None


def _first_free(taken: Collection[str]) -> str:
    suffixes = (f"{_SEPARATOR}{number}" if number else "" for number in count())
    return next(suffix for suffix in suffixes if suffix not in taken)
