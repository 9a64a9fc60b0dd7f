"""The use cases that the routes call, and the state that one API process keeps."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, ParamSpec, TypeVar

import anyio
from fastapi import Depends, Request

from earmark.accounts.access import Access
from earmark.accounts.access_log import AccessLog
from earmark.accounts.profiles import Profiles
from earmark.accounts.sso.flow import SignIn
from earmark.accounts.sso.settings import SsoSettings
from earmark.accounts.tenants import TenantAdmin
from earmark.accounts.users import UserAdmin
from earmark.accounts.webhooks import WebhookAdmin
from earmark.api.polling import Watcher
from earmark.api.rates import RateLimiter
from earmark.billing.report import Billing
from earmark.calls.catalogue import Catalogue
from earmark.calls.erasure import Eraser
from earmark.calls.export import Exporter
from earmark.calls.playback import Player
from earmark.calls.reading import Transcripts
from earmark.calls.redaction import Redactor
from earmark.insights.reading import Insights
from earmark.insights.reports import Reporter
from earmark.insights.rules import Rules
from earmark.insights.summary import Summaries
from earmark.jobs.idempotency import IdempotencyKeys
from earmark.jobs.monitoring import Monitor
from earmark.jobs.submitting import Submitter
from earmark.jobs.tracking import JobTracker
from earmark.jobs.unpacking import Unpacker
from earmark.jobs.uploads import Uploads
from earmark.search.ask import Asker
from earmark.search.finder import Finder

P = ParamSpec("P")
T = TypeVar("T")

_THREADS_PER_TENANT = 4


@dataclass
class Service:
    submitter: Submitter
    unpacker: Unpacker
    uploads: Uploads
    idempotency: IdempotencyKeys
    jobs: JobTracker
    calls: Catalogue
    rules: Rules
    exporter: Exporter
    reports: Reporter
    monitor: Monitor
    transcripts: Transcripts
    player: Player
    eraser: Eraser
    redactor: Redactor
    tenants: TenantAdmin
    access: Access
    users: UserAdmin
    profiles: Profiles
    webhooks: WebhookAdmin
    sso: SsoSettings
    sso_sign_in: SignIn
    billing: Billing
    finder: Finder
    asker: Asker
    summaries: Summaries
    insights: Insights
    access_log: AccessLog
    max_upload_bytes: int
    stall_seconds: float
    rates: RateLimiter = field(default_factory=RateLimiter)
    draining: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.watcher = Watcher(self.jobs, self.draining)
        self._limiters: dict[str, anyio.CapacityLimiter] = {}

    async def offload(
        self, tenant: str, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do disk or bulk work in the tenant's own thread pool, so that no poll waits for it."""
        if tenant not in self._limiters:
            self._limiters[tenant] = anyio.CapacityLimiter(_THREADS_PER_TENANT)
        call = partial(work, *args, **kwargs)
        return await anyio.to_thread.run_sync(call, limiter=self._limiters[tenant])


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Services = Annotated[Service, Depends(service_of)]
