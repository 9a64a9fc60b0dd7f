"""Sharing workers between tenants, and the machine with an API."""

import logging
import os
from contextlib import closing

import psutil

from earmark.domain.engine import EngineRequest, Progress
from earmark.domain.options import Options
from earmark.worker.inference import InferenceProcess
from earmark.worker.worker import Worker
from tests.support.engines import InlineInference, counted, read_journal, spec, write_recording


def test_a_newcomer_is_served_amid_a_long_file_and_no_second_is_done_twice(
    context, store, clock, submit, tmp_path
):
    long, journal, arrived = submit(seconds=60), tmp_path / "journal", []

    def a_second_a_step(step):
        clock.advance(1)
        if isinstance(step, Progress) and step.seconds == 13:
            arrived.append(submit(seconds=3, name="short.wav", tenant="zenith"))

    worker = Worker("worker", context, InlineInference(a_second_a_step, journal=journal))
    while worker.work_once():
        pass

    assert read_journal(journal) == [*range(15), *range(3), *range(15, 60)]
    assert store.jobs.transcript("zenith", *arrived).text == counted(3)
    assert store.jobs.transcript("acme", long).text == counted(60)
    assert [a.outcome for a in store.jobs.story("acme", long).attempts] == [
        "handed_back",
        "succeeded",
    ]
    assert store.audit.breaches() == []


def test_logs_name_the_attempt_and_never_quote_an_error(context, submit, caplog):
    job = submit()
    with caplog.at_level(logging.INFO, "earmark"):
        Worker("worker", context, InlineInference(mishap="raise")).work_once()

    started, failed = (vars(record) for record in caplog.records)
    for line in (started, failed):
        assert (line["tenant"], line["job"], line["attempt"]) == ("acme", job, 1)
    # The source line that raised is shown, but not the error's own text after its class.
    assert failed["trace"].endswith("\nZeroDivisionError")


def test_every_thread_of_a_nice_child_yields_to_its_parent(tmp_path):
    others = set(psutil.Process().children())
    with closing(InferenceProcess(spec(), 60, niceness=5)) as inference:
        inference.prepare(threads=1)
        inference.begin(
            EngineRequest("job", write_recording(tmp_path / "call.wav"), Options("tiny"))
        )
        inference.receive(lambda: None)
        [child] = set(psutil.Process().children()) - others

        niceness = {os.getpriority(os.PRIO_PROCESS, thread.id) for thread in child.threads()}
        assert niceness == {min(os.nice(0) + 5, 19)}
        assert os.getsid(child.pid) == os.getsid(0)
