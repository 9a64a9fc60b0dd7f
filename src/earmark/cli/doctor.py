"""`earmark doctor` and `earmark health`"""

import typer

from earmark.cli.common import JsonOption, open_app, show, show_json, show_table


def doctor(as_json: JsonOption = False) -> None:
    """Check this machine: settings, database, disk, decoders, processor and model."""
    from earmark.ops.doctor import run_checks

    findings = run_checks()
    healthy = all(finding.verdict != "fail" for finding in findings)
    if as_json:
        show_json({"ok": healthy, "checks": findings})
    else:
        show_table(("", "", ""), ((f.subject, f.verdict, f.detail) for f in findings))
    raise typer.Exit(0 if healthy else 1)


def health() -> None:
    """Exit with 1 unless a service runs in this home, and has lately reported to the database."""
    from earmark.ops.health import require_health

    with open_app() as app:
        require_health(app)
    show("Healthy.")
