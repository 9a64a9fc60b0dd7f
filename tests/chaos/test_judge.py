"""Every rule can fail: each is shown evidence with one thing wrong."""

from random import Random

import pytest

from tests.chaos.clients import Told
from tests.chaos.engine import Nature, signature
from tests.chaos.evidence import Evidence
from tests.chaos.judge import RULES, judge
from tests.chaos.plan import Recording, record_noise

RECORDING = record_noise(Random(0), Nature.QUICK)


def at(second):
    return f"2030-01-15T12:00:{second:02}Z"


def two_jobs_in_turn():
    told = Told(recordings={RECORDING.sha256: RECORDING})
    stories, ledger = {}, []
    for revision, job in enumerate(["a", "b"], 1):
        text, start = signature(job, 1, RECORDING.sha256), 10 * revision
        told.jobs["acme", RECORDING.sha256, revision].add(job)
        parts = {"segments": [{"start": 0, "text": text}], "warnings": [{"message": text}]}
        told.transcripts[job] += [{"tenant": "acme", "job": job, "usage_event": job, **parts}]
        times = {"started_at": at(start + 1), "ended_at": at(start + 2), "resumed_at_second": 0}
        stories[job] = {
            "job": {"status": "succeeded", "created_at": at(start)},
            "attempts": [{"number": 1, "error": None, **times}],
            "events": [],
        }
        ledger.append({"job": job, "usage_event": job, "billable_seconds": 1})
    return Evidence(
        told=told,
        limits={"acme": {"max_running": 1, "max_queued": 1, "monthly_minutes": 1}},
        listed={"acme": ["a", "b"]},
        ledgers={"acme": ledger},
        usage={"acme": {"billable": {"seconds": 2}, "completed": {"seconds": 2}}},
        stories=stories,
        audit={"breaches": []},
    )


def attempt(evidence):
    return evidence.stories["a"]["attempts"][0]


def say_nothing(evidence):
    evidence.told.recordings[RECORDING.sha256] = Recording(b"", 1, Nature.QUICK, "morning")
    for [reading] in evidence.told.transcripts.values():
        reading["text"] = ""


WRONGS = {
    "every_accepted_job_ends_as_it_should": [
        lambda e: e.stories["a"]["job"].update(status="queued"),
        lambda e: e.told.cancelled.add("a"),
    ],
    "no_attempt_fails_without_cause": [lambda e: attempt(e).update(error={"error_class": "Odd"})],
    "each_key_has_one_job_and_one_transcript": [
        lambda e: e.told.jobs["acme", RECORDING.sha256, 1].add("b"),
        lambda e: e.told.transcripts["a"].append(e.told.transcripts["a"][0] | {"text": "other"}),
        lambda e: e.told.transcripts["a"].clear(),
    ],
    "only_the_holder_of_a_lease_writes": [lambda e: attempt(e).update(number=2)],
    "speech_is_heard_once": [say_nothing],
    "each_success_is_billed_once": [
        lambda e: e.ledgers["acme"].pop(),
        lambda e: e.ledgers["acme"].append(e.ledgers["acme"][0]),
        lambda e: e.usage["acme"]["billable"].update(seconds=3),
    ],
    "limits_are_never_exceeded": [
        lambda e: attempt(e).update(ended_at=at(30)),
        lambda e: e.stories["b"]["job"].update(created_at=at(0)),
        lambda e: e.usage["acme"]["completed"].update(seconds=61),
    ],
    "nothing_crosses_tenants": [
        lambda e: e.told.trespasses.append(("/v1/jobs/a", 200)),
        lambda e: e.listed["acme"].append("c"),
        lambda e: e.told.transcripts["a"][0].update(tenant="other"),
    ],
    "clients_get_only_documented_answers": [lambda e: e.told.surprises.append("500")],
    "the_audit_passes": [lambda e: e.audit["breaches"].append("counts")],
}


@pytest.mark.parametrize("rule", [rule.__name__ for rule in RULES])
def test_a_rule_holds_until_something_is_wrong(rule):
    assert judge(two_jobs_in_turn()) == {}
    for wrong in WRONGS[rule]:
        wrong(evidence := two_jobs_in_turn())
        assert rule in judge(evidence)
