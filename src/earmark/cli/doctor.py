"""`earmark doctor`"""

import typer

from earmark.cli.common import JsonOption, show_json, show_table


def doctor(as_json: JsonOption = False) -> None:
    """Check this machine: settings, database, disk, decoders, processor and model."""
    from earmark.ops.doctor import check_up

    findings = check_up()
    healthy = all(finding.verdict != "fail" for finding in findings)
    if as_json:
        show_json({"ok": healthy, "checks": findings})
    else:
        show_table(("", "", ""), ((f.subject, f.verdict, f.detail) for f in findings))
    raise typer.Exit(0 if healthy else 1)
