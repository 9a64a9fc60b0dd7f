"""Self-hosted batch transcription for recorded calls.

The names in `__all__` are the public Python API. Every module below this one is internal.
"""

import importlib
import os
from typing import TYPE_CHECKING

from earmark.domain.errors import EarmarkError
from earmark.domain.redaction import Redaction
from earmark.domain.transcript import Notice, Segment, Speaker, Transcript, Word

if TYPE_CHECKING:
    from earmark.client.client import Client
    from earmark.client.replies import Call
    from earmark.domain.answers import AskResult, ShortAnswer
    from earmark.domain.calls import Receipt
    from earmark.domain.history import Revision
    from earmark.domain.reports import Report, ReportRow
    from earmark.domain.search import FoundCall, Hit, SearchPage, Turn
    from earmark.runs.local.run import transcribe
    from earmark.runs.results import Observer, Problem, Result
    from earmark.settings import Settings

__all__ = [
    "AskResult",
    "Call",
    "Client",
    "EarmarkError",
    "FoundCall",
    "Hit",
    "Notice",
    "Observer",
    "Problem",
    "Receipt",
    "Redaction",
    "Report",
    "ReportRow",
    "Result",
    "Revision",
    "SearchPage",
    "Segment",
    "Settings",
    "ShortAnswer",
    "Speaker",
    "Transcript",
    "Turn",
    "Word",
    "transcribe",
]

# ONNX Runtime otherwise reports its use to Microsoft. It reads this once, as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Imported on first use, so that `earmark --help` and inference processes start quickly.
_LAZY = {
    "AskResult": "earmark.domain.answers",
    "Call": "earmark.client.replies",
    "Client": "earmark.client.client",
    "FoundCall": "earmark.domain.search",
    "Hit": "earmark.domain.search",
    "Observer": "earmark.runs.results",
    "Problem": "earmark.runs.results",
    "Receipt": "earmark.domain.calls",
    "Report": "earmark.domain.reports",
    "ReportRow": "earmark.domain.reports",
    "Result": "earmark.runs.results",
    "Revision": "earmark.domain.history",
    "SearchPage": "earmark.domain.search",
    "Settings": "earmark.settings",
    "ShortAnswer": "earmark.domain.answers",
    "Turn": "earmark.domain.search",
    "transcribe": "earmark.runs.local.run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'earmark' has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name]), name)
