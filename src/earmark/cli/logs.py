"""Setting up logging: JSON lines for a service, short sentences for a person."""

import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from earmark.cli.common import say, say_lines

log = logging.getLogger(__name__)

_KEY = re.compile(r"\b(em|whsec)_[\w+/=]{24,}")
_FRAME = re.compile(r'[ |]+(File ".+", line \d+, in \S+)')
_ERROR_CLASS = re.compile(r"(?: *\| )?([A-Za-z_][\w.<>]*)(?::.*)?")


def log_as_json() -> None:
    import structlog

    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.stdlib.ExtraAdder(),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            structlog.processors.format_exc_info,
            _without_secrets,
        ],
        processor=structlog.processors.JSONRenderer(),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for talkative in ("earmark", "uvicorn"):
        logging.getLogger(talkative).setLevel(logging.INFO)
    logging.captureWarnings(True)
    threading.excepthook = lambda end: log.error("a thread ended", exc_info=end.exc_value)


@contextmanager
def showing_pulls() -> Iterator[Callable[[str, int, int | None], None]]:
    """Yield a callback that shows a model's download as a bar on a terminal, or logs it."""
    from earmark.cli.progress import RunDisplay

    with RunDisplay() as display:
        yield display.pulling if sys.stderr.isatty() else lambda stage, *_: _log_stage(stage)


@cache
def _log_stage(stage: str) -> None:
    log.info("getting the model", extra={"stage": stage})


def _without_secrets(_logger: object, _level: str, fields: MutableMapping[str, Any]) -> Any:
    fields.pop("color_message", None)  # Uvicorn's message again, for a terminal.
    if trace := fields.pop("exception", "") + fields.pop("trace", ""):
        fields["trace"] = _outline(trace)
    return {n: _KEY.sub(r"\1_...", v) if isinstance(v, str) else v for n, v in fields.items()}


def _outline(trace: str) -> list[str]:
    """Keep a traceback's frames and classes, but not its messages, which may quote speech."""
    kept, after_frame = [], False
    for line in trace.splitlines():
        if frame := _FRAME.fullmatch(line):
            kept.append(frame[1])
            after_frame = True
        elif after_frame and (error := _ERROR_CLASS.fullmatch(line)):
            kept.append(error[1])
            after_frame = False
    return kept


def log_plainly() -> None:
    logging.basicConfig(handlers=[_Retries()], level=logging.WARNING, force=True)


class _Retries(logging.Handler):
    """Prints advice, and why a job is retried. Final failures are left to the summary."""

    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record)
        if trace := fields.get("trace"):
            say_lines(trace, style="dim")
        if fields.get("advice"):
            say(record.getMessage(), style="yellow")
        if fields.get("status") == "queued":
            say(f"Will retry {fields['job']}: {fields['error']}", style="yellow")
