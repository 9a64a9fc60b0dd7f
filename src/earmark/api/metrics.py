"""Prometheus metrics. They come from the database, so any API process reports on every worker.

No label names a tenant: that would tell who the customers are, and grow without bound.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from earmark.domain.jobs import AttemptOutcome
from earmark.domain.overview import BrokerStatus, Snapshot, Totals


@dataclass(frozen=True)
class Metrics(Collector):
    snapshot: Snapshot

    def collect(self) -> Iterator[Metric]:
        yield from _state(self.snapshot)
        if self.snapshot.broker.configured:
            yield from _broker(self.snapshot.broker)
        yield from _totals(self.snapshot.totals)


def _state(now: Snapshot) -> Iterator[Metric]:
    queue, events = now.queue, now.events
    slots = sum(process.slots for process in now.processes)
    idle = sum(max(0, process.slots - process.running) for process in now.processes)
    for name, meaning, value in (
        ("queued_jobs", "Jobs that wait for a worker or a retry.", queue.queued),
        ("held_jobs", "Queued jobs of suspended tenants.", queue.held),
        ("running_jobs", "Jobs under a lease.", queue.running),
        ("oldest_queued_job_age_seconds", "Time since its acceptance.", queue.oldest_age_seconds),
        ("busy_workers", "Processes that hold a lease.", len(now.workers)),
        ("processes", "Live service processes, with or without workers.", len(now.processes)),
        ("worker_slots", "Jobs that they can run at once.", slots),
        ("idle_worker_slots", "Those of the slots that have no job.", idle),
        ("failed_tasks", "Tasks whose last attempt failed.", now.failed_tasks),
        ("unpublished_events", "Events that wait in the outbox.", events.unpublished),
        ("usage_event_lag_seconds", "Age of the oldest event in the outbox.", events.lag_seconds),
    ):
        yield GaugeMetricFamily(f"earmark_{name}", meaning, value)
    failed = GaugeMetricFamily("earmark_dead_letters", "Jobs now failed.", labels=["reason"])
    yield _labelled(failed, now.dead_letters)


def _broker(broker: BrokerStatus) -> Iterator[Metric]:
    for name, meaning, value in (
        ("broker_up", "Whether any process is connected to the broker.", int(broker.reachable)),
        ("unparked_dead_letters", "Failures not yet in the dead-letter queue.", broker.unparked),
    ):
        yield GaugeMetricFamily(f"earmark_{name}", meaning, value)
    if broker.reachable:
        ready = GaugeMetricFamily("earmark_broker_messages", "Ready messages.", labels=["queue"])
        yield _labelled(ready, {queue.name: queue.messages for queue in broker.queues})


def _totals(totals: Totals) -> Iterator[Metric]:
    expired = totals.attempts[AttemptOutcome.EXPIRED]
    for name, meaning, label, counts in (
        ("attempts", "Attempts that have ended.", "outcome", totals.attempts),
        ("failures", "Attempts that failed or expired.", "reason", totals.failures),
    ):
        yield _labelled(CounterMetricFamily(f"earmark_{name}", meaning, labels=[label]), counts)
    for name, meaning, value in (
        ("lease_expiries", "Attempts whose worker was lost.", expired),
        ("audio_seconds", "Audio of the jobs that succeeded.", totals.audio_seconds),
        ("work_seconds", "Time taken by the attempts that have ended.", totals.work_seconds),
    ):
        yield CounterMetricFamily(f"earmark_{name}", meaning, value)
    yield HistogramMetricFamily(
        "earmark_transcript_latency_seconds",
        "From a job's acceptance to its transcript.",
        buckets=list(totals.transcripts_within.items()),
        sum_value=totals.latency_seconds,
    )


def _labelled(family: CounterMetricFamily | GaugeMetricFamily, counts: Mapping[str, int]) -> Metric:
    for label, count in sorted(counts.items()):
        family.add_metric([label], count)
    return family
