"""A tenant's calls in this machine's home, with the methods that a server's client has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from earmark.api.calls import CallView
from earmark.api.insights import InsightsView
from earmark.api.rules import RuleList, RulePreview, RuleView
from earmark.app import App
from earmark.calls.reading import Transcripts
from earmark.cli.evaluating import evaluate_calls
from earmark.client.connection import Json
from earmark.client.replies import Call, parsed
from earmark.domain import calls as stored
from earmark.domain.access_log import Action
from earmark.domain.calls import CallChanges, CallFilter, Receipt
from earmark.domain.history import Revision
from earmark.domain.reports import Report
from earmark.domain.rule_drafts import Draft
from earmark.domain.users import command_actor
from earmark.jobs.paging import paged

_ITEMS_A_PAGE = 500
_SECONDS_A_STEP = 2.0


@dataclass(frozen=True)
class Home:
    app: App
    tenant: str

    def call(self, call: str) -> Call:
        return _as_served(self.app.calls.get(self.tenant, call))

    def calls(
        self, *, sort: str = "newest", limit: int | None = None, **filters: Any
    ) -> Iterator[Call]:
        size = min(limit or _ITEMS_A_PAGE, _ITEMS_A_PAGE)
        return islice(self._calls(self._only(filters), sort == "oldest", size), limit)

    def transcript(self, call: Call, format: str) -> str:
        text = Transcripts(self.app.store).export(self.tenant, call.job, format)
        self._record(Action.READ, "get_transcript", job=call.job)
        return text

    def history(self, call: Call) -> list[Revision]:
        revisions = Transcripts(self.app.store).history(self.tenant, call.job)
        self._record(Action.READ, "get_history", job=call.job)
        return revisions

    def restore(self, call: str, line: int, revision: int) -> int:
        now, correct = self.call(call), Transcripts(self.app.store).correct
        edit = correct(
            self.tenant, now.job, now.revision, {}, [], {}, {line: revision}, command_actor()
        )
        self._record(Action.CORRECTED, "correct_transcript", job=now.job, revision=edit.revision)
        return edit.revision

    def update(self, call: str, **changes: Any) -> Call:
        changed = _as_served(self.app.calls.change(self.tenant, call, cast(CallChanges, changes)))
        self._record(Action.CORRECTED, "change_call", call=changed.id)
        return changed

    def delete(self, call: str) -> None:
        self._record(Action.ERASED, "delete_call", call=self.app.eraser.call(self.tenant, call))

    def report(self, by: str | None, *, timezone: str, **filters: Any) -> Report:
        evaluate_calls(self.app, self.tenant)
        return self.app.reports.report(self.tenant, CallFilter(**filters), by, timezone)

    def preview_erasure(self, **filters: Any) -> int:
        return self.app.eraser.preview(self.tenant, self._only(filters))[0]

    def begin_erasure(self, filters: Any, expected: int | None) -> Receipt:
        eraser = self.app.eraser
        erasure = eraser.begin(self.tenant, self._only(filters), expected, author=command_actor())
        receipt = eraser.advance(self.tenant, erasure, seconds=0)
        self._record(Action.ERASED, "erase_calls", target=erasure, calls=receipt.calls)
        return receipt

    def finish_erasure(self, receipt: Receipt, on_progress: Callable[[Receipt], None]) -> Receipt:
        while not receipt.done:
            on_progress(receipt)
            receipt = self.app.eraser.advance(self.tenant, receipt.id, _SECONDS_A_STEP)
        return receipt

    def erasures(self) -> Iterator[Receipt]:
        return paged(
            lambda last: self.app.eraser.receipts(self.tenant, last, _ITEMS_A_PAGE),
            lambda receipt: receipt.id,
        )

    def redaction_settings(self, changes: dict[str, Any]) -> dict[str, Any]:
        redactor = self.app.redactor
        if changes:
            self.app.tenants.create_if_local(self.tenant)
            redactor.change_settings(self.tenant, **changes)
            self._record(Action.CHANGED_SETTINGS, "change_redaction")
        pending, failed = redactor.backlog(self.tenant)
        return vars(redactor.settings(self.tenant)) | {"pending": pending, "failed": failed}

    def preview_redaction(self, filters: Any) -> int:
        return self.app.redactor.preview(self.tenant, self._only(filters))[0]

    def redact(
        self, kinds: Sequence[str], *, expected: int, all_calls: bool, **filters: Any
    ) -> int:
        """Do the work here, since no service may be running."""
        calls, _ = self.app.redactor.request(self.tenant, self._only(filters), kinds, expected)
        self._record(Action.REDACTED, "redact_calls", calls=calls)
        self.app.redaction_runner().run_all(self.tenant)
        self.app.store.scrub()
        return calls

    def redact_part(
        self,
        job: str,
        revision: int,
        kind: str,
        words: Sequence[tuple[int, int, int]],
        times: Sequence[tuple[float, float]],
    ) -> int:
        edit = self.app.redactor.by_hand(
            self.tenant, job, revision, kind, words, times, command_actor()
        )
        self._record(Action.REDACTED, "redact_by_hand", job=job, revision=edit.revision)
        return edit.revision

    def insights(self, call: str) -> Json:
        job = self.call(call).job
        found = self.app.insights.of(self.tenant, job, call, write=True)
        self._record(Action.READ, "get_insights", job=job)
        return InsightsView.of(found).model_dump(mode="json")

    def rule_list(self) -> Json:
        return RuleList.of(self.app.rules.all(self.tenant)).model_dump(mode="json")

    def rule(self, name: str) -> Json:
        return RuleView.from_rule(*self.app.rules.get(self.tenant, name)).model_dump(mode="json")

    def set_rule(self, name: str, rule: Json) -> Json:
        draft = Draft.from_json(rule)
        self.app.rules.put(
            self.tenant, name, draft.condition, draft.description, draft.version, command_actor()
        )
        self._record(Action.CHANGED_SETTINGS, "set_rule", target=name)
        evaluate_calls(self.app, self.tenant)
        return self.rule(name)

    def preview_rule(self, rule: Json, *, limit: int, **filters: Any) -> Json:
        condition = Draft.from_json(rule).condition
        tried = self.app.rules.preview(self.tenant, condition, self._only(filters), limit)
        self._record(Action.SEARCHED, "preview_rule")
        return RulePreview.of(tried).model_dump(mode="json")

    def delete_rule(self, name: str) -> None:
        self.app.rules.delete(self.tenant, name)
        self._record(Action.CHANGED_SETTINGS, "delete_rule", target=name)

    def _record(self, action: Action, operation: str, **facts: Any) -> None:
        self.app.access_log.command(self.tenant, action, operation, **facts)

    def _only(self, filters: Mapping[str, Any]) -> CallFilter:
        """Make a filter. One by rule would miss the calls that wait, so they are evaluated."""
        if (only := CallFilter(**filters)).rules:
            evaluate_calls(self.app, self.tenant)
        return only

    def _calls(self, only: CallFilter, oldest_first: bool, size: int) -> Iterator[Call]:
        cursor = None
        while True:
            page = self.app.calls.page(
                self.tenant, only, oldest_first=oldest_first, cursor=cursor, limit=size
            )
            yield from map(_as_served, page.calls)
            if not (cursor := page.next_cursor):
                return


def _as_served(call: stored.Call) -> Call:
    return parsed(Call, CallView.of(call).model_dump())
