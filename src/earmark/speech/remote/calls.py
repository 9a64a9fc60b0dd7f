"""One HTTP call to a provider, and the classification of its outcome.

Errors are kept for good, so none quotes the provider's body or the HTTP library's text: either
may hold speech or the key.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx2
from pydantic import ValidationError

from earmark.domain.errors import EarmarkError, Unusable
from earmark.domain.options import Options
from earmark.domain.providers import (
    CallOutcome,
    Endpoint,
    ProviderResult,
    ProviderTrouble,
    address_and_headers,
)
from earmark.speech.remote.forms import form
from earmark.speech.remote.replies import Reply

_CONNECT_SECONDS = 10
_MAX_REPLY_BYTES = 16_000_000
_MAX_RETRY_AFTER_SECONDS = 86_400
_WORTH_ANOTHER_TRY = {408, 409, 425, 429}
# A gateway that gave up does not know what the server behind it did.
_GATEWAY_GAVE_UP = {502, 504, 524}
_REFUSALS = {
    401: ("provider_unauthorized", "refused the key"),
    403: ("provider_unauthorized", "refused the key"),
    413: ("provider_too_large", "takes less than its max_file_size says"),
    415: ("provider_unsupported_media", "does not support the audio"),
}
_MAY_HAVE_WORKED = " It may have done the work, so the call is recorded as uncertain."


@dataclass(frozen=True)
class FailedCall:
    result: ProviderResult
    error: EarmarkError


def connect(endpoint: Endpoint) -> httpx2.Client:
    seconds = endpoint.timeout_seconds
    return httpx2.Client(timeout=httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)))


def call(
    client: httpx2.Client, endpoint: Endpoint, key: str, wav: bytes, options: Options
) -> Reply | FailedCall:
    deadline = time.monotonic() + endpoint.timeout_seconds
    url, headers = address_and_headers(endpoint.url, "audio/transcriptions", endpoint.api_key)
    try:
        with client.stream(
            "POST",
            url,
            headers=headers | {"Idempotency-Key": key},
            data=form(endpoint, options),
            files={"file": ("audio.wav", wav, "audio/wav")},
        ) as response:
            return _read(response, deadline) if response.status_code == 200 else _refused(response)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        error = ProviderTrouble("The provider cannot be reached.", code="provider_unreachable")
        return FailedCall(ProviderResult(CallOutcome.FAILED), error)
    except httpx2.TimeoutException:
        waited = f"The provider did not answer within {endpoint.timeout_seconds:g} s."
        return _uncertain("provider_timeout", waited)
    except httpx2.HTTPError:
        return _uncertain("provider_disconnected", "The call to the provider broke off.")


def _read(response: httpx2.Response, deadline: float) -> Reply | FailedCall:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > _MAX_REPLY_BYTES:
            return _uncertain("provider_bad_reply", "The provider's answer is too large.", 200)
        if time.monotonic() > deadline:  # The library's own timeout starts anew at every byte.
            raise httpx2.ReadTimeout("The answer came too slowly.")
    try:
        return Reply.model_validate_json(body)
    except ValidationError:
        return _uncertain("provider_bad_reply", "The provider's answer is no transcript.", 200)


def _refused(response: httpx2.Response) -> FailedCall:
    status = response.status_code
    outcome = CallOutcome.UNCERTAIN if status in _GATEWAY_GAVE_UP else CallOutcome.FAILED
    if status in _WORTH_ANOTHER_TRY or response.is_server_error:
        error: EarmarkError = ProviderTrouble(
            f"The provider answered with HTTP {status}.",
            code="provider_rate_limited" if status == 429 else "provider_error",
            retry_after=retry_after(response.headers.get("Retry-After", ""), datetime.now(UTC)),
        )
    else:
        code, reason = _REFUSALS.get(status, ("provider_refused", "refused the request"))
        error = Unusable(f"The provider {reason} (HTTP {status}).", code=code)
    return FailedCall(ProviderResult(outcome, status), error)


def _uncertain(code: str, message: str, status: int | None = None) -> FailedCall:
    error = ProviderTrouble(message + _MAY_HAVE_WORKED, code=code)
    return FailedCall(ProviderResult(CallOutcome.UNCERTAIN, status), error)


def retry_after(header: str, now: datetime) -> float:
    """Parse a `Retry-After` number or date into seconds. Any other value gives 0."""
    seconds = 0.0
    with suppress(ValueError):
        seconds = float(header)
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header)
        seconds = (date.replace(tzinfo=date.tzinfo or UTC) - now).total_seconds()
    return min(seconds, _MAX_RETRY_AFTER_SECONDS) if seconds > 0 else 0.0
