"""Sending requests to a server, with retries, and raising its refusals as errors."""

import math
import random
import time
from collections.abc import Callable, Iterable
from typing import Any, Self

import httpx2

from earmark.domain import errors

Json = dict[str, Any]

_TIMEOUT = httpx2.Timeout(120, connect=10)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 10
_RETRY_STATUSES = (408, 429, 500, 502, 503, 504)
_ERRORS: dict[int, type[errors.EarmarkError]] = {
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.Unusable,
    415: errors.Unusable,
    422: errors.InvalidRequest,
}


class Connection:
    """Retries for up to `patience` seconds, and calls `note` with the reason for a wait."""

    def __init__(
        self,
        url: str,
        key: str,
        patience: float,
        note: Callable[[str], None],
        transport: httpx2.BaseTransport | None = None,
    ) -> None:
        self.url, self._patience, self._note = checked_url(url), patience, note
        headers = {"Authorization": f"Bearer {_checked_key(key)}"}
        self._http = httpx2.Client(
            base_url=self.url, headers=headers, timeout=_TIMEOUT, transport=transport
        )
        self._has_answered = False
        self._noted: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        content: Callable[[], Iterable[bytes]] | None = None,
        **request: Any,
    ) -> Json:
        """Send a request that is safe to repeat. `content` gives its body anew for each try."""
        pause, give_up_at = _FIRST_PAUSE_SECONDS, math.inf
        while True:
            try:
                body = content() if content else None
                response = self._http.request(method, path, content=body, **request)
            except httpx2.RequestError as error:
                trouble, asked = (str(error) or type(error).__name__).rstrip("."), 0.0
                if not self._has_answered:  # Far more likely a wrong address than a restart.
                    message = f"Cannot reach {self.url}: {trouble}. Check --server."
                    raise errors.Unavailable(message, code="unreachable") from error
            else:
                parsed, status = _json(response), response.status_code
                code, asked = parsed.get("code"), _retry_after(response)
                if response.is_success and parsed:
                    self._has_answered = True
                    return parsed
                if code == "rate_limited" and asked:  # This wait does not count against `patience`.
                    self.note_once(f"{parsed['detail']} Slowing down.")
                    time.sleep(asked)
                    give_up_at = math.inf
                    continue
                is_limit = status == 429 and code is not None
                if is_limit or not (status in _RETRY_STATUSES or code == "idempotency_key_in_use"):
                    raise self._refusal(response, parsed)
                trouble = f"{status} {response.reason_phrase}"
            now = time.monotonic()
            if give_up_at == math.inf:
                give_up_at = now + self._patience
                self._note(f"{self.url} is not answering properly ({trouble}). Trying again.")
            if now + asked >= give_up_at:
                advice = "Run the same command again to carry on."
                raise errors.Unavailable(f"Gave up on {self.url}: {trouble}. {advice}")
            time.sleep(max(asked, min(pause * random.uniform(0.5, 1), give_up_at - now)))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def note_once(self, message: str) -> None:
        if message not in self._noted:
            self._noted.add(message)
            self._note(message)

    def _refusal(self, response: httpx2.Response, parsed: Json) -> errors.EarmarkError:
        status, code, detail = response.status_code, parsed.get("code"), parsed.get("detail")
        if isinstance(code, str) and isinstance(detail, str):
            if status == 429:
                wait = _retry_after(response) or None
                return errors.LimitReached(detail, code=code, retry_after=wait)
            if status == 401:
                detail = f"{self.url} refuses the key. {detail} Check EARMARK_API_KEY or --key."
            return _ERRORS.get(status, errors.EarmarkError)(detail, code=code)
        if status == 413:
            message = "The file is too large for a proxy in front of the server."
            return errors.Unusable(message, code="too_large")
        if response.has_redirect_location:  # Not followed, so that the key goes nowhere else.
            return wrong_server(self.url, f"redirects to {response.headers['location']}")
        return wrong_server(self.url, f"answers {status} {response.reason_phrase}")


def wrong_server(url: str, symptom: str) -> errors.EarmarkError:
    message = f"{url} does not seem to be an earmark server: it {symptom}. Check --server."
    return errors.EarmarkError(message, code="wrong_server")


def checked_url(given: str) -> str:
    """Return the server's root URL, also when given the URL of its API or reference page."""
    wrong = errors.InvalidRequest("--server takes an address such as https://earmark.example.com.")
    try:
        url = httpx2.URL(given.strip())
    except httpx2.InvalidURL:
        raise wrong from None
    is_port = 0 <= (url.port or 0) <= 65_535
    if url.scheme not in ("http", "https") or not url.host or not is_port or url.userinfo:
        raise wrong
    root = url.path.rstrip("/").removesuffix("/v1").removesuffix("/docs")
    return str(url.copy_with(path=root or "/", query=None, fragment=None)).rstrip("/")


def _checked_key(given: str) -> str:
    key = given.strip()
    if not key:
        raise errors.InvalidRequest("Give your API key in EARMARK_API_KEY, or with --key.")
    if not (key.isascii() and key.isprintable()):
        raise errors.InvalidRequest("The API key holds a character that no key has. Copy it again.")
    return key


def _json(response: httpx2.Response) -> Json:
    try:
        parsed = response.json()
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _retry_after(response: httpx2.Response) -> float:
    seconds = response.headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else 0.0
