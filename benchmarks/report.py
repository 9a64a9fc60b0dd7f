"""Saved runs as a table and a chart."""

import json
from dataclasses import dataclass
from html import escape
from pathlib import Path

from earmark.runs.evaluation.scoring import score, total

HEADER = (
    "| Model | Set | Run | Speed (× real time) | earmark ÷ this | WER "
    "| Peak, largest process (MB) | Peak, all (MB) | earmark ÷ this |\n"
    "|---|---|---|--:|--:|--:|--:|--:|--:|"
)


@dataclass(frozen=True)
class Run:
    name: str
    speed: float
    error_rate: float | None
    largest_bytes: int
    tree_bytes: int

    @classmethod
    def read(cls, file: Path) -> "Run":
        saved = json.loads(file.read_bytes())
        rate = total(
            score(each["reference"], each["hypothesis"], each["language"] or each["detected"])
            for each in saved["files"]
            if each["reference"] is not None
        ).rate
        speed = sum(each["seconds"] for each in saved["files"]) / saved["wall_seconds"]
        return cls(saved["run"], speed, rate, saved["largest_bytes"], saved["tree_bytes"])


@dataclass(frozen=True)
class Group:
    """The runs of one model on one set: earmark's, then the peer's from the fastest down."""

    model: str
    name: str
    runs: list[Run]

    @classmethod
    def read(cls, model: str, name: str, folder: Path) -> "Group":
        runs = map(Run.read, folder.glob("*.json"))
        return cls(model, name, sorted(runs, key=lambda run: (run.name != "earmark", -run.speed)))


def table(groups: list[Group]) -> str:
    return "\n".join([HEADER, *(_row(group, run) for group in groups for run in group.runs)])


def _row(group: Group, run: Run) -> str:
    ours = group.runs[0]
    compared = ours.name == "earmark" and run is not ours
    cells = [
        *((group.model, group.name) if run is ours else ("", "")),
        run.name,
        f"{run.speed:.1f}",
        f"{ours.speed / run.speed:.2f}" if compared else "",
        "–" if run.error_rate is None else f"{run.error_rate:.1%}",
        f"{run.largest_bytes / 1e6:.0f}",
        f"{run.tree_bytes / 1e6:.0f}",
        f"{ours.tree_bytes / run.tree_bytes:.2f}" if compared else "",
    ]
    return f"| {' | '.join(cells)} |"


def chart(groups: list[Group]) -> str:
    scale = 380 / max(run.speed for group in groups for run in group.runs)
    parts, y = [], 52
    for group in groups:
        parts.append(_text(16, y + 13, f"{group.model}, {group.name}", 'font-weight="600"'))
        for run in group.runs:
            width, colour = run.speed * scale, "#0f766e" if run.name == "earmark" else "#a8b1bb"
            rate = "" if run.error_rate is None else f", WER {run.error_rate:.1%}"
            parts += [
                _text(292, y + 13, run.name, 'text-anchor="end"'),
                f'<rect x="300" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>',
                _text(round(306 + width), y + 13, f"{run.speed:.1f}×{rate}"),
            ]
            y += 21
        y += 14
    title = "Speed in multiples of real time: earmark, and faster-whisper's settings in grey"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 820 {y}" width="820" role="img" '
            'font-family="sans-serif" font-size="13" fill="#1f2328">',
            f"<title>{title}</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            _text(16, 28, title, 'font-size="15" font-weight="600"'),
            *parts,
            "</svg>\n",
        ]
    )


def _text(x: int, y: int, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text, quote=False)}</text>'
