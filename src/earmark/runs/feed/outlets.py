"""Where a watcher's calls go: to this machine's workers, or to a server."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from typing import Protocol

from earmark.app import App
from earmark.client.commands import CommandClient
from earmark.client.connection import Json
from earmark.domain.raw import RawFormat
from earmark.runs.inputs import Input
from earmark.runs.local.run import LocalRun, Request
from earmark.runs.remote.receipts import Receipts
from earmark.runs.remote.run import RemoteRun
from earmark.runs.reporting import Reporter


class Run(Protocol):
    """A run that stays open. Its results go to its reporter."""

    def send(self, inputs: Sequence[Input]) -> None: ...

    def wait(self) -> None:
        """Wait a few seconds at most for a job to end."""

    def next_batch(self) -> None: ...


class Outlet(Protocol):
    """`links` says whether jobs read a file where it lies, and so fail while it is away."""

    @property
    def links(self) -> bool: ...

    def check(self) -> None:
        """Raise for wrong options now, and not when the first call comes."""

    def open(self, reporter: Reporter) -> AbstractContextManager[Run]: ...


@dataclass(frozen=True)
class Here:
    app: App
    request: Request

    @property
    def links(self) -> bool:
        return self.app.is_embedded

    def check(self) -> None:
        self.app.profiles.choose_locally(self.request.tenant, self.request.choices)

    def open(self, reporter: Reporter) -> AbstractContextManager[Run]:
        profile = self.app.profiles.choose_locally(self.request.tenant, self.request.choices)
        return LocalRun(self.app, self.request, profile, reporter, is_feed=True)


@dataclass(frozen=True)
class ToServer:
    app: App
    client: CommandClient
    options: Json
    raw_format: RawFormat | None
    links: bool = False

    def check(self) -> None:
        self.client.revision_of(self.options.get("profile"))

    @contextmanager
    def open(self, reporter: Reporter) -> Iterator[Run]:
        yield _OpenRemoteRun(self, reporter)

    def receipts(self) -> Receipts:
        revision = self.client.revision_of(self.options.get("profile"))
        return Receipts(self.app.settings.home / "receipts", revision)


class _OpenRemoteRun(RemoteRun):
    def __init__(self, outlet: ToServer, reporter: Reporter) -> None:
        super().__init__(outlet.client, outlet.options, outlet.receipts(), reporter)
        self._outlet = outlet

    def send(self, inputs: Sequence[Input]) -> None:
        hashed = self._hashed(inputs, self._outlet.app.recordings, self._outlet.raw_format)
        with closing(hashed) as groups:
            for group in groups:
                held = self._client.sender.holdings([call.sha256 for call in group])
                for call in group:
                    self._send(call, held)

    def wait(self) -> None:
        self._watch.collect(wait=True)

    def next_batch(self) -> None:
        self._batch, self._receipts = None, self._outlet.receipts()
