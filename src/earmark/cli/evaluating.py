"""Evaluating a home's calls within a command, since no service may be running."""

import time
from typing import TYPE_CHECKING

import typer

from earmark.cli.common import console, counted, say

if TYPE_CHECKING:
    from earmark.app import App
    from earmark.domain.rules import Progress

_LOG_EVERY_SECONDS = 15


def evaluate_calls(app: "App", tenant: str) -> None:
    """Bring figures and rules up to date, with a bar on a terminal and a few lines in a log."""
    from rich import progress

    terminal = console(stderr=True)
    bar = progress.Progress(
        "Evaluating calls",
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=terminal,
        transient=True,
    )
    task, logged_at = bar.add_task("", total=None), time.monotonic()

    def advanced(now: "Progress") -> None:
        nonlocal logged_at
        bar.update(task, completed=now.evaluated, total=now.total)
        if terminal.is_terminal:
            bar.start()
        elif time.monotonic() - logged_at > _LOG_EVERY_SECONDS:
            logged_at = time.monotonic()
            say(f"Evaluated {now.evaluated:,} of {counted(now.total, 'call')}")

    try:
        app.update_insights(tenant, advanced)
    except KeyboardInterrupt:
        say("Stopped. The results so far are kept. Run the same command again to carry on.")
        raise typer.Exit(130) from None
    finally:
        if terminal.is_terminal:
            bar.stop()
    _explain_missing_model(app, tenant)


def _explain_missing_model(app: "App", tenant: str) -> None:
    rules = (each.rule for each in app.store.rules.all(tenant))
    if (
        names := [rule.name for rule in rules if rule.condition.uses_meaning]
    ) and not app.embedder():
        advice = "Rules by meaning wait for the model: run `earmark models pull embedding`."
        say(f"Not evaluated: {', '.join(names)}. {advice}", "yellow")
