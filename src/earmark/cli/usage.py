"""`earmark usage` and `earmark audit`"""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli.common import (
    JsonOption,
    TenantOption,
    clock_time,
    counted,
    moment,
    open_app,
    show,
    show_json,
    show_table,
)
from earmark.cli.story import provider_call
from earmark.domain.errors import InvalidRequest
from earmark.domain.tenants import LOCAL_TENANT
from earmark.domain.usage import LedgerLine, StorageQuota, Usage

if TYPE_CHECKING:
    from earmark.billing.report import UsageReport

_CALLS_SHOWN = 10


class Breakdown(StrEnum):
    DAY = "day"
    PROFILE = "profile"


def usage(
    period: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="A UTC year, month or day, such as 2026-03."),
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="Instead of a period: from this moment.")
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar="TIME", help="Up to, but without, this moment.")
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this profile, or this revision.")
    ] = None,
    by: Annotated[
        Breakdown | None, typer.Option(case_sensitive=False, help="Add a row for each.")
    ] = None,
    ledger: Annotated[
        bool, typer.Option("--ledger", help="Print the ledger's lines, as CSV unless --json.")
    ] = False,
    tenant: TenantOption = LOCAL_TENANT,
    as_json: JsonOption = False,
) -> None:
    """Show what was accepted, what was completed and what is billable."""
    from earmark.billing.periods import choose_period

    within = choose_period(period, _moment(start), _moment(end))
    with open_app() as app:
        app.require_tenant(tenant)
        if ledger:
            _show_ledger(app.billing.ledger(tenant, within, profile), as_json)
            return
        app.tenants.create_if_local(tenant)
        found = app.billing.report(tenant, within, profile)
    if as_json:
        quota = vars(found.quota) | {"left_seconds": found.quota.left_seconds}
        storage = vars(found.storage) | {"left_bytes": found.storage.left_bytes}
        show_json(vars(found) | {"quota": quota, "storage": storage})
        return
    span = f"{start or ''} to {end or 'now'}".strip() if start or end else period or "all time"
    _show_totals(", ".join(filter(None, (tenant, profile, span))), found)
    if by is Breakdown.DAY:
        _show_rows("Day", ((str(day.day), day) for day in found.days))
    elif by is Breakdown.PROFILE:
        _show_rows("Profile", ((f"{p.profile} {p.profile_name or ''}", p) for p in found.profiles))
    _show_notes(found)


def _moment(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        when = datetime.fromisoformat(text.strip())
        return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidRequest("Write a time like 2026-03-14 or 2026-03-14T09:30+01:00.") from None


def _show_ledger(pages: Iterable[list[LedgerLine]], as_json: bool) -> None:
    from earmark.billing.lines import cells, to_csv

    if as_json:
        for page in pages:
            for line in page:
                show_json(cells(line))
    elif sys.stdout.isatty():  # A name may hold control characters.
        for text in to_csv(pages):
            for row in text.splitlines():
                show(row)
    else:
        sys.stdout.buffer.writelines(text.encode() for text in to_csv(pages))


def _show_totals(title: str, used: Usage) -> None:
    from rich.filesize import decimal

    accepted, completed, billable = used.accepted, used.completed, used.billable
    notes = [] if used.amount is None else [f"amount {used.amount:f}"]
    if billable.unreported_jobs:
        notes.append(counted(billable.unreported_jobs, "job") + " with unreported usage")
    files = f"{counted(accepted.files, 'file')}, {decimal(accepted.bytes)}"
    rows = (
        ("Accepted", accepted.seconds, files),
        ("Completed", completed.seconds, counted(completed.jobs, "job")),
        ("Billable", billable.seconds, ", ".join(notes)),
    )
    show_table(
        (title, "Audio", "Seconds", ""),
        ((name, clock_time(seconds), f"{seconds:.3f}", note) for name, seconds, note in rows),
    )


def _show_rows(title: str, rows: Iterable[tuple[str, Usage]]) -> None:
    show()
    show_table(
        (title, "Files", "Completed", "Billable seconds", "Amount"),
        (
            (name, u.accepted.files, u.completed.jobs, f"{u.billable.seconds:.3f}", u.amount)
            for name, u in rows
        ),
    )


def stored(storage: StorageQuota) -> str:
    from rich.filesize import decimal

    taken = decimal(storage.used_bytes + storage.reserved_bytes)
    return taken if storage.limit_bytes is None else f"{taken} of {decimal(storage.limit_bytes)}"


def _show_notes(found: "UsageReport") -> None:
    quota, unbilled, streams = found.quota, found.unbilled_calls, found.stopped_streams
    if streams.entries:
        show()
        show(
            f"Billable includes {streams.seconds:.3f} s of text that was streamed before a job was "
            f"deleted or failed ({counted(streams.entries, 'ledger line')})."
        )
    if found.storage.limit_bytes is not None or found.storage.used_bytes:
        show()
        show(f"Storage: {stored(found.storage)}.")
    if quota.limit_seconds is not None and quota.left_seconds is not None:
        left = f"{quota.left_seconds / 60:,.1f} of {quota.limit_seconds / 60:,.0f} minutes left"
        show()
        show(f"Quota: {left} until {moment(quota.resets_at)}.")
    if unbilled.calls:
        show()
        show(f"{counted(unbilled.calls, 'provider call')} gave no transcript. The latest:")
        latest = unbilled.latest[:_CALLS_SHOWN]
        show_table(("", "", ""), ((moment(c.started_at), c.job, provider_call(c)) for c in latest))


def audit(as_json: JsonOption = False) -> None:
    """Check that jobs, events, the ledger, prices and quotas agree. Exits 1 on a breach."""
    from earmark.db.audit import INVARIANTS

    with open_app() as app:
        breaches = app.store.audit.breaches()
    if as_json:
        show_json({"ok": not breaches, "checked": len(INVARIANTS), "breaches": breaches})
    elif not breaches:
        show(f"All {len(INVARIANTS)} invariants hold.", style="green")
    else:
        for breach in breaches:
            show(f"Breach: {breach.invariant}.", style="red")
            show(f"  {counted(breach.count, 'case')}, such as {', '.join(breach.examples)}")
    raise typer.Exit(1 if breaches else 0)
