"""Showing how a run is going: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from typing import Self

from rich.filesize import decimal
from rich.progress import BarColumn, Progress, TextColumn

from earmark.cli.common import clock_time, console, say
from earmark.runs.results import Observer, Result

_LOG_EVERY_SECONDS = 15


class RunDisplay(Observer):
    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=24),
            TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=sys.stdout.isatty(),
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("Reading", total=None, detail="")
        self._stage = ""
        self._stage_began = self._logged_at = 0.0
        self._inputs = self._finished = 0

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def found(self, inputs: int, passed_over: int) -> None:
        self._inputs = inputs

    def finished(self, result: Result) -> None:
        self._finished += 1

    def pulling(self, stage: str, done: int, total: int | None) -> None:
        title = "Waiting for the model" if stage == "waiting" else f"{stage.capitalize()} the model"
        self._update(title, done, total, f"{decimal(done)} of {decimal(total)}" if total else "")

    def uploading(self, bytes_sent: int) -> None:
        detail = f"{decimal(bytes_sent)} sent, {self._finished} of {self._inputs} files done"
        if self._stage == "Transcribing":
            self._bar.update(self._task, detail=detail)
        else:
            self._update("Uploading", 0, None, detail)

    def noted(self, message: str) -> None:
        say(message, style="yellow")

    def progressed(self, seconds_done: float, seconds_total: float) -> None:
        if not seconds_total:  # So far every file was done before.
            self._bar.update(self._task, detail=f"{self._finished} of {self._inputs} files")
            return
        detail = (
            f"{clock_time(max(0, seconds_done))} of {clock_time(seconds_total)}, "
            f"{self._finished} of {self._inputs} files"
        )
        if seconds_done > 0 and self._stage == "Transcribing":
            pace = (time.monotonic() - self._stage_began) / seconds_done
            detail += f", {clock_time(pace * max(0, seconds_total - seconds_done))} left"
        self._update("Transcribing", seconds_done, seconds_total, detail)

    def _update(self, stage: str, done: float, total: float | None, detail: str) -> None:
        now = time.monotonic()
        is_new = stage != self._stage
        if is_new:
            self._stage, self._stage_began = stage, now
        self._bar.update(self._task, description=stage, completed=done, total=total, detail=detail)
        if not self._console.is_terminal and (is_new or now - self._logged_at > _LOG_EVERY_SECONDS):
            self._logged_at = now
            say(stage if is_new else f"{stage}: {detail}")
