"""Where log records go: JSON lines for a service, short sentences for a person."""

import logging
import sys

from earmark.cli.common import console, say


def log_as_json() -> None:
    import structlog

    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.stdlib.ExtraAdder(),
            structlog.stdlib.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            structlog.processors.format_exc_info,
        ],
        processor=structlog.processors.JSONRenderer(),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("earmark").setLevel(logging.INFO)


def log_plainly() -> None:
    logging.basicConfig(handlers=[_Retries()], level=logging.WARNING, force=True)


class _Retries(logging.Handler):
    """Explains a wait. Final failures are left to the summary."""

    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record)
        if trace := fields.get("trace"):
            console(stderr=True).print(trace, style="dim", soft_wrap=True)
        if fields.get("status") == "queued":
            say(f"Will retry {fields['job']}: {fields['error']}", style="yellow")
