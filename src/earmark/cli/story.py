"""Formatting a job's details and history for the terminal."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from earmark.cli.common import clock_time, moment
from earmark.domain.jobs import Attempt, Failure, Status, Story, Tombstone
from earmark.domain.providers import CallOutcome, ProviderCall
from earmark.domain.tasks import Task


def facts(story: Story) -> Iterator[tuple[str, str]]:
    job, recording = story.job, story.recording
    place = recording.storage_key or recording.link or "expired"
    yield "Job", job.id
    yield "Tenant", job.tenant
    yield "Status", job.status if job.status.is_final else f"{job.status}, {job.progress:.0%} done"
    if job.status is Status.QUEUED:
        yield "Due", moment(job.available_at)
    if job.error:
        yield "Error", f"{_failure(job.error)} First seen {moment(job.error.at)}."
    yield "Profile", f"{job.profile} ({_pairs(story.options.to_json())})"
    yield "Recording", f"{place} ({recording.bytes:,} bytes)"
    yield "SHA-256", recording.sha256
    if job.duration is not None:
        yield "Length", f"{clock_time(job.duration)}, language {job.language or 'unknown'}"
    for task in story.tasks:
        yield f"Task {task.kind}", task_error(task)
    yield from _bill(story)


def task_error(task: Task) -> str:
    return f"{'failed' if task.failed else 'to be retried'}: {task.error_message}"


def tombstone_facts(tombstone: Tombstone) -> Iterator[tuple[str, str]]:
    yield "Job", tombstone.id
    yield "Tenant", tombstone.tenant
    yield "Submitted", ", ".join(map(moment, tombstone.submitted_at))
    yield "Erased", moment(tombstone.erased_at)
    yield from _bill(tombstone)


def _bill(story: Story | Tombstone) -> Iterator[tuple[str, str]]:
    if entry := story.ledger_entry:
        billed = "unreported" if entry.billable_seconds is None else f"{entry.billable_seconds} s"
        cost = (
            "" if entry.amount is None else f", {entry.amount:f} at {entry.price_per_minute:f}/min"
        )
        why = "" if entry.outcome == "succeeded" else " for streamed text"
        yield "Ledger", f"{billed} billable{why}{cost}, usage event {entry.usage_event}"


def history(story: Story) -> list[tuple[datetime, str]]:
    entries = []
    for submission in story.submissions:
        how = "Submitted again" if submission.duplicate else "Submitted"
        batch = f" in {submission.details.batch}" if submission.details.batch else ""
        entries.append((submission.created_at, f"{how} as {submission.details.name}{batch}"))
    for attempt in story.attempts:
        entries += _attempt(attempt)
    for call in story.provider_calls:
        entries.append((call.started_at, f"Attempt {call.attempt} {provider_call(call)}"))
    for event in story.events:
        entries.append((event.created_at, f"Event {event.type} ({event.id})"))
        if event.published_at:
            entries.append((event.published_at, f"Event {event.type} published"))
    return sorted(entries, key=lambda entry: entry[0])


def provider_call(call: ProviderCall) -> str:
    answer = f" (HTTP {call.http_status})" if call.http_status else ""
    free = "" if call.outcome is CallOutcome.TRANSCRIBED else ", not charged"
    return f"sent {clock_time(call.sent_seconds)} to {call.provider}: {call.outcome}{answer}{free}"


def _attempt(attempt: Attempt) -> Iterator[tuple[datetime, str]]:
    title = f"Attempt {attempt.number}"
    offset = f" from {clock_time(attempt.resumed_at_second)}" if attempt.resumed_at_second else ""
    runtime = f" ({_pairs(attempt.runtime)})" if attempt.runtime else ""
    yield attempt.started_at, f"{title} started{offset} on {attempt.worker}{runtime}"
    if attempt.ended_at and attempt.outcome:
        why = f": {_failure(attempt.error)}" if attempt.error else ""
        yield attempt.ended_at, f"{title} {attempt.outcome.replace('_', ' ')}{why}"


def _failure(failure: Failure) -> str:
    return f"{failure.code} ({failure.error_class}). {failure.message}"


def _pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())
