"""Compute the figures of a call from its transcript. docs/insights.md defines each of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from earmark.domain.figures import Figures, Span, Spans, Talk
from earmark.domain.redaction import LABEL
from earmark.domain.speakers.roles import Role
from earmark.domain.transcript import Transcript
from earmark.insights import turns
from earmark.insights.speech import Line, Stretch, joined, lines_of, total, utterances_of

_SILENCE_SECONDS = 2.0


@dataclass
class _Observed:
    """All that one speaker did."""

    lines: list[Line] = field(default_factory=list)
    speech: list[Stretch] = field(default_factory=list)
    monologues: list[Stretch] = field(default_factory=list)
    interruptions: list[Stretch] = field(default_factory=list)
    responses: list[Stretch] = field(default_factory=list)


def figures_of(transcript: Transcript) -> Figures:
    """Measure a call from each segment's `speech`, or else from its word times.

    If a segment has neither, only the call's length is known: segment bounds include pauses.
    """
    holders: dict[Role, list[str]] = defaultdict(list)
    for speaker in transcript.speakers:
        if speaker.role:
            holders[speaker.role].append(speaker.label)
    lines = lines_of(transcript.segments)
    if lines is None:
        unknown = {speaker.label: Talk(speaker.role) for speaker in transcript.speakers}
        return Figures(transcript.duration, unknown, {role: Talk(role) for role in holders})

    observed = {speaker.label: _Observed() for speaker in transcript.speakers}
    for line in lines:
        if line.segment.speaker:
            observed[line.segment.speaker].lines.append(line)
    overlap = _observe_turns(observed)
    all_talk = sum(total(each.speech) for each in observed.values())
    # On one channel, only one of two simultaneous voices is transcribed.
    is_separate = len({segment.channel for segment in transcript.segments} - {None}) > 1

    def talk(role: Role | None, labels: Sequence[str]) -> Talk:
        found = _talk(role, [observed[label] for label in labels], all_talk)
        return found if is_separate else replace(found, interruptions=None, interrupted_at=None)

    speakers = {each.label: talk(each.role, [each.label]) for each in transcript.speakers}
    roles = {
        role: speakers[labels[0]] if len(labels) == 1 else talk(role, labels)
        for role, labels in holders.items()
    }
    speech = joined(stretch for line in lines for stretch in line.speech)
    # Among speakers, a line that has none is an announcement, which does not end a hold.
    people = joined(stretch for each in observed.values() for stretch in each.speech) or speech
    ends = [(0.0, 0.0), *speech, (transcript.duration, transcript.duration)]
    return Figures(
        transcript.duration,
        speakers,
        roles,
        silence=_spans(_gaps(ends, _SILENCE_SECONDS)),
        holds=_spans(_gaps(people, turns.HOLD_SECONDS)),
        overlap=_spans(overlap) if is_separate else None,
    )


def _observe_turns(observed: dict[str, _Observed]) -> list[Stretch]:
    """Fill in what follows from each speaker's lines, and return the overlaps."""
    utterances = [u for label, each in observed.items() for u in utterances_of(label, each.lines)]
    utterances.sort(key=lambda each: (each.start, -each.end))
    for each in utterances:
        observed[each.speaker].speech += each.speech
    for label, stretch in turns.monologues(utterances):
        observed[label].monologues.append(stretch)
    for label, stretch in turns.interruptions(utterances):
        observed[label].interruptions.append(stretch)
    for label, stretch in turns.responses(utterances):
        observed[label].responses.append(stretch)
    return turns.overlaps(utterances)


def _talk(role: Role | None, group: Sequence[_Observed], all_talk: float) -> Talk:
    seconds = sum(total(each.speech) for each in group)
    monologue = _longest(stretch for each in group for stretch in each.monologues)
    interruptions = sorted(stretch for each in group for stretch in each.interruptions)
    responses = [stretch for each in group for stretch in each.responses]
    return Talk(
        role,
        talk_seconds=round(seconds, 3),
        share=round(seconds / all_talk, 4) if all_talk else None,
        words_per_minute=_pace(group),
        longest_monologue_seconds=round(monologue.seconds, 3) if monologue else 0.0,
        longest_monologue=monologue,
        interruptions=len(interruptions),
        interrupted_at=_spans(interruptions).spans,
        response_seconds=round(total(responses) / len(responses), 3) if responses else None,
        slowest_response=_longest(responses),
    )


def _pace(group: Sequence[_Observed]) -> float | None:
    """Return words a minute. One label replaces many words, so redacted lines are left out."""
    words, seconds = 0, 0.0
    for each in group:
        whole = [x for x in each.lines if x.seconds and not LABEL.search(x.segment.text)]
        words += sum(line.words for line in whole)
        seconds += total(joined(stretch for line in whole for stretch in line.speech))
    return round(60 * words / seconds, 1) if seconds else None


def _gaps(speech: Sequence[Stretch], shortest: float) -> list[Stretch]:
    return [(end, start) for (_, end), (start, _) in pairwise(speech) if start - end >= shortest]


def _longest(stretches: Iterable[Stretch]) -> Span | None:
    longest = max(stretches, key=lambda stretch: stretch[1] - stretch[0], default=None)
    return Span(*longest) if longest else None


def _spans(stretches: Sequence[Stretch]) -> Spans:
    return Spans(round(total(stretches), 3), tuple(Span(*stretch) for stretch in stretches))
