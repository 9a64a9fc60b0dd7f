"""`earmark usage` and `earmark audit`"""

from typing import Annotated

import typer

from earmark.cli.common import (
    JsonOption,
    TenantOption,
    clock_time,
    counted,
    open_app,
    show,
    show_json,
    show_table,
)
from earmark.domain.tenants import LOCAL_TENANT
from earmark.domain.usage import Period


def usage(
    period: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="A UTC year, month or day, such as 2026-03."),
    ] = None,
    tenant: TenantOption = LOCAL_TENANT,
    as_json: JsonOption = False,
) -> None:
    """Show what was accepted, what was completed and what is billable."""
    from rich.filesize import decimal

    from earmark.usage.periods import parse_period
    from earmark.usage.publisher import publish

    within = parse_period(period) if period else Period()
    with open_app() as app:
        app.require_tenant(tenant)
        publish(app.store)
        used = app.store.ledger.usage(tenant, within)
    if as_json:
        show_json(used)
        return
    accepted, completed, billable = used.accepted, used.completed, used.billable
    unreported = counted(billable.unreported_jobs, "job") + " with unreported usage"
    rows = (
        (
            "Accepted",
            accepted.seconds,
            f"{counted(accepted.files, 'file')}, {decimal(accepted.bytes)}",
        ),
        ("Completed", completed.seconds, counted(completed.jobs, "job")),
        ("Billable", billable.seconds, unreported if billable.unreported_jobs else ""),
    )
    show_table(
        (f"{tenant}, {period or 'all time'}", "Audio", "Seconds", ""),
        ((name, clock_time(seconds), f"{seconds:.3f}", note) for name, seconds, note in rows),
    )


def audit(as_json: JsonOption = False) -> None:
    """Check that jobs, transcripts, events and the ledger agree. Exits 1 on a breach."""
    from earmark.store.audit import INVARIANTS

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
