"""The API requests that `earmark submit` makes."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from earmark.client.connection import Connection, Json, wrong_server
from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.raw import RawFormat

HASHES_A_QUERY = 100
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Server:
    connection: Connection

    def revision_of(self, profile: str) -> str:
        """Return the id of a profile's current revision. This also tests the URL and the key."""
        try:
            answer = self.connection.send("GET", "/v1/profiles")
            revisions: dict[str, str] = {each["name"]: each["id"] for each in answer["items"]}
        except (NotFound, KeyError, TypeError):
            raise wrong_server(self.connection.url, "has no API at /v1") from None
        if profile not in revisions:
            raise InvalidRequest(f"There is no profile {profile}. Yours: {', '.join(revisions)}.")
        return revisions[profile]

    def recordings(self, sha256s: Sequence[str]) -> dict[str, str]:
        """Return the ids, by hash, of the recordings that the server has."""
        if not sha256s:
            return {}
        found = self.connection.send("GET", "/v1/recordings", params={"sha256": sha256s})
        return {recording["sha256"]: recording["id"] for recording in found["items"]}

    def upload(
        self,
        path: Path,
        name: str,
        on_sent: Callable[[int], None],
        raw_format: RawFormat | None = None,
    ) -> Json:
        def chunks() -> Iterator[bytes]:
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    yield chunk
                    on_sent(len(chunk))

        params = {"name": name} | ({"raw_format": str(raw_format)} if raw_format else {})
        # No Content-Length: the file may still be growing.
        return self.connection.send("POST", "/v1/recordings", chunks, params=params)

    def open_batch(self, options: Json) -> str:
        """Open an empty batch. The server refuses it if the options are invalid."""
        return str(self._create("/v1/batches", options | {"items": []})["id"])

    def require_active(self, batch: str) -> None:
        """Raise if the tenant is suspended, by adding an empty list to a batch."""
        self.connection.send("POST", "/v1/batches", json={"batch": batch, "items": []})

    def submit(self, submission: Json) -> Json:
        return self._create("/v1/jobs", submission)

    def job(self, job: str, wait: float = 0) -> Json:
        return self.connection.send("GET", f"/v1/jobs/{quote(job, safe='')}", params={"wait": wait})

    def _create(self, path: str, body: Json) -> Json:
        # With the key, a request that is repeated because its answer was lost adds nothing.
        headers = {"Idempotency-Key": secrets.token_hex(16)}
        return self.connection.send("POST", path, json=body, headers=headers)
