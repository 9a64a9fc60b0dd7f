"""Upkeep of the broker: sending dead letters for failed jobs, and repeating lost signals.

Every service process runs this, and they take turns. It has a thread of its own, and holds no
transaction while it speaks to the broker, so the ledger and webhooks never wait for it.
"""

import logging
from datetime import timedelta

from earmark.broker.link import Link
from earmark.broker.rabbit import Rabbit, Session
from earmark.db import Store
from earmark.domain.errors import Unavailable
from earmark.domain.jobs import Event

log = logging.getLogger(__name__)

TURN = timedelta(seconds=2)
_LETTERS_A_TURN = 200
# Few, because they are sent every turn for a job that no worker can run.
_SIGNALS_A_TURN = 20


def upkeep_link(rabbit: Rabbit, store: Store) -> Link:
    def step(session: Session) -> None:
        try:
            take_turn(session, store)
        except Unavailable:
            log.debug("the database is unreachable")  # The pool's upkeep reports that.

    return Link(rabbit, "upkeep", step)


def take_turn(session: Session, store: Store) -> None:
    queues = session.survey()
    if store.broker_upkeep.take_turn(queues, TURN):
        if not queues[session.rabbit.work]["messages"]:
            signal_due_jobs(session, store, _SIGNALS_A_TURN)
        park_some(session, store)


def signal_due_jobs(session: Session, store: Store, limit: int) -> int:
    due = store.broker_upkeep.due_jobs(limit)
    for job in due:
        session.signal(job)
    return len(due)


def park_some(session: Session, store: Store) -> int:
    """Send dead letters at least once: each is marked only after the broker has confirmed it."""
    parked: list[str] = []
    try:
        for event in store.broker_upkeep.unparked(_LETTERS_A_TURN):
            session.park(event.id, _letter(event))
            parked.append(event.id)
    finally:
        store.broker_upkeep.mark_parked(parked)
    return len(parked)


def _letter(event: Event) -> dict[str, object]:
    about = {"event": event.id, "tenant": event.tenant, "job": event.job}
    return {**about, **event.payload, "failed_at": event.created_at.isoformat()}
