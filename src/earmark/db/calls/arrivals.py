"""Deciding which call each arriving file is: a new one, one that a feed sent before, or none."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from earmark.db.calls import marks, records
from earmark.db.calls.digests import fingerprint_of, identity_of, origin_of
from earmark.db.calls.marks import Bar
from earmark.db.calls.visibility import visible_call
from earmark.db.database import Transaction
from earmark.db.queue.transitions import call_state, next_change
from earmark.db.rows import Row
from earmark.db.schema import calls, submissions
from earmark.domain.errors import Erased
from earmark.domain.jobs import Details, Job, Offer, Recording

CallRow = dict[str, Any]


class Arrivals:
    """The files of one transaction. Nothing is written until `save`."""

    def __init__(
        self, tx: Transaction, tenant: Row, items: Sequence[tuple[Recording, Details]]
    ) -> None:
        self._tx, self._tenant = tx, tenant
        offers = [(recording.sha256, Offer.of(details)) for recording, details in items]
        subjects = {s for sha256, offer in offers for s in _subjects(sha256, offer)}
        self._marks = marks.find(tx, tenant, subjects)
        self._by_origin: dict[str, list[CallRow]] = {}
        if fed := {origin_of(sha256, offer.name) for sha256, offer in offers if offer.once}:
            known = select(calls).where(calls.c.origin.in_(fed)).order_by(calls.c.id)
            known = known.where(*visible_call(calls.c.id))  # A hidden call is never repeated.
            # The `+ ""` keeps SQLite from walking all the tenant's calls.
            for row in tx.execute(known.where(calls.c.tenant + "" == tenant.name)):
                self._by_origin.setdefault(row.origin, []).append(row._asdict())
        self._new: dict[str, CallRow] = {}
        self._changed: dict[str, CallRow] = {}
        self._moved: dict[str, str] = {}
        self._lifted: set[str] = set()
        self._batched: set[tuple[str, str | None]] = set()

    def repeatable(self) -> list[str]:
        """List the calls that these files may repeat."""
        return [call["id"] for known in self._by_origin.values() for call in known]

    def admit(self, recording: Recording, details: Details) -> CallRow | None:
        """Return the call that a file repeats, or None for a new one. Raise if it was erased."""
        offer, sent = Offer.of(details), fingerprint_of(details)
        origin = origin_of(recording.sha256, offer.name)
        known = self._by_origin.get(origin, []) if offer.once else []
        for call in known:
            if sent in (None, call["fingerprint"]):
                return call
        bars = {self._marks.get(subject) for subject in (recording.sha256, origin)}
        if not offer.readmit and (Bar.ALL in bars or (offer.once and Bar.FEEDS in bars)):
            raise Erased
        return next((call for call in known if self._has_new_details(call, offer)), None)

    def take(
        self, known: CallRow | None, id: str, recording: Recording, details: Details, job: str
    ) -> tuple[str, Details]:
        """Note the submission `id`. Return its call's id, and the details that the call now has."""
        origin, sent = origin_of(recording.sha256, details.name), fingerprint_of(details)
        if (call := known) is None:
            call = self._new[id] = {name: getattr(details, name) for name in records.DETAILS}
            call |= {"id": id, "tenant": recording.tenant, "origin": origin, "fingerprint": sent}
            call |= {"recorded_at": details.recorded_at or self._tx.now, "job": job}
            self._by_origin.setdefault(origin, []).append(call)
            self._lifted |= self._marks.keys() & _subjects(recording.sha256, details)
        if sent not in (None, call["fingerprint"]):
            self._changed[call["id"]] = call
            call["fingerprint"], call["metadata"] = sent, {**call["metadata"], **details.metadata}
            call["external_id"] = details.external_id or call["external_id"]
            call["recorded_at"] = details.recorded_at or call["recorded_at"]
        if job != call["job"]:
            self._moved[call["id"]] = call["job"] = job
        self._batched.add((call["id"], details.batch))
        return call["id"], replace(details, **{name: call[name] for name in records.DETAILS})

    def save(self, jobs: dict[str, Job]) -> None:
        """Write the calls, after their jobs and submissions."""
        tx, tenant = self._tx, self._tenant
        if self._new:
            stamp = {"created_at": tx.now, "change": next_change(tx, tenant.name)}
            records.add(tx, [c | stamp | call_state(jobs[c["job"]]) for c in self._new.values()])
        for call in self._changed.values():
            records.set_details(tx, call)
        for id, job in self._moved.items():
            records.set_job(tx, tenant.name, id, job)
        if self._lifted:
            marks.remove(tx, tenant, self._lifted)

    def _has_new_details(self, call: CallRow, offer: Offer) -> bool:
        """Tell a call whose row has changed from a second row for the same file."""
        if offer.external_id and call["external_id"] not in (None, offer.external_id):
            return False
        if offer.batch is None:
            return True
        in_batch = select(submissions.c.id).filter_by(call=call["id"], batch=offer.batch).limit(1)
        return not ((call["id"], offer.batch) in self._batched or self._tx.execute(in_batch).all())


def _subjects(sha256: str, details: Details) -> set[str]:
    """Return what the marks of an earlier call of this file would stand for."""
    name = details.name
    return {sha256, origin_of(sha256, name), identity_of(name, details.external_id)}
