"""Answering a question with what was said, or saying that the recordings hold no answer."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from earmark.domain.answers import AskResult, Citation
from earmark.domain.embedding import LEAST_EVIDENCE
from earmark.domain.errors import InvalidRequest
from earmark.domain.reading import Reader
from earmark.domain.search import MAX_QUERY_CHARACTERS, Hit, SearchFilter
from earmark.domain.serializing import storable
from earmark.domain.spacing import join_text
from earmark.domain.transcript import Notice
from earmark.search.answering.candidates import Candidate, candidates
from earmark.search.answering.citing import cited, in_context
from earmark.search.answering.english import is_english
from earmark.search.answering.lines import Lines
from earmark.search.answering.mentions import Mentions, mentions_in, people_in
from earmark.search.answering.purpose import purposes
from earmark.search.answering.questions import Wanted, understand
from earmark.search.answering.quoting import quotations
from earmark.search.answering.reading import Finding, Reading
from earmark.search.ask_chat import ChatServer, ChatTrouble
from earmark.search.ask_citations import Unsupported, cited_passages
from earmark.search.finder import EVERYTHING, Finder

log = logging.getLogger(__name__)

DEFAULT_PASSAGES = 5
MAX_PASSAGES = 20
NO_ANSWER = "No answer was found in the recordings."
_NO_MODELS = "Short answers need the models that `earmark models pull embedding ask` fetches."
_AWAITING_REDACTION = Notice(
    "awaiting_redaction", "No answer was written, because one of these calls waits to be redacted."
)
_RANKED = 10

_Found = tuple[AskResult, list[str]]
"""A result, and each of its passages with the lines around it."""


class Shares:
    """Lets each tenant have a few questions worked on at once, so that none takes every core."""

    def __init__(self, each: int = 1) -> None:
        self._semaphores = defaultdict[str, threading.Semaphore](lambda: threading.Semaphore(each))
        self._lock = threading.Lock()

    def of(self, tenant: str) -> threading.Semaphore:
        with self._lock:
            return self._semaphores[tenant]


@dataclass(frozen=True)
class Asker:
    finder: Finder
    chat: ChatServer | None = None
    least_evidence: float = LEAST_EVIDENCE
    reader: Callable[[], Reader | None] = lambda: None
    shares: Shares = field(default_factory=Shares)

    def ask(
        self,
        tenant: str,
        question: str,
        only: SearchFilter = EVERYTHING,
        limit: int = DEFAULT_PASSAGES,
    ) -> AskResult:
        if len(question) > MAX_QUERY_CHARACTERS:
            raise InvalidRequest(f"A question has at most {MAX_QUERY_CHARACTERS:,} characters.")
        if not question.strip():
            raise InvalidRequest("The question is empty.")
        question, reader = storable(question).strip(), self.reader()
        with self.shares.of(tenant):
            result, texts = self._find(tenant, question, only, limit, reader)
        reasons = {
            "no_answer": not result.found and NO_ANSWER,
            "words_only": self.finder.why_words_only(),
            "no_short_answers": not reader and _NO_MODELS,
        }
        notices = (Notice(code, message) for code, message in reasons.items() if message)
        result = replace(result, notices=(*notices, *result.notices))
        if not (self.chat and result.found):
            return result
        if self.finder.store.pending.awaiting_redaction(tenant, {p.job for p in result.passages}):
            return replace(result, notices=(*result.notices, _AWAITING_REDACTION))
        return _with_written_answer(result, self.chat, question, texts)

    def _find(
        self, tenant: str, question: str, only: SearchFilter, limit: int, reader: Reader | None
    ) -> _Found:
        def quote(mentions: Mentions) -> list[Hit]:
            return quotations(self.finder, tenant, question, mentions, only, self.least_evidence)

        if not is_english(question):
            return self._quoted(tenant, quote(people_in(question))[:limit], only)
        if reader is None:
            return self._quoted(tenant, quote(mentions_in(question))[:limit], only)
        asked = understand(question, mentions_in(question, reader))
        found = candidates(self.finder, tenant, asked, only, max(limit, _RANKED))
        reading = Reading(reader, asked, only, self.least_evidence)
        findings, is_found = self._read(reading, found, limit)
        # A multilingual embedding model finds calls that these two models cannot read.
        foreign = set() if is_found else {each.call.job for each in found if not each.is_english}
        if foreign and (hits := [hit for hit in quote(Mentions()) if hit.job in foreign]):
            return self._quoted(tenant, hits[:limit], only)
        return replace(cited(findings, question), found=is_found), list(map(in_context, findings))

    def _read(
        self, reading: Reading, found: Sequence[Candidate], limit: int
    ) -> tuple[list[Finding], bool]:
        """Return findings, and whether they answer rather than only come closest."""
        question, wants_words = reading.question, reading.question.wanted is not Wanted.LINES
        if question.asks_for_the_call:
            findings = purposes(reading, found)[:limit]
            return findings, bool(findings)
        rated = reading.ranked(found)
        findings = reading.findings(rated, limit) if wants_words else []
        if findings or question.wanted is Wanted.FACT:
            return findings, bool(findings)
        findings, is_found = Lines(reading, self.finder.embedder()).findings(rated, limit)
        return findings, is_found and bool(findings)

    def _quoted(self, tenant: str, hits: Sequence[Hit], only: SearchFilter) -> _Found:
        calls = self.finder.calls(tenant, {hit.job for hit in hits}, only) if hits else {}
        kept = tuple(hit for hit in hits if hit.job in calls)
        in_order = tuple({hit.job: calls[hit.job] for hit in kept}.values())
        around = [(hit.before, hit, hit.after) for hit in kept]
        texts = [join_text(line.text for line in lines if line) for lines in around]
        return AskResult(bool(kept), kept, calls=in_order), texts


def _with_written_answer(
    quoted: AskResult, chat: ChatServer, question: str, texts: Sequence[str]
) -> AskResult:
    """Add the chat server's answer. The quoted passages are kept even if that fails."""

    def noting(code: str, message: str) -> AskResult:
        return replace(quoted, notices=(*quoted.notices, Notice(code, message)))

    try:
        written = chat.write(question, texts)
        if written is None:
            return replace(noting("no_answer", NO_ANSWER), found=False, answers=())
        numbers = cited_passages(written, texts, question)
    except (ChatTrouble, Unsupported) as error:
        log.warning("no written answer", extra={"code": error.code, "error": error.message})
        return noting(error.code, error.message)
    sources = ((number, quoted.passages[number - 1]) for number in numbers)
    citations = tuple(Citation(number, hit.job, hit.start, hit.end) for number, hit in sources)
    return replace(quoted, answer=written, citations=citations)
