"""Gathering the passages that may answer a question, from calls that have all that it names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from earmark.domain.search import FoundCall, Line, Passage, SearchFilter
from earmark.search.answering.dates import within_the_date
from earmark.search.answering.english import is_english
from earmark.search.answering.mentions import Mentions
from earmark.search.answering.presence import Presence, presence
from earmark.search.answering.questions import Question
from earmark.search.finder import Finder
from earmark.search.query import parse_query

_SEARCHED = 30
_MOST_LOOKUPS = 3
_LOOKED_UP = 200
_OPENING_LINES = 8


@dataclass(frozen=True)
class Candidate:
    """The `numbers` of a passage's lines among all the `lines` of its call."""

    call: FoundCall
    lines: Sequence[Line]
    numbers: range
    named: Presence

    @property
    def is_english(self) -> bool:
        return is_english(" ".join(self.lines[number].text for number in self.numbers))


def candidates(
    finder: Finder, tenant: str, question: Question, only: SearchFilter, limit: int
) -> list[Candidate]:
    """Return search's best first. A name spelt otherwise counts only if no call has it as asked."""
    mentions = question.mentions
    read: dict[str, tuple[list[Line], Presence | None]] = {}
    kept: dict[tuple[str, range], Candidate] = {}
    exact: list[Candidate] = []
    for query, among, is_enough in _searches(finder, tenant, question.text, mentions, only):
        found = [] if question.has_subject else _openings(finder, tenant, among)
        found = found or finder.candidates(tenant, query, among, _SEARCHED if mentions else limit)
        calls = finder.calls(tenant, {job for job, _ in found}, among)
        for job, passage in found:
            if job not in calls or len(exact) == limit:  # A call may just have been erased.
                continue
            if job not in read:
                lines = finder.lines(tenant, job)
                read[job] = lines, presence(mentions, calls[job], lines)
            lines, named = read[job]
            if named and (numbers := _place(passage, lines)):
                kept[job, numbers] = Candidate(calls[job], lines, numbers, named)
                exact = [each for each in kept.values() if each.named.is_exact]
        if len(exact) == limit or (exact and is_enough):
            break
    return exact or list(kept.values())[:limit]


def _openings(finder: Finder, tenant: str, among: SearchFilter) -> list[tuple[str, Passage]]:
    """Return how the calls of a narrow filter begin, for a question with nothing to search for."""
    if not among.given:  # An access limit alone chooses no call to ask about.
        return []
    jobs = finder.store.search.narrow(tenant, among).jobs or ()
    begun = ((job, tuple(finder.lines(tenant, job)[:_OPENING_LINES])) for job in jobs[:_SEARCHED])
    return [(job, Passage(lines)) for job, lines in begun if lines]


def _searches(
    finder: Finder, tenant: str, question: str, mentions: Mentions, only: SearchFilter
) -> Iterator[tuple[str, SearchFilter, bool]]:
    """Yield queries and filters, and whether no later search is needed if this one finds a call."""
    if ids := _calls_with(finder, tenant, mentions, only):
        yield _topic(question, mentions), replace(only, id=ids), len(ids) <= _SEARCHED
    if dated := within_the_date(only, question, datetime.now(UTC)):
        yield question, dated, mentions.is_about_calling
    yield question, only, True


def _calls_with(finder: Finder, tenant: str, mentions: Mentions, only: SearchFilter) -> list[str]:
    """Look the named things up by themselves, since many calls on the same subject outrank them."""
    among = replace(only, speaker=None, role=None)
    fewest: list[str] = []
    for phrase, is_person in list(_phrases(mentions))[:_MOST_LOOKUPS]:
        found, is_all = _look_up(finder, tenant, phrase, among)
        if found and is_all:
            fewest, among = found, replace(among, id=found)
            if len(found) <= _SEARCHED:
                break
        # Any of a person's many calls may answer, but only the nearest of those that name a town.
        elif is_person and not fewest:
            fewest = found
    return fewest


def _look_up(
    finder: Finder, tenant: str, phrase: str, only: SearchFilter
) -> tuple[list[str], bool]:
    """Return calls that may have a phrase, and whether no others do."""
    index = finder.store.search
    needed = [choice for term in parse_query(f'"{phrase}"').quoted for choice in term.lookups]
    ids = index.matching(needed, index.narrow(tenant, only), _LOOKED_UP) if needed else []
    jobs = {job for job, _ in index.passages(tenant, ids).values()}
    spoken = (found.call for found in finder.calls(tenant, jobs, only).values())
    described = finder.store.call_details.mentioning(tenant, phrase, only, _LOOKED_UP)
    return sorted({*spoken, *described}), max(len(ids), len(described)) < _LOOKED_UP


def _phrases(mentions: Mentions) -> Iterator[tuple[str, bool]]:
    """Yield each with whether it is a person's name."""
    yield from ((name.text, name.is_person) for name in mentions.names)
    long = (number for number in mentions.numbers if len("".join(number.groups)) > 2)
    yield from ((number.text, False) for number in long)


def _topic(question: str, mentions: Mentions) -> str:
    """Leave people's names out, or the line with the name would outrank that with the answer."""
    topic = question
    for name in mentions.names:
        if name.is_person:
            topic = re.sub(rf"{re.escape(name.text)}(['’]s)?", "the customer", topic)
    return topic


def _place(passage: Passage, lines: Sequence[Line]) -> range | None:
    """Return None if the call has been corrected since the passage was read."""
    if passage.lines[0] not in lines:
        return None
    first = lines.index(passage.lines[0])
    return range(first, min(first + len(passage.lines), len(lines)))
