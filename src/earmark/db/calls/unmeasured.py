"""Stored transcripts that have no detected speech, and so no figures."""

from collections.abc import Callable

from sqlalchemy import select, update

from earmark.db import tasks
from earmark.db.calls.derived import calls_changed
from earmark.db.calls.objects import HAS_AUDIO
from earmark.db.calls.redactions import locked_transcript
from earmark.db.database import Queries
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import call_insights, calls, jobs, recordings, transcripts
from earmark.domain.tasks import TaskKind, TaskLease
from earmark.domain.transcript import Transcript

_JOBS_A_PASS = 1000

# Silence is known for every call whose speech is.
_WANTED = (
    select(jobs.c.tenant, jobs.c.id)
    .select_from(call_insights.join(jobs, jobs.c.id == call_insights.c.job))
    .join(recordings, recordings.c.id == jobs.c.recording)
    .where(call_insights.c.silence_seconds.is_(None), jobs.c.erased_at.is_(None), HAS_AUDIO)
    .where(~tasks.exists(jobs.c.id, TaskKind.SPEECH))
)


class Unmeasured(Queries):
    def queue(self) -> bool:
        """Queue a task for some of those whose audio is kept, and tell if there may be more."""
        with self.database.read() as tx:
            found = tx.execute(_WANTED.limit(_JOBS_A_PASS)).all()
        for tenant in {row.tenant for row in found}:
            its_jobs = jobs.c.id.in_([row.id for row in found if row.tenant == tenant])
            with self.database.write() as tx:
                lock_tenant(tx, tenant)  # A job may have been erased meanwhile.
                wanted = tx.execute(_WANTED.where(call_insights.c.tenant == tenant, its_jobs))
                tasks.queue(tx, TaskKind.SPEECH, [(tenant, row.id) for row in wanted])
        return len(found) == _JOBS_A_PASS

    def save(self, lease: TaskLease, measured: Callable[[Transcript], Transcript]) -> None:
        """Replace the stored transcript. It is read under the lock, so no redaction is undone."""
        with self.database.write() as tx:
            document = measured(locked_transcript(tx, lease.tenant, lease.job)).to_json()
            tasks.finish(tx, lease)
            tx.execute(update(transcripts).filter_by(job=lease.job), {"document": document})
            calls_changed(tx, lease.tenant, calls.c.job == lease.job)
