"""Turning what became of an input into files and a result, wherever its job ran."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import cast

from earmark.domain.errors import DiskFull, EarmarkError, Unavailable
from earmark.domain.jobs import Status
from earmark.domain.transcript import Transcript
from earmark.runs.inputs import Input
from earmark.runs.outputs import OutputFolder
from earmark.runs.results import Observer, Problem, Result, ResultStatus


@dataclass(frozen=True)
class Submitted:
    item: Input
    job: str
    duplicate: bool
    reused: bool
    output_name: PurePath


@dataclass(frozen=True)
class Delivery:
    folder: OutputFolder | None
    speakers: Sequence[str]
    observer: Observer

    def reject(self, item: Input, error: EarmarkError | OSError) -> None:
        self.observer.finished(Result(item.path, "rejected", error=_refusal(item, error)))

    def expect(self, item: Input, job: str, status: Status, duplicate: bool) -> Submitted:
        """Choose the output's name now, so that it does not depend on which job ends first."""
        name = self.folder.reserve(item, job) if self.folder else item.relative
        return Submitted(item, job, duplicate, status.is_final, name)

    def succeed(self, submitted: Submitted, transcript: Transcript) -> None:
        transcript = transcript.with_speakers(self.speakers)
        result = replace(_result(submitted, Status.SUCCEEDED), transcript=transcript)
        if self.folder:
            try:
                outputs = self.folder.write(submitted.item, submitted.output_name, transcript)
                result = replace(result, outputs=outputs)
            except DiskFull:
                raise
            except Unavailable as error:
                result = replace(result, error=Problem("output_failed", error.message))
        self.observer.finished(result)

    def fail(self, submitted: Submitted, status: Status, error: Problem | None) -> None:
        error = error or Problem("cancelled", "The job was cancelled.")
        self.observer.finished(replace(_result(submitted, status), error=error))


def _result(submitted: Submitted, status: Status) -> Result:
    path, ended = submitted.item.path, cast(ResultStatus, status.value)
    return Result(path, ended, submitted.job, submitted.duplicate, reused=submitted.reused)


def _refusal(item: Input, error: EarmarkError | OSError) -> Problem:
    if os.path.isdir(item.path):  # noqa: PTH112 (Path.is_dir raises without permission)
        return Problem("unreadable_folder", "The folder cannot be listed.")
    if isinstance(error, EarmarkError):
        return Problem(error.code, error.message)
    return Problem("unreadable_file", f"The file cannot be read: {error.strerror}.")
