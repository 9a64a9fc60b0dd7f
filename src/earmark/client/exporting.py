"""Downloading an export of calls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import httpx2

from earmark.client.arguments import Filters, as_query
from earmark.client.connection import Connection
from earmark.domain.errors import Unavailable
from earmark.domain.tables import TOKEN_HEADER, TableFormat, TableName
from earmark.exports.tables import marking_failure

# A server sends nothing while it reads calls that have no rows, such as those without word times.
_TIMEOUT = httpx2.Timeout(3600, connect=10)


def download(
    connection: Connection,
    keep: Callable[[Iterator[bytes]], None],
    filters: Filters,
    table: TableName,
    format: TableFormat,
    *,
    since: str | None,
    metadata_columns: Sequence[str],
) -> str:
    """Give the export's pieces to `keep`, and return the token for the next export."""
    keys = [metadata_columns] if isinstance(metadata_columns, str) else list(metadata_columns)
    query = as_query(filters) | {"table": table, "format": format, "metadata_column": keys}
    query |= {} if since is None else {"since": since}
    path = "/v1/calls/export"
    response = connection.exchange("GET", path, stream=True, params=query, timeout=_TIMEOUT)

    with closing(response):
        if not (token := response.headers.get(TOKEN_HEADER)):
            raise connection.wrong_server("has no export of calls")
        keep(pieces_of(connection, response))
    return str(token)


def pieces_of(connection: Connection, response: httpx2.Response) -> Iterator[bytes]:
    """Read a streamed table. If it breaks off, its last piece says so."""

    def pieces() -> Iterator[bytes]:
        try:
            yield from response.iter_bytes()
        except httpx2.RequestError as error:
            message = f"The export from {connection.url} broke off. It is safe to try again."
            raise Unavailable(message) from error

    return marking_failure(pieces())
