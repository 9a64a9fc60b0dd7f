"""Saved runs as Markdown tables."""

from saved import EARMARK, Results, Run, core_minutes, earmark_runs


def every_run(results: Results) -> str:
    rows = []
    for group, runs in results.items():
        for run in runs:
            ours = runs[0]
            compared = ours.name == EARMARK and run is not ours
            rows.append(
                [
                    *((group.model, group.name) if run is ours else ("", "")),
                    run.name,
                    str(len(run.speeds)),
                    f"{run.speed:.1f}",
                    f"{min(run.speeds):.1f}–{max(run.speeds):.1f}" if len(run.speeds) > 1 else "",
                    f"{ours.speed / run.speed:.2f}" if compared else "",
                    _rate(run),
                    f"{run.largest_bytes / 1e6:.0f}",
                    f"{run.tree_bytes / 1e6:.0f}",
                ]
            )
    figures = ["Turns", "Speed (× real time)", "Range", "earmark ÷ this", "WER"]
    peaks = ["Peak, largest process (MB)", "Peak, all (MB)"]
    return table(["Model", "Set", "Run"], figures + peaks, rows)


def against_the_fastest(results: Results) -> str:
    rows = []
    for group, ours in earmark_runs(results).items():
        if peers := results[group][1:]:
            best = peers[0]
            speeds = f"{best.speed:.1f}", f"{ours.speed:.1f}", f"{ours.speed / best.speed:.2f}"
            rows.append([group.model, group.name, best.name, *speeds, _rate(best), _rate(ours)])
    figures = ["Its speed", "earmark's", "Ratio", "Its WER", "earmark's"]
    return table(["Model", "Set", "Fastest peer"], figures, rows)


def costs(results: Results) -> str:
    rows = [
        [group.model, group.name, f"{core_minutes(group, run):.1f}", _rate(run)]
        for group, run in earmark_runs(results).items()
    ]
    return table(["Model", "Set"], ["Core-minutes for an hour of audio", "WER"], rows)


def scaling(results: Results) -> str:
    """Compare earmark with itself on the fewest cores, whose group must come first."""
    rows, fewest = [], {}
    for group, run in earmark_runs(results).items():
        cores, speed = fewest.setdefault((group.model, group.name), (group.cores, run.speed))
        gain = run.speed / speed
        figures = f"{run.speed:.1f}", f"{gain:.2f}", f"{gain * cores / group.cores:.0%}"
        rows.append([group.model, group.name, str(group.cores), *figures, f"{run.busy_cores:.2f}"])
    figures = ["Cores", "Speed (× real time)", "Gain", "Of a linear gain", "Cores busy"]
    return table(["Model", "Set"], figures, rows)


def table(labels: list[str], figures: list[str], rows: list[list[str]]) -> str:
    """Lay out columns of labels and then of figures. Without rows there is no table."""
    head, *body = (f"| {' | '.join(row)} |" for row in [labels + figures, *rows])
    rule = "|---" * len(labels) + "|--:" * len(figures) + "|"
    return "\n".join([head, rule, *body]) if rows else ""


def _rate(run: Run) -> str:
    return "–" if run.error_rate is None else f"{run.error_rate:.1%}"
