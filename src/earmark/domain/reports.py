"""A report: the figures and rule results of many calls, in groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from earmark.domain.figures import FIGURES

MAX_ROWS = 1000


@dataclass(frozen=True)
class RuleCounts:
    """`rate` is the share that matched, of the evaluated calls whose result is known."""

    matched: int
    evaluated: int
    unknown: int
    rate: float | None


@dataclass(frozen=True)
class ReportRow:
    """`figures` are means over the calls where each is known.

    `unevaluated` counts the transcribed calls whose figures, or a rule's result, are still to
    come. `filter` is the query string with which `GET /v1/calls` lists the row's calls.
    """

    group: str | None
    calls: int
    unevaluated: int
    untranscribed: int
    figures: Mapping[str, float | None]
    rules: Mapping[str, RuleCounts]
    filter: str


@dataclass(frozen=True)
class FigureTitle:
    name: str
    title: str
    unit: str


def figure_titles() -> list[FigureTitle]:
    return [FigureTitle(name, each.title, each.unit) for name, each in FIGURES.items()]


@dataclass(frozen=True)
class Report:
    """`total` covers every call, even if `truncated` says that some groups have no row."""

    by: str | None
    timezone: str
    rows: Sequence[ReportRow]
    total: ReportRow
    truncated: bool
    figures: Sequence[FigureTitle]
    rules: Sequence[str]
    notice: str | None = None
