"""Picking the lines that give a call's reason, its outcome and its promises, without a model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from earmark.domain.search import Line
from earmark.domain.speakers.roles import has_cue
from earmark.domain.summaries import MAX_PROMISES
from earmark.insights.summary import cues
from earmark.insights.summary.points import Choice, Choices, shortened
from earmark.search.answering.purpose import OPENING_LINES, is_a_request, subject_words
from earmark.search.negation import Negation
from earmark.search.numbers import with_digits
from earmark.search.spoken import read
from earmark.search.words import stems

_SENTENCE = re.compile(r"\S.*?(?:(?<!\b[ap]\.m)(?<!\bmr)(?<!\bmrs)(?<!\bdr)[.?!]+(?=\s)|\Z)", re.S)
_CLOSING_LINES = 8
# How many of the caller's lines may come before the one that states the request outright.
_PREAMBLE_LINES = 2


@dataclass(frozen=True)
class _Cue:
    """A cue in the line of that number. `sentence` and `at` are offsets in the line."""

    line: int
    sentence: int
    at: int


def extract(lines: Sequence[Line], is_english: bool) -> Choices:
    """Choose among a call's statements. In other languages, only a reason is looked for."""

    def choice(cue: _Cue) -> Choice:
        return Choice(cue.line, shortened(lines[cue.line].text, cue.sentence, cue.at))

    reason = _reason(lines) if is_english else _foreign_reason(lines)
    if not is_english:
        return Choices(choice(reason) if reason else None)
    if reason:
        lines = _with_roles(lines, lines[reason.line])
    first = reason.line + 1 if reason else 0
    replies = [n for n in range(first, len(lines)) if _may_be_the_agents(lines[n])]
    promises = _promises(lines, replies)
    outcome = _outcome(lines, replies, reason, promises)
    return Choices(
        choice(reason) if reason else None,
        choice(outcome) if outcome else None,
        tuple(map(choice, promises)),
    )


def _reason(lines: Sequence[Line]) -> _Cue | None:
    """Prefer an outright request to the first thing that the caller says beyond a greeting."""
    first: int | None = None
    is_greeted = is_invited = is_outbound = False
    for number, line in enumerate(lines[:OPENING_LINES]):
        text = _lower(line)
        if first is not None and (
            line.speaker != lines[first].speaker or number > first + _PREAMBLE_LINES
        ):
            break
        if has_cue("announcement", text) or cues.NO_SUBJECT.search(text):
            continue
        invites = line.role != "customer" and has_cue("offer", text)
        is_reply = not invites and (line.role == "customer" if line.role else is_invited)
        if stated := _request(line, may_ask=is_reply and first is None and not is_outbound):
            return _Cue(number, _sentence_at(text, stated.start()), stated.start())
        is_invited = is_invited or invites
        is_outbound = not is_invited and (
            is_outbound or (line.role != "customer" and has_cue("outbound", text))
        )
        is_callers = not is_outbound and (is_reply or (is_greeted and is_a_request(line)))
        if first is None and is_callers and not invites and _has_a_subject(line):
            first = number
        is_greeted = is_greeted or bool(cues.GREETING.search(text)) or has_cue("welcome", text)
    return None if first is None else _Cue(first, 0, 0)


def _request(line: Line, may_ask: bool) -> re.Match[str] | None:
    """Find where a line says outright what the call is for. An agent does so on an outbound one."""
    text = _lower(line)
    found = (
        cues.CALLS_ABOUT.search(text)
        or (line.role != "agent" and cues.REQUEST.search(text))
        or (may_ask and cues.ASKS_FOR.search(text))
    )
    return found if found and subject_words(text[found.end() :]) else None


def _has_a_subject(line: Line) -> bool:
    text = _lower(line)
    is_agents = not line.role and (cues.APOLOGY.search(text) or has_cue("identity", text))
    return len(subject_words(line.text)) > 1 and not (is_agents or cues.INTRODUCTION.search(text))


def _foreign_reason(lines: Sequence[Line]) -> _Cue | None:
    for number, line in enumerate(lines[:OPENING_LINES]):
        if line.role != "agent" and any(has_cue(cue, line.text) for cue in ("reason", "request")):
            return _Cue(number, 0, 0)
    return None


def _with_roles(lines: Sequence[Line], request: Line) -> Sequence[Line]:
    """Take whoever made the request for the customer, if the call has speakers but no roles."""
    speakers = {line.speaker for line in lines}
    may_be_outbound = cues.CALLS_ABOUT.search(_lower(request)) and "my" not in stems(request.text)
    if (
        any(line.role for line in lines)
        or len(speakers) != 2
        or None in speakers
        or may_be_outbound
    ):
        return lines
    return [
        replace(line, role="customer" if line.speaker == request.speaker else "agent")
        for line in lines
    ]


def _may_be_the_agents(line: Line) -> bool:
    return line.role == "agent" if line.role else not cues.MINE.search(_lower(line))


def _promises(lines: Sequence[Line], replies: Sequence[int]) -> list[_Cue]:
    """List the last few promises. One that is repeated word for word counts once."""
    found: dict[frozenset[str], _Cue] = {}
    for number in replies:
        line = lines[number]
        wordings = cues.AGENTS_PROMISE if line.role == "agent" else cues.PROMISE
        cue = next(_stated(lines, [number], wordings), None)
        if cue and not has_cue("announcement", line.text):
            found.setdefault(frozenset(stems(line.text[cue.at :])), cue)
    return list(found.values())[-MAX_PROMISES:]


def _outcome(
    lines: Sequence[Line], replies: Sequence[int], reason: _Cue | None, promises: Sequence[_Cue]
) -> _Cue | None:
    """Prefer what was done or refused, then an answer, then what was promised or offered."""
    request = _lower(lines[reason.line])[reason.at :] if reason else ""
    subject = _subject(request)

    def is_on_the_subject(cue: _Cue) -> bool:
        return not subject.isdisjoint(_subject(_lower(lines[cue.line])))

    closing = [number for number in replies if number >= len(lines) - _CLOSING_LINES]
    done = [*_stated(lines, replies, cues.DONE), *_stated(lines, closing, cues.TRANSFERRED)]
    refused = list(_stated(lines, replies, cues.REFUSED, is_negative=True))
    offers = [c for c in _stated(lines, replies, cues.OFFER) if not _is_declined(lines, c.line)]
    arranged = sorted([*promises, *offers], key=lambda cue: cue.line)
    if refused and not any(cue.line > refused[-1].line for cue in done):
        # A refusal that is followed by a remedy is not how the call ended.
        remedies = [cue for cue in arranged if cue.line > refused[-1].line]
        return next(iter(remedies), refused[-1])
    if done:
        return max(done, key=lambda cue: (is_on_the_subject(cue), cue.line))
    if cues.WANTS_TO_KNOW.search(request):
        answers = filter(is_on_the_subject, _stated(lines, replies, cues.ANSWERED))
        if given := [cue for cue in answers if not _is_about_the_call(lines[cue.line])]:
            return max(given, key=lambda cue: _has_a_figure(lines[cue.line]))
    last = range(max(0, len(lines) - _CLOSING_LINES), len(lines))
    return next(chain(arranged, _stated(lines, last, cues.NOT_INTERESTED, is_negative=True)), None)


def _has_a_figure(line: Line) -> bool:
    return any(map(str.isdigit, with_digits(line.text)))


def _is_about_the_call(line: Line) -> bool:
    text = _lower(line)
    return bool(cues.SMALL_TALK.search(text)) or has_cue("closing", text)


def _is_declined(lines: Sequence[Line], offer: int) -> bool:
    answers = (line for line in lines[offer + 1 : offer + 4] if line.role != "agent")
    return any(cues.DECLINES.search(_lower(line)) for line in islice(answers, 1))


def _stated(
    lines: Sequence[Line], numbers: Sequence[int], cue: re.Pattern[str], is_negative: bool = False
) -> Iterator[_Cue]:
    """Yield the cues that are said as a fact: not asked, doubted, conditional or negated."""
    for number in numbers:
        for sentence in _SENTENCE.finditer(_lower(lines[number])):
            if (found := cue.search(sentence[0])) and _is_a_fact(found, is_negative):
                yield _Cue(number, sentence.start(), sentence.start() + found.start())


def _is_a_fact(cue: re.Match[str], is_negative: bool) -> bool:
    sentence = cue.string
    # Without punctuation, a statement may run on into "is there anything else".
    rest = cues.ANYTHING_ELSE.split(sentence[cue.end() :], maxsplit=1)[0]
    is_unpunctuated = not sentence.endswith((".", "!"))
    if rest.endswith("?") or (is_unpunctuated and cues.QUESTION.search(sentence)):
        return False
    if cues.DOUBT.search(sentence, 0, cue.start()) or cues.CONDITION.search(rest):
        return False
    if cue.re is cues.DONE and cues.AWAITED.search(sentence, 0, cue.start()):
        return False
    words = (word for word in read(sentence) if cue.start() <= word.start < cue.end())
    return is_negative or all(word.negation is Negation.NONE for word in words)


def _sentence_at(text: str, offset: int) -> int:
    return max(each.start() for each in _SENTENCE.finditer(text) if each.start() <= offset)


def _subject(text: str) -> set[str]:
    return stems(" ".join(subject_words(text)))


def _lower(line: Line) -> str:
    """Return the text in lower case. Its offsets stay, which "İ" alone would shift."""
    return line.text.replace("İ", "I").lower().replace("’", "'")
