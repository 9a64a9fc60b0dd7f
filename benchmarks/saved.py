"""Saved runs, kept as RESULTS/MODEL/SET/CORES/RUN/TIME.json, and their medians."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from earmark.runs.evaluation.scoring import score, total

EARMARK = "earmark"


@dataclass(frozen=True)
class Run:
    """The medians over the saved turns of earmark, or of a peer in one setting."""

    name: str
    speeds: list[float]
    busy_cores: float
    error_rate: float | None
    largest_bytes: float
    tree_bytes: float

    @property
    def speed(self) -> float:
        return median(self.speeds)

    @classmethod
    def of(cls, name: str, turns: list[dict]) -> "Run":
        rates = [rate for rate in map(_error_rate, turns) if rate is not None]
        return cls(
            name,
            [sum(file["seconds"] for file in t["files"]) / t["wall_seconds"] for t in turns],
            median(turn["cpu_seconds"] / turn["wall_seconds"] for turn in turns),
            median(rates) if rates else None,
            median(turn["largest_bytes"] for turn in turns),
            median(turn["tree_bytes"] for turn in turns),
        )


def _error_rate(turn: dict) -> float | None:
    return total(
        score(file["reference"], file["hypothesis"], file["language"] or file["detected"])
        for file in turn["files"]
        if file["reference"] is not None
    ).rate


@dataclass(frozen=True)
class Group:
    """Runs that can be compared: those of one model, on one set and one number of cores."""

    results: Path
    model: str
    name: str
    cores: int

    @property
    def folder(self) -> Path:
        return self.results / re.sub(r"[^\w.-]", "-", self.model) / self.name / str(self.cores)

    def turns(self, run: str) -> list[dict]:
        return [json.loads(file.read_bytes()) for file in sorted(self.folder.glob(f"{run}/*.json"))]

    def save(self, run: str, turn: dict) -> None:
        file = self.folder / run / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}.unfinished"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(turn, indent=1, ensure_ascii=False), encoding="utf-8")
        file.rename(file.with_suffix(".json"))

    def runs(self) -> list[Run]:
        """Return earmark's run, then the peers' from the fastest down."""
        names = {file.parent.name for file in self.folder.glob("*/*.json")}
        runs = (Run.of(name, self.turns(name)) for name in names)
        return sorted(runs, key=lambda run: (run.name != EARMARK, -run.speed))


Results = dict[Group, list[Run]]


def earmark_runs(results: Results) -> dict[Group, Run]:
    return {group: run for group, runs in results.items() for run in runs if run.name == EARMARK}


def core_minutes(group: Group, run: Run) -> float:
    """Return the cost of an hour of audio, counting the cores as taken even while they idle."""
    return 60 * group.cores / run.speed
