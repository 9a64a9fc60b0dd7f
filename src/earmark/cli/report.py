"""`earmark report`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.calls_export import print_pieces
from earmark.cli.calls_options import (
    Place,
    call_filter,
    chosen_place,
    filter_keywords,
    option_groups,
    require_values,
)
from earmark.cli.common import (
    JsonOption,
    clock_time,
    console,
    counted,
    printable,
    say,
    show,
    show_json,
)
from earmark.domain.calls import CallFilter
from earmark.domain.errors import InvalidRequest
from earmark.domain.figures import FIGURES
from earmark.domain.reports import MAX_ROWS, Report, ReportRow

_USUAL_FIGURES = ("seconds", "agent_share", "agent_interruptions", "silence_seconds")
_GROUP_WIDTH = 24
_GAP = 2

Column = tuple[str, list[str]]
"""A heading and its cells."""


@option_groups(only=call_filter, place=chosen_place)
def report(
    *,
    by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="day, week or a metadata key. Default: only the total."),
    ] = None,
    timezone: Annotated[
        str, typer.Option(metavar="ZONE", help="Where days and weeks begin, such as Europe/Paris.")
    ] = "UTC",
    figures: Annotated[
        list[str] | None,
        typer.Option("--figure", metavar="NAME", help="A figure to show, or all. May be repeated."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Write CSV. - is standard output."),
    ] = None,
    as_json: JsonOption = False,
    only: CallFilter,
    place: Place,
) -> None:
    """Show the figures and each rule's rate, by day, week or metadata."""
    from earmark.exports.reports import report_csv
    from earmark.exports.saving import save

    require_values("--by", [by])
    require_values("--timezone", [timezone])
    if out and as_json:
        raise InvalidRequest("Give --out or --json, but not both.")
    shown = _chosen_figures(figures or _USUAL_FIGURES)
    with place.open() as (calls, where):
        found = calls.report(by, timezone=timezone, **filter_keywords(only))
    if as_json:
        show_json(found)
    elif out == Path("-"):
        print_pieces(report_csv(found))
    elif out:
        save(report_csv(found), out)
        say(f"Wrote the report to {out}.")
    elif found.total.calls:
        _show_report(found, shown)
    else:
        show(f"Found no calls {where}.")
    _say_what_is_missing(found)


def _chosen_figures(typed: Sequence[str]) -> list[str]:
    names = [name.strip().lower() for each in typed for name in each.split(",")]
    if unknown := [name for name in names if name not in (*FIGURES, "all")]:
        choices = ", ".join(FIGURES)
        raise InvalidRequest(f"There is no figure {unknown[0]}. Choose from {choices}, or all.")
    return list(FIGURES if "all" in names else dict.fromkeys(names))


def _show_report(report: Report, figures: Sequence[str]) -> None:
    rows = [*report.rows, report.total]
    names = ["(none)" if row.group is None else row.group for row in report.rows]
    groups = (report.by or "", [*names, "All calls"])
    columns = [("Calls", [f"{row.calls:,}" for row in rows])]
    if report.total.unevaluated:
        columns.append(("Not yet evaluated", [f"{row.unevaluated:,}" for row in rows]))
    for name in figures:
        columns.append((FIGURES[name].title, [_figure(row, name) for row in rows]))
    for rule in report.rules:
        columns.append((rule, [_percent(row.rules[rule].rate) for row in rows]))
    for number, part in enumerate(_fitted(groups, columns)):
        if number:
            show()
        _show_columns(groups, part)


def _fitted(groups: Column, columns: Sequence[Column]) -> list[list[Column]]:
    """Split the columns into tables that each fit the terminal."""
    room = console().width - _group_width(groups)
    parts: list[list[Column]] = [[]]
    for column in columns:
        if parts[-1] and sum(_width(each) + _GAP for each in (*parts[-1], column)) > room:
            parts.append([])
        parts[-1].append(column)
    return parts


def _show_columns(groups: Column, columns: Sequence[Column]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    table.add_column(printable(groups[0]), overflow="fold", max_width=_group_width(groups))
    for column in columns:
        table.add_column(column[0], justify="right", overflow="fold", max_width=_width(column))
    for cells in zip(groups[1], *(cells for _, cells in columns), strict=True):
        table.add_row(*map(printable, cells))
    console().print(table)


def _group_width(groups: Column) -> int:
    from rich.cells import cell_len

    widest = max(cell_len(printable(text)) for text in (groups[0], *groups[1]))
    return min(widest, _GROUP_WIDTH) if console().is_terminal else widest


def _width(column: Column) -> int:
    """A heading wraps between its words."""
    return max(map(len, (*column[0].split(), *column[1])))


def _figure(row: ReportRow, name: str) -> str:
    value, unit = row.figures.get(name), FIGURES[name].unit
    if value is None or unit == "share":
        return _percent(value)
    if unit == "seconds":
        return clock_time(value) if value >= 60 else f"{value:.1f} s"
    return f"{value:.1f}" if unit == "count" else f"{value:.0f}"


def _percent(share: float | None) -> str:
    if share is None:
        return "-"
    # One call in a thousand must not read as none, nor all but one as all.
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _say_what_is_missing(report: Report) -> None:
    if report.notice:
        say(report.notice, style="yellow")
    if report.truncated:
        say(f"Only {MAX_ROWS:,} groups have a row. The total covers all the calls.")
    if waiting := report.total.unevaluated:
        say(f"Not yet evaluated: {counted(waiting, 'call')}.")
    if untranscribed := report.total.untranscribed:
        say(f"Without a transcript, and so without figures: {counted(untranscribed, 'call')}.")
