"""`earmark jobs replay`"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli.common import JsonOption, counted, open_app, say, show, show_json
from earmark.domain.errors import InvalidRequest
from earmark.domain.tenants import LOCAL_TENANT
from earmark.domain.usage import Period

if TYPE_CHECKING:
    from earmark.jobs.replay import ReplayOutcome

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def replay(
    job: Annotated[
        str | None, typer.Argument(metavar="[JOB]", help="One job's id, instead of filters.")
    ] = None,
    tenant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose jobs. Default: local for a JOB, else everyone's."),
    ] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Jobs in this batch.")] = None,
    error_code: Annotated[
        str | None, typer.Option(metavar="CODE", help="Such as lease_expired.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Failed at or after 2026-03-14T09:30 (UTC), or 2h ago."),
    ] = None,
    before: Annotated[str | None, typer.Option(metavar="WHEN", help="Failed before.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every failed job.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Make every check, and change nothing.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check failed jobs' recordings again, and queue the jobs. No other job is touched."""
    from earmark.domain.overview import DeadLetterFilter
    from earmark.jobs.replay import failed_jobs, replay_each

    only = DeadLetterFilter(tenant, batch, error_code, Period(_time(since), _time(before)))
    if job is not None and (everything or only != DeadLetterFilter(tenant)):
        raise InvalidRequest("Give a job's id or filters, not both.")
    if job is None and not everything and only == DeadLetterFilter():
        raise InvalidRequest("Give a job's id, a filter such as --error-code, or --all.")
    with open_app() as app:
        owner = LOCAL_TENANT if tenant is None else tenant
        app.require_tenant(owner)
        jobs = failed_jobs(app.store, only) if job is None else [(owner, job)]
        outcomes = replay_each(app.store, app.recordings, jobs, dry_run=dry_run)
        refused = _report(outcomes, dry_run, as_json)
    raise typer.Exit(1 if refused else 0)


def _report(outcomes: Iterable["ReplayOutcome"], dry_run: bool, as_json: bool) -> int:
    verb, queued, refused = "Would queue" if dry_run else "Queued", 0, 0
    for outcome in outcomes:
        error = outcome.refusal
        queued, refused = queued + (error is None), refused + (error is not None)
        if as_json:
            status = "refused" if error else "would_queue" if dry_run else "queued"
            why = error and {"code": error.code, "message": error.message}
            show_json(
                {"job": outcome.job, "tenant": outcome.tenant, "status": status, "error": why}
            )
        elif error:
            say(f"Left {outcome.job} ({error.code}): {error.message}", style="yellow")
        else:
            show(f"{verb} {outcome.job} for {outcome.tenant}.")
    if not queued + refused:
        say("No failed job matches.")
    elif queued + refused > 1:
        say(f"{verb} {counted(queued, 'job')}; {refused:,} refused.")
    if queued and not dry_run:
        say("Queued jobs run on a worker, or in the next `earmark transcribe` of their files.")
    return refused


def _time(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if ago := re.fullmatch(r"(\d+) ?([mhd])( ago)?", text.strip().lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        moment = datetime.fromisoformat(text.strip().upper().replace("/", "-"))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidRequest(
            f"{text!r} is no time. Write 2026-03-14, 2026-03-14T09:30, or an age: 45m, 2h, 7d."
        ) from None
