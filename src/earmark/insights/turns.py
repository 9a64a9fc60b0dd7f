"""How speakers take turns. Each function takes a call's utterances in order of start time."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from earmark.insights.speech import Stretch, Utterance

HOLD_SECONDS = 20.0
_MONOLOGUE_PAUSE = 3.0
# People often start together, or just before the other has finished. Neither is an interruption.
_INTERRUPTION_MARGIN = 0.5

BySpeaker = Iterator[tuple[str, Stretch]]


def monologues(utterances: Sequence[Utterance]) -> BySpeaker:
    """Yield each run of utterances with no long pause, and only back-channels from the others."""
    runs: dict[str, Stretch] = {}
    spoke_until: dict[str, float] = {}
    for each in utterances:
        start = each.start
        if run := runs.get(each.speaker):
            is_answered = max(spoke_until.values(), default=0) > run[1]
            if is_answered or start - run[1] >= _MONOLOGUE_PAUSE:
                yield each.speaker, run
            else:
                start = run[0]
        runs[each.speaker] = start, each.end
        if not each.is_brief:
            spoke_until[each.speaker] = each.end
    yield from runs.items()


def interruptions(utterances: Sequence[Utterance]) -> BySpeaker:
    """Yield each speaker who started over another, with the time for which both went on."""
    floor: Utterance | None = None
    for each in utterances:
        if each.is_brief:
            continue
        if floor and _is_in_the_middle(floor, each.start):
            yield each.speaker, (each.start, min(each.end, floor.end))
        if floor is None or each.end > floor.end:
            floor = each


def responses(utterances: Sequence[Utterance]) -> BySpeaker:
    """Yield each speaker who took the turn, with the gap before it. An early start has no gap."""
    floor: Utterance | None = None
    for each in utterances:
        if floor and each.end <= floor.end:
            continue
        if floor and floor.speaker != each.speaker and each.start - floor.end < HOLD_SECONDS:
            yield each.speaker, (min(floor.end, each.start), each.start)
        floor = each


def overlaps(utterances: Sequence[Utterance]) -> list[Stretch]:
    """Return the stretches in which two or more speak at once."""
    found: list[Stretch] = []
    busy_until = 0.0
    for start, end in sorted(stretch for each in utterances for stretch in each.speech):
        if start < busy_until:
            both_until = min(end, busy_until)
            if found and start <= found[-1][1]:
                found[-1] = found[-1][0], max(found[-1][1], both_until)
            else:
                found.append((start, both_until))
        busy_until = max(busy_until, end)
    return found


def _is_in_the_middle(utterance: Utterance, time: float) -> bool:
    if min(time - utterance.start, utterance.end - time) < _INTERRUPTION_MARGIN:
        return False
    _, end = utterance.speech[bisect_right(utterance.speech, (time, math.inf)) - 1]
    return time < end
