"""Calls to a remote provider. Their record holds only ids, codes and figures."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class CallOutcome(StrEnum):
    TRANSCRIBED = "transcribed"
    FAILED = "failed"  # The provider was not reached, or answered with an error.
    UNCERTAIN = "uncertain"  # No usable answer came. The provider may have worked, and charged.
    DISCARDED = "discarded"  # Transcribed, but the text is in no transcript: the job ended first.


@dataclass(frozen=True)
class ProviderCall:
    """`number` counts within the attempt. `reported_seconds` is None unless the provider said."""

    tenant: str
    job: str
    attempt: int
    number: int
    provider: str
    sent_seconds: float
    started_at: datetime
    outcome: CallOutcome
    http_status: int | None
    reported_seconds: float | None
