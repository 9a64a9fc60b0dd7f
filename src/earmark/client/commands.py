"""The client as earmark's own commands use it, with requests that are no public promise."""

from collections.abc import Callable, Sequence

from earmark.client.arguments import as_selection, path_of
from earmark.client.client import Client
from earmark.client.connection import FOR_COMMANDS, Json
from earmark.domain.calls import MAX_NAME_CHARACTERS
from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.options import DEFAULT_PROFILE

_MAX_MESSAGE_CHARACTERS = 2000


class CommandClient(Client):
    """Its messages name flags, and `note` is told the reason for each wait."""

    _wording = FOR_COMMANDS

    begin_erasure = Client._begin_erasure
    finish_erasure = Client._finish_erasure
    job_audio = Client._job_audio
    paged = Client._paged

    def __init__(self, server: str, key: str, patience: float, note: Callable[[str], None]) -> None:
        super().__init__(server, key, patience=patience)
        self.connection, self.sender, self._tell = self._connection, self._sender, note

    def revision_of(self, profile: str | None) -> str:
        """Return the id of the named or default profile's revision. It tests the URL and key."""
        try:
            answer = self.connection.send("GET", "/v1/profiles")
            revisions: dict[str, str] = {each["name"]: each["id"] for each in answer["items"]}
            if profile is None:  # An older server marks none as the default.
                marked = (each["name"] for each in answer["items"] if each.get("is_default"))
                profile = next(marked, DEFAULT_PROFILE)
        except (NotFound, KeyError, TypeError):
            raise self.connection.wrong_server("has no API at /v1") from None
        if profile not in revisions:
            raise InvalidRequest(f"There is no profile {profile}. Yours: {', '.join(revisions)}.")
        return revisions[profile]

    def open_batch(self, options: Json) -> str:
        """Open an empty batch. The server refuses it if the options are invalid."""
        return str(self.connection.create("/v1/batches", options | {"items": []})["id"])

    def require_active(self, batch: str) -> None:
        """Raise if the tenant is suspended, by adding an empty list to a batch."""
        self.connection.send("POST", "/v1/batches", json={"batch": batch, "items": []})

    def record_refusal(self, batch: str, name: str, code: str, message: str, details: Json) -> None:
        path = f"{path_of('batches', batch)}/refusals"
        item = {"name": name[:MAX_NAME_CHARACTERS], "code": code}
        item["message"] = message[:_MAX_MESSAGE_CHARACTERS].encode(errors="replace").decode()
        try:
            self.connection.create(path, {"items": [item | details]})
        except InvalidRequest:  # The details may be the very reason for the refusal.
            self.connection.create(path, {"items": [item]})

    def job(self, job: str, wait: float = 0) -> Json:
        return self.connection.send("GET", path_of("jobs", job), params={"wait": wait})

    def rule_list(self) -> Json:
        return self.connection.send("GET", "/v1/rules")

    def redaction_settings(self, changes: Json) -> Json:
        if changes:
            return self.connection.send("PUT", "/v1/redaction", json=changes)
        return self.connection.send("GET", "/v1/redaction")

    def preview_redaction(self, filters: Json) -> int:
        body = as_selection(filters) or {"all_calls": True}
        return int(self.connection.send("POST", "/v1/redactions/preview", json=body)["calls"])

    def redact_part(
        self,
        job: str,
        revision: int,
        kind: str,
        words: Sequence[tuple[int, int, int]],
        times: Sequence[tuple[float, float]],
    ) -> int:
        body = {
            "revision": revision,
            "kind": kind,
            "words": [{"segment": n, "start": start, "end": end} for n, start, end in words],
            "times": [{"start": start, "end": end} for start, end in times],
        }
        path = f"{path_of('jobs', job)}/redactions"
        return int(self.connection.send("POST", path, json=body)["revision"])

    def _note(self, message: str) -> None:
        self._tell(message)
