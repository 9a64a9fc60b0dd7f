"""Calls to a remote provider. Their record holds only ids, codes and figures."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from urllib.parse import parse_qs, urlsplit

from earmark.domain.errors import EarmarkError

_ROUTE = re.compile("/(audio/(transcriptions|translations)|chat/completions)$")


@dataclass(frozen=True)
class Endpoint:
    """A server with OpenAI's transcription API, as the operator has set it up."""

    url: str = field(repr=False)
    api_key: str | None = field(repr=False)
    max_bytes: int
    timeout_seconds: float
    response_format: str | None = None  # None chooses by the model's name.


def address_and_headers(url: str, route: str, key: str | None) -> tuple[str, dict[str, str]]:
    """Return where to send a request to a server with OpenAI's API, and how to give the key.

    `url` may end in a route already, as the addresses that Azure's portal shows do.
    """
    parts = urlsplit(url)
    base = _ROUTE.sub("", parts.path.rstrip("/"))
    is_azure = "api-version" in parse_qs(parts.query)
    headers = {"api-key": key or ""} if is_azure else {"Authorization": f"Bearer {key}"}
    return parts._replace(path=f"{base}/{route}").geturl(), headers if key else {}


class ProviderTrouble(EarmarkError):
    """A call failed with a transient error. `retry_after` is the wait asked for, in seconds."""

    def __init__(self, message: str, *, code: str, retry_after: float = 0.0) -> None:
        super().__init__(message, code=code)
        self.retry_after = retry_after


class CallOutcome(StrEnum):
    TRANSCRIBED = "transcribed"
    FAILED = "failed"  # The provider was not reached, or answered with an error.
    UNCERTAIN = "uncertain"  # No usable answer came. The provider may have worked, and charged.
    DISCARDED = "discarded"  # Transcribed, but the text is in no transcript: the job ended first.


@dataclass(frozen=True)
class ProviderResult:
    """The outcome of one call to a provider."""

    outcome: CallOutcome
    http_status: int | None = None
    reported_seconds: float | None = None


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
