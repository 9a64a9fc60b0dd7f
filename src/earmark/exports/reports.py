"""Writing a report as CSV."""

from collections.abc import Iterator
from dataclasses import astuple

from earmark.domain.reports import Report, ReportRow
from earmark.exports.tables import Columns, encode

_COUNTS: Columns = dict.fromkeys(("calls", "unevaluated", "untranscribed"), "integer")
_OF_A_RULE: Columns = {
    "matched": "integer",
    "evaluated": "integer",
    "unknown": "integer",
    "rate": "number",
}


def report_csv(report: Report) -> Iterator[bytes]:
    """The last row is the total. The column `row` tells it from a group that is called total."""
    columns: Columns = {"row": "text", "group": "text", **_COUNTS}
    columns |= {figure.name: "number" for figure in report.figures}
    for rule in report.rules:
        columns |= {f"rule_{rule}_{name}": kind for name, kind in _OF_A_RULE.items()}
    columns["filter"] = "text"

    def cells(kind: str, row: ReportRow) -> list[object]:
        return [
            kind,
            row.group,
            *(getattr(row, name) for name in _COUNTS),
            *(row.figures[figure.name] for figure in report.figures),
            *(cell for rule in report.rules for cell in astuple(row.rules[rule])),
            row.filter,
        ]

    groups = [cells("group", row) for row in report.rows]
    return encode("csv", columns, [groups, [cells("total", report.total)]])
