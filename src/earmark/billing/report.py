"""Reporting a tenant's usage in a period: in total, by profile and by day."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from earmark.billing.lines import pages
from earmark.billing.publisher import publish
from earmark.db import Store
from earmark.domain.errors import Unavailable
from earmark.domain.limits import limited_to
from earmark.domain.providers import CallOutcome, ProviderCall
from earmark.domain.usage import LedgerLine, Period, Quota, StoppedStreams, StorageQuota, Usage

LATEST_CALLS = 100


@dataclass(frozen=True, kw_only=True)
class DayUsage(Usage):
    day: date


@dataclass(frozen=True, kw_only=True)
class ProfileUsage(Usage):
    profile: str
    profile_name: str | None


@dataclass(frozen=True)
class UnbilledCalls:
    """Provider calls that gave no transcript. The provider may charge for them; earmark won't."""

    calls: int
    uncertain: int
    sent_seconds: float
    latest: list[ProviderCall]


@dataclass(frozen=True, kw_only=True)
class UsageReport(Usage):
    """`quota` and `storage` are as of now. They and `unbilled_calls` cover every profile."""

    tenant: str
    period: Period
    profiles: list[ProfileUsage]
    days: list[DayUsage]
    stopped_streams: StoppedStreams
    quota: Quota
    storage: StorageQuota
    unbilled_calls: UnbilledCalls


def report(store: Store, tenant: str, period: Period, profile: str | None = None) -> UsageReport:
    days: dict[date, Usage] = defaultdict(Usage)
    profiles: dict[tuple[str, str], Usage] = defaultdict(Usage)
    for part in store.ledger.parts(tenant, period, profile):
        days[part.day] += part.usage
        profiles[part.profile_name or "", part.profile] += part.usage
    calls = store.provider_calls.unbilled(tenant, period)
    return UsageReport(
        **vars(sum(days.values(), Usage())),
        tenant=tenant,
        period=period,
        profiles=[
            ProfileUsage(**vars(profiles[name, id]), profile=id, profile_name=name or None)
            for name, id in sorted(profiles)
        ],
        days=[DayUsage(**vars(days[day]), day=day) for day in sorted(days)],
        stopped_streams=store.ledger.stopped_streams(tenant, period, profile),
        quota=store.tenants.quota(tenant),
        storage=store.tenants.storage(tenant),
        unbilled_calls=UnbilledCalls(
            calls=len(calls),
            uncertain=sum(call.outcome is CallOutcome.UNCERTAIN for call in calls),
            sent_seconds=round(sum(call.sent_seconds for call in calls), 3),
            latest=calls[::-1][:LATEST_CALLS],
        ),
    )


@dataclass(frozen=True)
class Billing:
    """Each method first publishes pending events, so a job that has just succeeded is billed."""

    store: Store

    def report(self, tenant: str, period: Period, profile: str | None) -> UsageReport:
        return report(self._published(), tenant, period, profile)

    def ledger(
        self, tenant: str, period: Period, profile: str | None
    ) -> Iterator[list[LedgerLine]]:
        return pages(self._published(), tenant, period, profile)

    def ledger_page(
        self, tenant: str, period: Period, profile: str | None, after: str | None, limit: int
    ) -> list[LedgerLine]:
        return self._published().ledger.lines(tenant, period, profile, after=after, limit=limit)

    def _published(self) -> Store:
        # A database that cannot be written may still be read. The events are everyone's.
        with suppress(Unavailable), limited_to(None):
            publish(self.store)
        return self.store
