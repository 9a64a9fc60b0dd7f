"""Evaluating a rule's condition on one call."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from math import inf
from typing import Any

from earmark.domain.calls import filter_value
from earmark.domain.embedding import Embedder
from earmark.domain.figures import FIGURES, Figures
from earmark.domain.rules import Condition, Evidence, Outcome
from earmark.domain.speakers.roles import Role
from earmark.domain.transcript import Transcript
from earmark.insights.figures import figures_of
from earmark.insights.phrases.finding import PhraseFinder
from earmark.insights.phrases.meaning import LEAST_SIMILARITY, Meanings, sentences
from earmark.insights.phrases.turns import Turn, turns_of

MAX_EVIDENCE = 20
MAX_EVIDENCE_FOR_A_CONDITION = 5
_UNKNOWN = Outcome(None)


class Subject:
    """A call to evaluate. Its words and figures are worked out when first needed, once for all."""

    def __init__(
        self,
        transcript: Transcript,
        metadata: Mapping[str, Any],
        embedder: Embedder | None = None,
    ) -> None:
        self.transcript = transcript
        self.metadata = metadata
        self.meanings = None if embedder is None else Meanings(embedder)

    @cached_property
    def figures(self) -> Figures:
        return figures_of(self.transcript)

    @cached_property
    def turns(self) -> list[Turn]:
        return turns_of(self.transcript.segments)


class Matcher:
    """A condition, compiled once for many calls. Threads may share it.

    The evidence shows why the outcome is what it is, so a rule that fails has evidence too.
    """

    def __init__(self, condition: Condition) -> None:
        self.condition = condition
        self._finder = PhraseFinder(condition.phrases)
        self._all = [Matcher(each) for each in condition.all]
        self._any = [Matcher(each) for each in condition.any]
        self._not = Matcher(condition.not_) if condition.not_ else None

    def evaluate(self, subject: Subject) -> Outcome:
        condition = self.condition
        for key, values in condition.metadata.items():
            if filter_value(subject.metadata.get(key)) not in values:
                return Outcome(False)
        parts = [_figure(condition, condition.figure, subject.figures)] if condition.figure else []
        if self._all:
            parts.append(_joined(self._all, subject, decisive=False))
        if self._any:
            parts.append(_joined(self._any, subject, decisive=True))
        if self._not:
            parts.append(_opposite(self._not.evaluate(subject)))
        has_failed = any(part.matched is False for part in parts)
        if condition.phrases and not (condition.meaning and has_failed):
            said = self._said(subject)
            parts.insert(0, said if condition.said else _opposite(said))
        return _combined(parts, decisive=False)

    def _said(self, subject: Subject) -> Outcome:
        if (role := self.condition.role) is None:
            return self._said_in(subject.turns, subject)
        roles = {speaker.label: speaker.role for speaker in subject.transcript.speakers}
        if role not in roles.values():
            return _UNKNOWN

        def said_by(holder: Role | None) -> Outcome:
            turns = [t for t in subject.turns if t.speaker and roles[t.speaker] == holder]
            return self._said_in(turns, subject)

        said = said_by(role)
        # A speaker without a role may be a second agent, or the first one taken for another voice.
        return _UNKNOWN if said.matched is False and said_by(None).matched else said

    def _said_in(self, turns: Sequence[Turn], subject: Subject) -> Outcome:
        condition = self.condition
        window = _window(condition, subject.transcript.duration)
        turns = [turn for turn in turns if _overlaps(turn, window)]
        evidence = _first(each for each in self._finder.find(turns) if _overlaps(each, window))
        if not evidence and condition.meaning:
            if subject.meanings is None:
                return _UNKNOWN
            evidence = _first(_meant(condition.phrases, turns, window, subject.meanings))
        return Outcome(bool(evidence), evidence)


saved_matcher = lru_cache(maxsize=1024)(Matcher)
"""Return the matcher of a saved rule's condition, which is compiled only once."""


def _meant(
    phrases: Sequence[str], turns: Sequence[Turn], window: tuple[float, float], meanings: Meanings
) -> Iterator[Evidence]:
    for turn in turns:
        for start, end in sentences(turn):
            if _overlaps(line := turn.evidence(start, end), window) and (
                meanings.similarity(turn.text[start:end], phrases) >= LEAST_SIMILARITY
            ):
                yield line


def _window(condition: Condition, duration: float) -> tuple[float, float]:
    if condition.within is None:
        return -inf, inf
    is_start = condition.of == "start"
    return (-inf, condition.within) if is_start else (duration - condition.within, inf)


def _overlaps(stretch: Turn | Evidence, window: tuple[float, float]) -> bool:
    return (stretch.start or 0) <= window[1] and (stretch.end or 0) >= window[0]


def _figure(condition: Condition, name: str, figures: Figures) -> Outcome:
    figure = FIGURES[name]
    if (value := figure.value(figures)) is None:
        return _UNKNOWN
    above, below = condition.above, condition.below
    matched = (above is None or value > above) and (below is None or value < below)
    labels = [label for label, talk in figures.speakers.items() if talk.role == figure.role]
    speaker = labels[0] if figure.role and len(labels) == 1 else None
    longest = sorted(figure.spans(figures), key=lambda span: -span.seconds)
    evidence = _first(Evidence(s.start, s.end, speaker, None, name, value) for s in longest)
    return Outcome(matched, evidence or (Evidence(speaker=speaker, figure=name, value=value),))


def _first(evidence: Iterable[Evidence]) -> tuple[Evidence, ...]:
    kept = islice(evidence, MAX_EVIDENCE_FOR_A_CONDITION)
    return tuple(sorted(kept, key=lambda each: each.start or 0))


def _opposite(outcome: Outcome) -> Outcome:
    return outcome if outcome.matched is None else Outcome(not outcome.matched, outcome.evidence)


def _joined(matchers: Sequence[Matcher], subject: Subject, *, decisive: bool) -> Outcome:
    """Evaluate all parts for their evidence, but embed nothing once the result is certain."""
    parts = [each.evaluate(subject) for each in matchers if not each.condition.uses_meaning]
    for each in matchers:
        if each.condition.uses_meaning and not any(part.matched is decisive for part in parts):
            parts.append(each.evaluate(subject))
    return _combined(parts, decisive=decisive)


def _combined(parts: Sequence[Outcome], *, decisive: bool) -> Outcome:
    """Apply three-valued logic: one false part decides "and", and one true part decides "or"."""
    deciding = [part for part in parts if part.matched is decisive]
    if not deciding and any(part.matched is None for part in parts):
        return _UNKNOWN
    evidence: dict[object, Evidence] = {}
    for each in (each for part in deciding or parts for each in part.evidence):
        # Two conditions may quote the same place, one of them at greater length.
        evidence.setdefault((each.start, each.speaker, each.figure), each)
    shown = tuple(evidence.values())[:MAX_EVIDENCE]
    return Outcome(decisive if deciding else not decisive, shown)
