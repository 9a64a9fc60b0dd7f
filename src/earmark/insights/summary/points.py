"""The lines that a summary is made of, and the words that stand for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from earmark.domain.search import Line
from earmark.domain.summaries import Point, Summary
from earmark.insights.summary.cues import INTRODUCTION
from earmark.redaction.words.vocabulary import BACKCHANNEL

_MOST_CHARACTERS = 160
_FILLERS = "|".join(sorted(BACKCHANNEL | {"and", "hello", "hey", "hi", "so", "then", "well"}))
_LEAD_IN = re.compile(rf"(?:(?:{_FILLERS}|hi there|good (?:morning|afternoon))[,.!]? )+", re.I)


@dataclass(frozen=True)
class Choice:
    """The number of a statement, from 0, and what the summary says about it."""

    line: int
    text: str

    def point(self, lines: Sequence[Line]) -> Point:
        line = lines[self.line]
        return Point(self.text, line.start, line.end, line.speaker, line.text)


@dataclass(frozen=True)
class Choices:
    reason: Choice | None = None
    outcome: Choice | None = None
    promises: tuple[Choice, ...] = ()

    def summary(self, lines: Sequence[Line]) -> Summary:
        return Summary(
            self.reason.point(lines) if self.reason else None,
            self.outcome.point(lines) if self.outcome else None,
            tuple(promise.point(lines) for promise in self.promises),
        )


def shortened(text: str, sentence: int, cue: int) -> str:
    """Return the text from a sentence on, or from its cue if a name or much else comes first."""
    before = text[sentence:cue].lower()
    is_late = len(before) > _MOST_CHARACTERS / 2 or INTRODUCTION.search(before)
    text = text[cue if is_late else sentence :]
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :]
    if len(text) > _MOST_CHARACTERS:
        fitting = text[:_MOST_CHARACTERS]
        text = (fitting.rpartition(" ")[0] or fitting[:-1]).rstrip(",;:") + "…"
    return text[:1].upper() + text[1:]
