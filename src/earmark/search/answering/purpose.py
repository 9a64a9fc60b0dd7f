"""Answering "What did Ada Byron want?", which has no subject that the models could look for."""

from collections.abc import Iterator, Sequence

import regex

from earmark.domain.search import Line
from earmark.redaction.words.vocabulary import LEAD_IN, words
from earmark.search.answering.candidates import Candidate
from earmark.search.answering.dialogue import Mark
from earmark.search.answering.plausibility import whole_words
from earmark.search.answering.questions import Wanted
from earmark.search.answering.reading import Finding, Reading
from earmark.search.answering.speakers import speakers_called
from earmark.search.matching import is_wanted
from earmark.search.words import is_common

OPENING_LINES = 30
_MOST_WORDS = 12
_SCORE = 0.5  # No model has an opinion of it.
_LOWER_CASE_WORD = regex.compile(r"(?<![\w'’])\p{Ll}+")
_FIRST_PERSON = regex.compile(r"(?i)\b(?<!(?:how|what) (?:can|may) )(?:I|my|me|we|our)\b")
_COURTESY = LEAD_IN | words("""
    afternoon again am assist call called calling day doing evening fine good great hear help here
    holding last much morning name not speaking thank thanks today too very waiting welcome
""")


def purposes(reading: Reading, candidates: Sequence[Candidate]) -> list[Finding]:
    """Return, for each call, the first thing that its caller says beyond a greeting."""
    if reading.least_score > _SCORE:
        return []
    wants_words = reading.question.wanted is not Wanted.LINES
    calls = {each.call.job: each for each in candidates}.values()
    findings = []
    for candidate in [each for each in calls if not _names_the_agent(each)] or calls:
        # "Which calls mention Lisbon?" is better answered by the line that does.
        named = [] if wants_words else [heard.line for heard in candidate.named.names]
        lines = (n for n in (*named, *_substantial(candidate)) if n is not None)
        number = next((n for n in lines if is_wanted(candidate.lines[n], reading.only)), None)
        if number is not None:
            span = _wish(reading, candidate.lines[number].text) if wants_words else (0, 0)
            findings.append(Finding(candidate, [Mark(number, *span)], _SCORE))
    return findings


def _wish(reading: Reading, text: str) -> tuple[int, int]:
    """Mark the whole of a short line, and in a longer one what the reader is sure of."""
    if len(text.split()) <= _MOST_WORDS:
        return whole_words(text, 0, len(text))
    spans = reading.reader.read("What does the caller want?", text, [(0, len(text))])
    return next((whole_words(text, s.start, s.end) for s in spans if s.margin > 0), (0, 0))


def _substantial(candidate: Candidate) -> Iterator[int]:
    return (n for n, line in enumerate(candidate.lines[:OPENING_LINES]) if is_a_request(line))


def is_a_request(line: Line) -> bool:
    """Tell whether a line is the caller's, and says more than a greeting."""
    # Without roles, "You're through to accounts" is told from a request by its pronouns.
    is_the_callers = line.role == "customer" if line.role else _FIRST_PERSON.search(line.text)
    return bool(is_the_callers) and len(subject_words(line.text)) > 1


def subject_words(text: str) -> set[str]:
    """Return the words that are neither names, stop words nor courtesy."""
    return {word for word in _LOWER_CASE_WORD.findall(text) if not is_common(word)} - _COURTESY


def _names_the_agent(candidate: Candidate) -> bool:
    agents = {line.speaker for line in candidate.lines if line.role == "agent"}
    return any(agents & speakers_called(heard, candidate.lines) for heard in candidate.named.names)
