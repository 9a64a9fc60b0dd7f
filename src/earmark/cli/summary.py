"""What `transcribe` prints: a line for each result, and the closing summary."""

import json
import sys
import time
from collections import Counter
from pathlib import Path

from earmark.cli.common import clock_time, counted, say, show, show_json
from earmark.cli.progress import RunDisplay
from earmark.domain.tenants import LOCAL_TENANT
from earmark.local.results import Result


class Summary(RunDisplay):
    def __init__(self, out: Path, tenant: str, as_json: bool) -> None:
        super().__init__()
        self._out, self._as_json = out, as_json
        self._for_tenant = "" if tenant == LOCAL_TENANT else f" --tenant {tenant}"
        self._began = time.monotonic()
        self._tally: Counter[str] = Counter()
        self._seconds = 0.0
        self._notes: list[tuple[str, str]] = []
        self._searched = self.failed = False

    def found(self, inputs: int, passed_over: int) -> None:
        super().found(inputs, passed_over)
        self._tally["other"], self._searched = passed_over, True

    def finished(self, result: Result) -> None:
        super().finished(result)
        if self._as_json:
            self._show_line(result)
        if result.error:
            self.failed = True
            kind = "not written" if result.status == "succeeded" else result.status
            self._tally[kind] += 1
            self._notes.append((f"{kind}: {result.input}: {result.error.message}", "red"))
            if result.status == "failed":
                again = f"earmark jobs replay {result.job}{self._for_tenant}"
                self._notes.append((f"  To try it again: {again}", "dim"))
        elif result.transcript:
            self._tally["reused" if result.reused else "transcribed"] += 1
            self._seconds += result.transcript.duration
            for warning in result.transcript.warnings:
                self._notes.append((f"warning: {result.input}: {warning.message}", "yellow"))
            if not result.transcript.segments:
                self._notes.append((f"no speech: {result.input}", "dim"))

    def _show_line(self, result: Result) -> None:
        if self._console.is_terminal and sys.stdout.isatty():
            # Above the bar. Left to the bar's redirection, it would be broken at the margin.
            say(json.dumps(result.to_json()))
        else:
            show_json(result.to_json())

    def close(self) -> None:
        if not self._searched:
            return
        tell = say if self._as_json else show
        for note, style in self._notes:
            say(note, style)
        tally = self._tally
        parts = [
            f"{tally[kind]:,} {'already done' if kind == 'reused' else kind}"
            for kind in ("transcribed", "reused", "failed", "rejected", "cancelled", "not written")
            if tally[kind]
        ]
        passed = f" Passed over {counted(tally['other'], 'other file')}." if tally["other"] else ""
        if not self._inputs:
            tell(f"Found no recordings.{passed}")
            return
        took = clock_time(time.monotonic() - self._began)
        tell(f"{counted(self._inputs, 'file')}: {', '.join(parts) or 'none done'}.{passed}", "bold")
        if tally["transcribed"] or tally["reused"]:
            tell(
                f"Transcripts of {clock_time(self._seconds)} of audio are in {self._out} ({took})."
            )
