"""`earmark.Client`"""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, Literal, Self, Unpack, overload

from earmark.client.arguments import (
    Changes,
    Filters,
    SearchFilters,
    Submission,
    as_body,
    as_json,
    as_query,
    as_selection,
    path_of,
)
from earmark.client.connection import FOR_PYTHON, Connection, Json
from earmark.client.exporting import download
from earmark.client.replies import Call, parsed
from earmark.client.sending import Sender, Source, opened
from earmark.domain.answers import AskResult
from earmark.domain.calls import Receipt
from earmark.domain.errors import EarmarkError, Erased, InvalidRequest, NotFound, Unusable
from earmark.domain.history import Revision
from earmark.domain.reports import Report
from earmark.domain.search import Hit, SearchPage
from earmark.domain.tables import TableFormat, TableName, format_of
from earmark.domain.transcript import Transcript
from earmark.exports.saving import save

TextFormat = Literal["json", "txt", "srt", "vtt", "rttm"]

log = logging.getLogger("earmark.client")

_ITEMS_A_PAGE = 500
_LONG_POLL_SECONDS = 30
_ERASURE_POLL_SECONDS = _AUDIO_POLL_SECONDS = 0.5


class Client:
    """The calls of one tenant on an earmark server. A refusal is raised as `EarmarkError`.

    `server` and `key` default to EARMARK_SERVER and EARMARK_API_KEY. Once the server has answered,
    a request that fails is repeated for up to `patience` seconds, and never counts twice.
    """

    _wording = FOR_PYTHON

    def __init__(
        self, server: str | None = None, key: str | None = None, *, patience: float = 300
    ) -> None:
        server = os.environ.get("EARMARK_SERVER", "") if server is None else server
        key = os.environ.get("EARMARK_API_KEY", "") if key is None else key
        self._connection = Connection(server, key, patience, self._note, self._wording)
        self._sender = Sender(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def submit(
        self,
        file: Source,
        *,
        once: bool = True,
        readmit: bool = False,
        **keywords: Unpack[Submission],
    ) -> Call:
        """Submit a path or a binary file. Audio that the server has is not uploaded again.

        With `once`, the same audio under the same name is the same call, and a file whose call was
        erased, deleted or removed by retention is refused as `erased`, unless `readmit` is set.
        """
        given = as_body(keywords, Submission)
        fields = {"name": _name_of(file), "once": once, "readmit": readmit}
        fields |= {name: value for name, value in given.items() if value is not None}
        with opened(file) as audio:
            held = self._sender.holdings([audio.sha256])
            if once and not readmit and audio.sha256 in held.erased:
                raise Unusable(self._wording.of(Erased().message), code=Erased.code)
            audio.recording = held.stored.get(audio.sha256)
            return self.call(self._sender.submit(audio, fields)["submission"]["call"])

    def wait(self, call: Call | str, *, timeout: float | None = None) -> Call:
        """Return the call once it has succeeded, failed or been cancelled.

        After `timeout` seconds this raises an error with the code `timeout`, and the job goes on.
        """
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while (call := self.call(call)).status in ("queued", "running"):
            if (left := deadline - time.monotonic()) <= 0:
                raise EarmarkError(f"The call {call.id} is still {call.status}.", code="timeout")
            params = {"wait": min(left, _LONG_POLL_SECONDS), "transcript": False}
            with suppress(NotFound):  # The call may live on with another job.
                self._connection.send("GET", path_of("jobs", call.job), params=params)
        return call

    def call(self, call: Call | str) -> Call:
        """Read a call as it is now."""
        return parsed(Call, self._connection.send("GET", path_of("calls", call)))

    def calls(
        self,
        *,
        sort: Literal["newest", "oldest"] = "newest",
        limit: int | None = None,
        **filters: Unpack[Filters],
    ) -> Iterator[Call]:
        """Iterate over the calls that meet every filter, by their date."""
        if limit is not None and limit < 0:
            raise InvalidRequest("A limit cannot be negative.")
        query = as_query(filters) | {"sort": sort, "limit": min(limit or math.inf, _ITEMS_A_PAGE)}
        found = islice(self._paged("/v1/calls", "calls", query), limit)
        return (parsed(Call, call) for call in found)

    @overload
    def transcript(self, call: Call | str) -> Transcript: ...
    @overload
    def transcript(self, call: Call | str, format: TextFormat) -> str: ...
    def transcript(self, call: Call | str, format: TextFormat | None = None) -> Transcript | str:
        """Read the transcript of a call that has succeeded, as an object or as text."""
        job = call.job if isinstance(call, Call) else self.call(call).job
        path = f"{path_of('jobs', job)}/transcript"
        if format is None:
            return Transcript.from_json(self._connection.send("GET", path))
        return self._connection.exchange("GET", path, params={"format": format}).text

    def history(self, call: Call | str) -> list[Revision]:
        """List what each revision of a call's transcript changed, oldest first."""
        job = call.job if isinstance(call, Call) else self.call(call).job
        found = self._connection.send("GET", f"{path_of('jobs', job)}/history")
        return [parsed(Revision, revision) for revision in found["items"]]

    def restore(self, call: Call | str, line: int, revision: int = 0) -> int:
        """Give a line its text and speaker of an earlier revision, and return the new revision."""
        now = self.call(call)
        body = {"revision": now.revision, "segments": [{"index": line, "restore": revision}]}
        path = f"{path_of('jobs', now.job)}/revisions"
        return int(self._connection.send("POST", path, json=body)["revision"])

    def audio(
        self, call: Call | str, file: str | os.PathLike[str], *, timeout: float | None = None
    ) -> None:
        """Write a call's audio to a file as MP3. For a redacted call it is the redacted copy.

        This waits while the server prepares it. After `timeout` seconds the error is `timeout`.
        """
        save([self._job_audio(self.call(call).job, timeout)], Path(file))

    def update(self, call: Call | str, **changes: Unpack[Changes]) -> Call:
        """Correct a call's details. Metadata is merged by key, and None removes a value."""
        body = as_body(changes, Changes)
        return parsed(Call, self._connection.send("PATCH", path_of("calls", call), json=body))

    def delete(self, call: Call | str) -> None:
        """Erase one call. Its transcript and audio go too, unless another call has them."""
        self._connection.exchange("DELETE", path_of("calls", call))

    def search(
        self,
        query: str,
        *,
        mode: Literal["both", "words", "meaning"] = "both",
        limit: int = 10,
        **filters: Unpack[SearchFilters],
    ) -> list[Hit]:
        """Find the lines that match: the exact matches first, and then the related ones."""
        hits: list[Hit] = []
        cursor = None
        while True:  # A page that took the server too long comes short, or even empty.
            page = self.search_page(query, mode=mode, limit=limit, cursor=cursor, **filters)
            hits += page.results
            if len(hits) >= limit or not (cursor := page.next_cursor):
                return hits[:limit]

    def search_page(
        self,
        query: str,
        *,
        mode: Literal["both", "words", "meaning"] = "both",
        limit: int = 10,
        cursor: str | None = None,
        **filters: Unpack[SearchFilters],
    ) -> SearchPage:
        """Return a page of hits with their calls. Pass its `next_cursor` to get the next one."""
        params = as_query(filters, SearchFilters) | {"q": query, "mode": mode, "limit": limit}
        params |= {"cursor": cursor} if cursor else {}
        page = parsed(SearchPage, self._connection.send("GET", "/v1/search", params=params))
        if page.notice and mode == "meaning":
            self._connection.note_once(page.notice)
        return page

    def ask(self, question: str, *, limit: int = 5, **filters: Unpack[SearchFilters]) -> AskResult:
        """Answer a question in the words of the calls, and cite the lines."""
        body = as_query(filters, SearchFilters) | {"question": question, "limit": limit}
        return parsed(AskResult, self._connection.send("POST", "/v1/ask", json=body))

    def report(
        self, by: str | None = None, *, timezone: str = "UTC", **filters: Unpack[Filters]
    ) -> Report:
        """Get the figures and each rule's rate, by `day`, `week` or a metadata key."""
        params = as_query(filters) | {"timezone": timezone} | ({} if by is None else {"by": by})
        return parsed(Report, self._connection.send("GET", "/v1/reports", params=params))

    def export(
        self,
        file: str | os.PathLike[str],
        table: TableName = "calls",
        *,
        format: TableFormat | None = None,
        since: str | None = None,
        metadata_columns: Sequence[str] = (),
        **filters: Unpack[Filters],
    ) -> str:
        """Write a table to a file, whole or not at all. The default format is the file's extension.

        Return a token. With that as `since`, the next export has only the calls that have changed.
        """
        path = Path(file)
        fetch = partial(download, self._connection, partial(save, path=path), filters, table)
        return fetch(format or format_of(path), since=since, metadata_columns=metadata_columns)

    def preview_erasure(self, **filters: Unpack[Filters]) -> int:
        """Count the calls that `erase` would take. This changes nothing."""
        body = as_selection(filters)
        return int(self._connection.send("POST", "/v1/erasures/preview", json=body)["calls"])

    def erase(self, *, expected: int | None = None, **filters: Unpack[Filters]) -> Receipt:
        """Erase for good the calls that meet every filter, and wait until that is done.

        If their number is not `expected`, nothing is erased, and the error is `count_changed`.
        """
        return self._finish_erasure(self._begin_erasure(filters, expected))

    def erasures(self) -> Iterator[Receipt]:
        """Iterate over the receipts of erasures, newest first."""
        found = self._paged("/v1/erasures", "items", {"limit": _ITEMS_A_PAGE})
        return (parsed(Receipt, receipt) for receipt in found)

    def redact(
        self,
        kinds: str | Sequence[str],
        *,
        expected: int | None = None,
        all_calls: bool = False,
        **filters: Unpack[Filters],
    ) -> int:
        """Have stored calls redacted for good, in the background. Return their number."""
        body = as_selection(filters) | {"redact": kinds, "all_calls": all_calls}
        body |= {} if expected is None else {"expected": expected}
        return int(self._connection.send("POST", "/v1/redactions", json=body)["calls"])

    def insights(self, call: Call | str) -> Json:
        """Get a call's figures, each rule's result with its evidence, and its summary.

        If the server has a chat server, this waits for it to write the summary.
        """
        call = call if isinstance(call, Call) else self.call(call)
        job = path_of("jobs", call.job)
        found = self._connection.send("GET", f"{job}/insights", params={"call": call.id})
        if found["summary"]["writable"]:
            found["summary"] = self._connection.send("GET", f"{job}/summary")
        return found

    def rules(self) -> list[Json]:
        """List the rules by name, each with its progress through the calls."""
        return list(self._connection.send("GET", "/v1/rules")["rules"])

    def rule(self, name: str) -> Json:
        return self._connection.send("GET", path_of("rules", name))

    def set_rule(self, name: str, rule: Mapping[str, Any]) -> Json:
        """Create or replace a rule, which then runs over all calls in the background.

        If it has a `version` that is no longer the current one, the error is `stale_version`.
        """
        return self._connection.send("PUT", path_of("rules", name), json=as_json(rule))

    def preview_rule(
        self, rule: Mapping[str, Any], *, limit: int = 50, **filters: Unpack[Filters]
    ) -> Json:
        """Try a rule on the most recent calls that meet every filter. Nothing is saved."""
        params = as_query(filters) | {"limit": limit}
        return self._connection.send("POST", "/v1/rule-previews", params=params, json=as_json(rule))

    def delete_rule(self, name: str) -> None:
        self._connection.exchange("DELETE", path_of("rules", name))

    def _job_audio(self, job: str, timeout: float | None = None) -> bytes:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            try:
                return self._connection.exchange("GET", f"{path_of('jobs', job)}/audio").content
            except EarmarkError as error:
                if error.code != "audio_preparing":
                    raise
                if time.monotonic() >= deadline:
                    raise EarmarkError(error.message, code="timeout") from None
            time.sleep(_AUDIO_POLL_SECONDS)

    def _begin_erasure(self, filters: Mapping[str, object], expected: int | None) -> Receipt:
        body = as_selection(filters) | ({} if expected is None else {"expected": expected})
        return parsed(Receipt, self._connection.create("/v1/erasures", body))

    def _finish_erasure(
        self, receipt: Receipt, on_progress: Callable[[Receipt], None] = lambda _: None
    ) -> Receipt:
        while not receipt.done:
            on_progress(receipt)
            time.sleep(_ERASURE_POLL_SECONDS)
            receipt = parsed(Receipt, self._connection.send("GET", path_of("erasures", receipt.id)))
        return receipt

    def _paged(self, path: str, field: str, query: Json) -> Iterator[Json]:
        while True:
            page = self._connection.send("GET", path, params=query)
            if field not in page:
                raise self._connection.wrong_server("has no API at /v1")
            yield from page[field]
            if not page["next_cursor"]:
                return
            query = query | {"cursor": page["next_cursor"]}

    def _note(self, message: str) -> None:
        log.warning("%s", message)


def _name_of(file: Source) -> str:
    path = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    if not isinstance(path, str | os.PathLike):
        return "recording"
    return os.fsencode(PurePath(path).name).decode(errors="replace")
