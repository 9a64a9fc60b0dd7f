"""The rules. Each yields its breaches, from what clients were told and from `earmark audit`."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from tests.chaos.engine import Nature, signature
from tests.chaos.plan import MAX_RUNNING, Recording

_CAUSED_BY_FAULTS = ("LeaseExpired", "WorkerDied", "EngineCrashed")
_CAUSED_BY_NATURE = {
    Nature.FLAKY: "Flake",
    Nature.BROKEN: "Unusable",
    Nature.UNDERSTATED: "Unusable",
}
_NEVER = "9999-01-01T00:00:00Z"


@dataclass(frozen=True)
class Job:
    id: str
    tenant: str
    recording: Recording
    story: dict
    readings: list

    @property
    def status(self):
        return self.story["job"]["status"] if self.story else "lost"

    @property
    def attempts(self):
        return self.story["attempts"] if self.story else []


def jobs_of(evidence):
    told = evidence.told
    return [
        Job(id, tenant, told.recordings[sha256], evidence.stories[id], told.transcripts[id])
        for (tenant, sha256, _), ids in told.jobs.items()
        for id in ids
    ]


def every_accepted_job_ends_as_it_should(evidence, jobs):
    for job in jobs:
        if job.id in evidence.told.cancelled:
            expected = "cancelled"
        elif job.recording.nature.is_hopeless or job.id in evidence.told.over_quota:
            expected = "failed"
        else:
            expected = "succeeded"
        if job.status != expected:
            yield f"{job.id} is {job.status}, not {expected}"


def no_attempt_fails_without_cause(evidence, jobs):
    for job in jobs:
        causes = (*_CAUSED_BY_FAULTS, _CAUSED_BY_NATURE.get(job.recording.nature))
        if job.recording.sha256 in evidence.told.unreadable:
            causes += ("Unreadable",)
        for attempt in job.attempts:
            if attempt["error"] and attempt["error"]["error_class"] not in causes:
                yield f"{job.id} attempt {attempt['number']}: {attempt['error']}"


def each_key_has_one_job_and_one_transcript(evidence, jobs):
    for key, ids in evidence.told.jobs.items():
        if len(ids) != 1:
            yield f"{key} has the jobs {sorted(ids)}"
    yield from (f"{id} has {n} keys" for id, n in Counter(j.id for j in jobs).items() if n > 1)
    for job in jobs:
        if bool(job.readings) != (job.status == "succeeded"):
            yield f"{job.id} is {job.status}, and its transcript was read {len(job.readings)} times"
        if any(reading != job.readings[0] for reading in job.readings):
            yield f"{job.id} changed its transcript"


def only_the_holder_of_a_lease_writes(evidence, jobs):
    """Each second is signed by the last attempt that began at or before it, and so is the end."""
    for job in jobs:
        if job.readings and not job.recording.word:
            found = job.readings[0]
            written = [(part["start"], part["text"]) for part in found["segments"]]
            written += [(job.recording.seconds, end["message"]) for end in found["warnings"]]
            expected = [
                (second, signature(job.id, _holder(job, second), job.recording.sha256))
                for second in range(job.recording.seconds + 1)
            ]
            if written != expected:
                odd = sorted(set(written) - set(expected))
                yield f"{job.id} ended in attempt {len(job.attempts)}, but has {odd or written}"


def speech_is_heard_once(evidence, jobs):
    for job in jobs:
        word = job.recording.word
        if word and job.readings and job.readings[0]["text"].lower().count(word) != 1:
            yield f"{job.id} should say {word!r} once: {job.readings[0]['text']!r}"


def each_success_is_billed_once(evidence, jobs):
    billed = defaultdict(list)
    for tenant, ledger in evidence.ledgers.items():
        for line in ledger:
            billed[line["job"]].append((tenant, line["usage_event"], line["billable_seconds"]))
        seconds = sum(line["billable_seconds"] for line in ledger)
        usage = evidence.usage[tenant]
        if abs(usage["billable"]["seconds"] - seconds) > 0.001:
            yield f"{tenant} is billed {usage['billable']['seconds']} s for a ledger of {seconds} s"
    for job in jobs:
        lines = billed.pop(job.id, [])
        expected = [(job.tenant, found["usage_event"]) for found in job.readings[:1]]
        if [line[:2] for line in lines] != expected:
            yield f"{job.id} is {job.status}, with {len(lines)} ledger entries: {lines}"
        elif lines and abs(lines[0][2] - job.recording.seconds) > 0.001:
            yield f"{job.id} is billed {lines[0][2]} s for {job.recording.seconds} s"
    yield from (f"{id} is billed, but nobody was told of it" for id in billed)


def limits_are_never_exceeded(evidence, jobs):
    if (peak := most_running(jobs)) > MAX_RUNNING:
        yield f"{peak} jobs ran at once"
    for job in jobs:
        if most_running([job]) > 1:
            yield f"{job.id} had two attempts at once"
    for tenant, limits in evidence.limits.items():
        own = [job for job in jobs if job.tenant == tenant and job.story]
        reached = {
            "max_running": most_running(own),
            "max_queued": _most_at_once(map(_first_wait, own)),
            "monthly_minutes": evidence.usage[tenant]["completed"]["seconds"] / 60,
        }
        for name, value in reached.items():
            if limits.get(name) is not None and value > limits[name]:
                yield f"{tenant} reached {value}, past its {name} of {limits[name]}"


def nothing_crosses_tenants(evidence, jobs):
    for path, status in evidence.told.trespasses:
        if status != 404:
            yield f"{path} answered another tenant with {status}"
    for tenant, listed in evidence.listed.items():
        if odd := set(listed) ^ {job.id for job in jobs if job.tenant == tenant}:
            yield f"{tenant}'s list and its submissions differ in {sorted(odd)[:3]}"
    for job in jobs:
        if any((found["tenant"], found["job"]) != (job.tenant, job.id) for found in job.readings):
            yield f"{job.id} gave another job's transcript"


def clients_get_only_documented_answers(evidence, jobs):
    yield from evidence.told.surprises


def the_audit_passes(evidence, jobs):
    yield from map(str, evidence.audit["breaches"])


RULES = (
    every_accepted_job_ends_as_it_should,
    no_attempt_fails_without_cause,
    each_key_has_one_job_and_one_transcript,
    only_the_holder_of_a_lease_writes,
    speech_is_heard_once,
    each_success_is_billed_once,
    limits_are_never_exceeded,
    nothing_crosses_tenants,
    clients_get_only_documented_answers,
    the_audit_passes,
)


def judge(evidence):
    """The breaches of each rule that has any."""
    jobs = jobs_of(evidence)
    return {rule.__name__: found for rule in RULES if (found := list(rule(evidence, jobs)))}


def most_running(jobs):
    attempts = [attempt for job in jobs for attempt in job.attempts]
    return _most_at_once((found["started_at"], found["ended_at"] or _NEVER) for found in attempts)


def _holder(job, second):
    return max(found["number"] for found in job.attempts if found["resumed_at_second"] <= second)


def _first_wait(job):
    """Only this wait is limited: a retry may take a queue past its limit."""
    ends = [found["started_at"] for found in job.attempts]
    ends += [event["created_at"] for event in job.story["events"]]
    return job.story["job"]["created_at"], min(ends, key=datetime.fromisoformat, default=_NEVER)


def _most_at_once(spans):
    changes = sorted(
        (datetime.fromisoformat(moment), change)
        for start, end in spans
        for moment, change in ((start, 1), (end, -1))
    )
    return max(accumulate(change for _, change in changes), default=0)
