"""Reading one call's insights. They come from its transcript as it is now, and are not stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from earmark.db import Store
from earmark.domain.calls import Call, CallFilter
from earmark.domain.embedding import Embedder
from earmark.domain.errors import NotFound
from earmark.domain.figures import Figures
from earmark.domain.rules import Outcome, Rule
from earmark.domain.summaries import Summary
from earmark.insights.matching import Subject, saved_matcher
from earmark.insights.summary import Summaries


@dataclass(frozen=True)
class CallInsights:
    job: str
    call: str
    revision: int
    figures: Figures
    rules: Sequence[tuple[Rule, Outcome]]
    summary: Summary


@dataclass(frozen=True)
class Insights:
    """`embedder` gives the model once it is on this machine."""

    store: Store
    summaries: Summaries
    embedder: Callable[[], Embedder | None]

    def of(
        self, tenant: str, job: str, call: str | None = None, *, write: bool = False
    ) -> CallInsights:
        """`call` is the one whose metadata applies. With `write`, this waits for a chat server."""
        transcript = self.store.jobs.named_transcript(tenant, job)
        chosen = self._call(tenant, job, call)
        rules = [each.rule for each in self.store.rules.all(tenant)]
        embedder = self.embedder() if any(rule.condition.uses_meaning for rule in rules) else None
        subject = Subject(transcript, chosen.metadata, embedder)
        outcomes = [(rule, saved_matcher(rule.condition).evaluate(subject)) for rule in rules]
        summary = (self.summaries.best if write else self.summaries.at_hand)(tenant, transcript)
        return CallInsights(job, chosen.id, transcript.revision, subject.figures, outcomes, summary)

    def _call(self, tenant: str, job: str, call: str | None) -> Call:
        # Read by its id first, since the id of any of its submissions stands for a call.
        ids = None if call is None else [self.store.calls.get(tenant, call).id]
        for found in self.store.calls.page(tenant, CallFilter(job=job, id=ids), limit=1):
            return found
        raise NotFound("This job has no such call.")
