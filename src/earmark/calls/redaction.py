"""Redacting stored calls, by hand or by kind, and a tenant's settings for redaction."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from earmark.db import Store
from earmark.db.calls.corrections import require_revision
from earmark.db.calls.redactions import Rewrite
from earmark.domain.calls import Call, CallFilter
from earmark.domain.corrections import Edit
from earmark.domain.errors import Conflict, InvalidRequest, NotFound, Unavailable
from earmark.domain.limits import limited_to
from earmark.domain.redaction import Policy, Redaction, RedactionSettings, expanded, resolve_kinds
from earmark.domain.tasks import Handler, TaskKind, TaskLease
from earmark.domain.transcript import Segment
from earmark.redaction.finding import EntitySource, entities_for, find, language_warnings
from earmark.redaction.findings import Finding, Span
from earmark.redaction.revisions import Revisions

MAX_TERMS = 1000
MAX_TERM_CHARACTERS = 100
_EXAMPLES = 5


class Redactor:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.settings, self.backlog = store.redactions.settings, store.redactions.backlog

    def change_settings(
        self,
        tenant: str,
        terms: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        delete_originals: bool | None = None,
        version: int | None = None,
    ) -> RedactionSettings:
        given = {"terms": _terms(terms), "keep": _terms(keep), "delete_originals": delete_originals}
        changes = {name: value for name, value in given.items() if value is not None}
        return self._store.redactions.change_settings(tenant, changes, version)

    def preview(self, tenant: str, only: CallFilter) -> tuple[int, list[Call]]:
        calls = self._store.calls
        return calls.count(tenant, only), calls.page(tenant, only, limit=_EXAMPLES)

    def request(
        self, tenant: str, only: CallFilter, kinds: Sequence[str], expected: int | None = None
    ) -> tuple[int, int]:
        """Queue the redaction of stored calls, and return the numbers of calls and of jobs."""
        if not (wanted := expanded(resolve_kinds(kinds))):
            raise InvalidRequest("Name the kinds to redact, or all.")
        if expected is not None and expected != (found := self._store.calls.count(tenant, only)):
            message = f"Nothing was redacted: the filter now finds {found:,}, not {expected:,}."
            raise Conflict(message, code="count_changed")
        return self._store.redactions.request(tenant, only, wanted)

    def by_hand(
        self,
        tenant: str,
        job: str,
        based_on: int,
        kind: str,
        words: Sequence[tuple[int, int, int]],
        times: Sequence[Span],
        author: str | None = None,
    ) -> Edit:
        """Remove words, each a segment's index and a range of its text, and stretches of time."""
        store = self._store
        latest = store.jobs.transcript(tenant, job)
        require_revision(latest.revision, based_on)
        revisions, _ = _read(store, tenant, job)
        for index, start, end in words:
            text = latest.segments[index].text if index < len(latest.segments) else ""
            if end > len(text) or not text[start:end].strip():
                raise InvalidRequest(f"Segment {index} has no words from {start} to {end}.")
            revisions.remove_words(Finding(kind, index, start, end))
        for begins, ends in times:
            if not begins < (ends := min(ends, latest.duration)):
                raise InvalidRequest("A stretch ends after it starts, and starts within the call.")
            revisions.remove_stretch(Redaction(kind, begins, ends))
        segments, redactions = revisions.result()
        if not redactions:
            raise InvalidRequest("There is nothing to redact in that selection.")
        # These come first, so that a request which is cut off can be repeated.
        for other in store.redactions.jobs_of_its_calls(tenant, job):
            # A hidden call that shares this job must not keep the words in its other transcripts.
            with suppress(NotFound), limited_to(None):
                self._remove_stretches(tenant, other, redactions, author)
        rewrite = Rewrite(based_on, segments or {0: {}}, redactions, author=author)
        store.redactions.save(tenant, job, rewrite)
        with suppress(Unavailable):  # The background loop does it later.
            store.database.scrub()
        return store.jobs.history(tenant, job)[based_on + 1]

    def _remove_stretches(
        self, tenant: str, job: str, stretches: Sequence[Redaction], author: str | None
    ) -> None:
        revisions, based_on = _read(self._store, tenant, job)
        for stretch in stretches:
            revisions.remove_stretch(stretch)
        self._store.redactions.save(
            tenant, job, Rewrite(based_on, *revisions.result(), author=author)
        )


@dataclass
class StoredRedaction(Handler):
    """The task that redacts the wanted kinds in every revision of a stored transcript."""

    store: Store
    entities: EntitySource
    kind = TaskKind.REDACT

    def run(self, lease: TaskLease, pulse: Callable[[], None]) -> None:
        store, tenant, job = self.store, lease.tenant, lease.job
        kinds = store.redactions.kinds(tenant, job)
        policy = policy_of(store, tenant, kinds)
        entities = entities_for(policy, self.entities, pulse)

        def search(segments: Sequence[Segment]) -> list[Finding]:
            pulse()
            return find(segments, policy, entities)

        warnings = language_warnings(store.jobs.transcript(tenant, job).segments, policy.kinds)
        while True:
            revisions, based_on = _read(store, tenant, job)
            revisions.remove_found(search)
            with suppress(Conflict):  # A correction came between, and must be searched too.
                rewrite = Rewrite(based_on, *revisions.result(), warnings)
                return store.redactions.save(tenant, job, rewrite, lease)


def policy_of(store: Store, tenant: str, kinds: frozenset[str]) -> Policy:
    settings = store.redactions.settings(tenant)
    return Policy(kinds, settings.terms, settings.keep)


def _read(store: Store, tenant: str, job: str) -> tuple[Revisions, int]:
    # The edits come first: after a redaction between the reads, their number is refused as stale.
    _, *edits = store.jobs.history(tenant, job)
    return Revisions(store.jobs.transcript(tenant, job, 0), edits), len(edits)


def _terms(given: Sequence[str] | None) -> tuple[str, ...] | None:
    if given is None:
        return None
    terms = tuple(dict.fromkeys(filter(None, (" ".join(term.split()) for term in given))))
    if len(terms) > MAX_TERMS or any(len(term) > MAX_TERM_CHARACTERS for term in terms):
        limits = f"{MAX_TERMS:,} terms of {MAX_TERM_CHARACTERS} characters"
        raise InvalidRequest(f"A list holds at most {limits}.")
    return terms
