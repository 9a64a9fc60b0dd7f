"""The summary of a call: the reason for it, its outcome and what was promised."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from earmark.db import Store
from earmark.domain.search import Line
from earmark.domain.summaries import Summary
from earmark.domain.transcript import Transcript
from earmark.insights.summary.extracting import extract
from earmark.insights.summary.points import Choices
from earmark.insights.summary.statements import statements
from earmark.insights.summary.writing import INSTRUCTIONS, Written, as_sent, merged, write
from earmark.search.answering.english import is_english
from earmark.search.ask import Shares
from earmark.search.ask_chat import ChatServer, ChatTrouble

log = logging.getLogger(__name__)

_SAMPLE_LINES = 30


@dataclass(frozen=True)
class Draft:
    """A call's statements, and the summary that is extracted from them."""

    lines: Sequence[Line]
    extracted: Choices

    @classmethod
    def of(cls, transcript: Transcript) -> "Draft":
        lines, language = statements(transcript), transcript.language
        sample = " ".join(line.text for line in lines[:_SAMPLE_LINES])
        return cls(lines, extract(lines, language == "en" if language else is_english(sample)))

    def summary(self, written: Written | None = None, *, writable: bool = False) -> Summary:
        if written:
            return replace(merged(written, self.extracted).summary(self.lines), source="written")
        return replace(self.extracted.summary(self.lines), writable=writable and written is None)

    def stamp(self, model: str) -> str:
        """Return a hash of all that a written summary depends on."""
        given = json.dumps([model, INSTRUCTIONS, *map(as_sent, self.lines)])
        return hashlib.sha256(given.encode()).hexdigest()


@dataclass(frozen=True)
class Summaries:
    store: Store
    chat: ChatServer | None = None
    shares: Shares = field(default_factory=Shares)

    def at_hand(self, tenant: str, transcript: Transcript) -> Summary:
        """Return the written summary if it is cached, and otherwise the extracted one."""
        draft = Draft.of(transcript)
        if not (self.chat and draft.lines):
            return draft.summary()
        written = self.store.summaries.get(tenant, transcript.job, draft.stamp(self.chat.model))
        return draft.summary(written, writable=True)

    def best(self, tenant: str, transcript: Transcript) -> Summary:
        """Return the written summary, and wait for the chat server if need be.

        If no server is set or it fails, or the call waits to be redacted, this returns the
        extracted summary.
        """
        known = self.at_hand(tenant, transcript)
        if not (self.chat and known.writable):
            return known
        share = self.shares.of(tenant)
        summary = known
        if share.acquire(timeout=self.chat.timeout_seconds):
            try:
                summary = self._written(self.chat, tenant, transcript) or known
            finally:
                share.release()
        if self.store.summaries.is_current(tenant, transcript.job, transcript.revision):
            return summary
        # Words that were redacted or erased meanwhile must not be returned either.
        return self.at_hand(tenant, self.store.jobs.named_transcript(tenant, transcript.job))

    def _written(self, chat: ChatServer, tenant: str, transcript: Transcript) -> Summary | None:
        cache, draft = self.store.summaries, Draft.of(transcript)
        job, revision, stamp = transcript.job, transcript.revision, draft.stamp(chat.model)
        # During the wait for a share, another request may have written it or redacted the call.
        written = cache.get(tenant, job, stamp)
        if written is None and self._may_send(tenant, job, revision):
            try:
                written = write(chat, draft.lines, draft.extracted)
            except ChatTrouble as error:
                log.warning(
                    "no written summary", extra={"code": error.code, "error": error.message}
                )
                return None
            cache.put_if_current(tenant, job, revision, stamp, written)
        return None if written is None else draft.summary(written)

    def _may_send(self, tenant: str, job: str, revision: int) -> bool:
        # In this order, a redaction that ends between the two reads shows in the revision.
        is_withheld = self.store.pending.awaiting_redaction(tenant, [job])
        return not is_withheld and self.store.summaries.is_current(tenant, job, revision)
