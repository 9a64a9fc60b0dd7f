"""`earmark jobs`"""

from typing import Annotated

import typer

from earmark.cli.common import (
    JsonOption,
    TenantOption,
    clock_time,
    counted,
    moment,
    open_app,
    say,
    show,
    show_json,
    show_table,
)
from earmark.cli.replay import replay
from earmark.cli.story import facts, history, task_error, tombstone_facts
from earmark.domain.access_log import Action
from earmark.domain.jobs import Job, JobFilter, Status, Tombstone
from earmark.domain.tenants import LOCAL_TENANT

app = typer.Typer(no_args_is_help=True, help="List, inspect, cancel, replay and delete jobs.")

JobArgument = Annotated[str, typer.Argument(metavar="JOB", help="A job's id.")]


@app.command("list")
def list_jobs(
    status: Annotated[
        Status | None, typer.Option(case_sensitive=False, help="Only jobs with this status.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="At most this many.")] = 200,
    tenant: TenantOption = LOCAL_TENANT,
    as_json: JsonOption = False,
) -> None:
    """List jobs, newest first."""
    with open_app() as earmark:
        earmark.require_tenant(tenant)
        jobs = earmark.store.jobs.page(tenant, JobFilter(status), limit=limit + 1)
    if as_json:
        for job in jobs[:limit]:
            show_json(_as_json(job))
    elif jobs:
        headers = ("Job", "Status", "Length", "Tries", "Name")
        show_table(headers, map(_row, jobs[:limit]))
    else:
        show("No jobs.")
    if len(jobs) > limit:
        say(f"These are the newest {limit}. Raise --limit to see more.")


@app.command("show")
def show_job(
    job: JobArgument, tenant: TenantOption = LOCAL_TENANT, as_json: JsonOption = False
) -> None:
    """Tell a job's whole story: submissions, attempts, events and its ledger entry."""
    with open_app() as earmark:
        story = earmark.jobs.story(tenant, job)
    if isinstance(story, Tombstone):
        if as_json:
            show_json(vars(story) | {"job": job})
        else:
            show_table(("", ""), tombstone_facts(story))
        return
    if as_json:
        show_json(vars(story) | _as_json(story.job) | {"job": job, "attempts": story.attempts})
        return
    show_table(("", ""), facts(story))
    show()
    show_table(("When", "What"), ((moment(when), what) for when, what in history(story)))


@app.command()
def cancel(job: JobArgument, tenant: TenantOption = LOCAL_TENANT) -> None:
    """Cancel a queued or running job. Submitting its file again queues it again."""
    with open_app() as earmark:
        earmark.jobs.cancel(tenant, job)
        earmark.access_log.command(tenant, Action.CANCELLED, "cancel_job", job=job)
    show(f"Cancelled {job}.")


app.command()(replay)


@app.command()
def delete(job: JobArgument, tenant: TenantOption = LOCAL_TENANT) -> None:
    """Erase a job's text, names and stored audio, for good. Its bill and your own files stay."""
    with open_app() as earmark:
        earmark.eraser.job(tenant, job)
        earmark.access_log.command(tenant, Action.ERASED, "delete_job", job=job)
    show(f"Erased {job}.")


@app.command()
def tasks(
    job: Annotated[str | None, typer.Argument(metavar="[JOB]", help="Only this job's.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Queue them again.")] = False,
    tenant: TenantOption = LOCAL_TENANT,
    as_json: JsonOption = False,
) -> None:
    """List the background tasks that failed, such as indexing and playback."""
    with open_app() as earmark:
        earmark.require_tenant(tenant)
        failed = [task for task in earmark.jobs.failed_tasks(tenant) if job in (None, task.job)]
        if retry and failed:
            say(f"Queued {counted(earmark.jobs.retry_tasks(tenant, job, None), 'task')} again.")
    if as_json:
        for task in failed:
            show_json(task)
    elif failed:
        show_table(("Job", "Task", "Error"), ((t.job, t.kind, task_error(t)) for t in failed))
    else:
        show("No failed tasks.")


def _as_json(job: Job) -> dict[str, object]:
    return vars(job) | {"progress": job.progress}


def _state(job: Job) -> str:
    return f"{job.status} {job.progress:.0%}" if job.status is Status.RUNNING else job.status


def _row(job: Job) -> tuple[object, ...]:
    name = f"{job.name} ({job.error.code})" if job.error else job.name
    return (
        job.id,
        _state(job),
        clock_time(job.duration or job.estimated_seconds),
        job.attempts,
        name,
    )
