"""Managing a tenant's rules, and trying one on recent calls before it is saved."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from earmark.db import Store
from earmark.db.insights.rules import StoredRule
from earmark.domain.calls import Call, CallFilter
from earmark.domain.embedding import Embedder
from earmark.domain.errors import NotFound
from earmark.domain.jobs import Status
from earmark.domain.rules import Condition, Outcome, Progress, Rule, checked_description
from earmark.domain.tenants import LOCAL_TENANT, checked_name
from earmark.insights.matching import Matcher, Subject

PREVIEW_SECONDS = 10.0


class Rules:
    """`embedder` gives the model once it is on this machine."""

    def __init__(self, store: Store, embedder: Callable[[], Embedder | None]) -> None:
        self._store, self._embedder = store, embedder
        self.delete = store.rules.delete

    def all(self, tenant: str) -> list[tuple[Rule, Progress]]:
        """List the rules in order of name."""
        return self._with_progress(tenant, self._store.rules.all(tenant))

    def get(self, tenant: str, name: str) -> tuple[Rule, Progress]:
        return self._with_progress(tenant, [self._store.rules.get(tenant, name)])[0]

    def put(
        self,
        tenant: str,
        name: str,
        condition: Condition,
        description: str = "",
        version: int | None = None,
        author: str | None = None,
    ) -> tuple[Rule, Progress]:
        """Add or replace a rule. If `version` is given it must be the current one, or 0 for none.

        A new condition is then run over the archive in the background.
        """
        name, description = checked_name(name, "rule"), checked_description(description)
        if tenant == LOCAL_TENANT:  # The built-in tenant can have rules before its first job.
            self._store.tenants.ensure(tenant)
        stored = self._store.rules.put(tenant, name, condition, description, version, author)
        return self._with_progress(tenant, [stored])[0]

    def preview(
        self, tenant: str, condition: Condition, only: CallFilter, limit: int
    ) -> list[tuple[Call, Outcome]]:
        """Evaluate the latest transcribed calls, or as many as `PREVIEW_SECONDS` allow.

        Nothing is stored. A call that waits to be redacted is left out.
        """
        if only.status not in (None, Status.SUCCEEDED):
            self._store.rules.require(tenant, only)
            return []
        store, deadline = self._store, time.monotonic() + PREVIEW_SECONDS
        calls = store.calls.page(tenant, replace(only, status=Status.SUCCEEDED), limit=limit)
        withheld = store.pending.awaiting_redaction(tenant, {call.job.id for call in calls})
        matcher = Matcher(condition)
        embedder = self._embedder() if condition.uses_meaning else None
        outcomes = []
        for call in (call for call in calls if call.job.id not in withheld):
            with suppress(NotFound):  # It was erased since it was listed.
                transcript = store.jobs.named_transcript(tenant, call.job.id)
                subject = Subject(transcript, call.metadata, embedder)
                outcomes.append((call, matcher.evaluate(subject)))
            if time.monotonic() > deadline:
                break
        return outcomes

    def _with_progress(self, tenant: str, rules: list[StoredRule]) -> list[tuple[Rule, Progress]]:
        counts = self._store.rules.progress(tenant, [each.slot for each in rules]) if rules else []
        return [(each.rule, progress) for each, progress in zip(rules, counts, strict=True)]
