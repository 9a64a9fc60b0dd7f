"""Tell channels that hold different parties from channels that hold one signal."""

import numpy as np
from numpy.typing import NDArray

from earmark.audio.survey import FRAME_SECONDS, SILENCE_DB, Levels, Survey

_INAUDIBLE_DB = -80.0
_TOO_LOUD_FOR_HISS_DB = -35.0
_ABOVE_FLOOR_DB = 10.0
# A channel that never comes this near the loudest holds only what leaked from it.
_LEAK_DB = 30.0
_UNRELATED = 0.1
# How far the balance swings between two parties: on separate lines, and with heavy crosstalk.
_CLEAN_SWING_DB = 40.0
_CROSSTALK_SWING_DB = 15.0
# And how much of the sound has to lie at the ends of that swing.
_CLEAN_SHARE = 0.1
_CROSSTALK_SHARE = 0.75
_TURN_FRAMES = 2
# With its echo removed, a party keeps its own level and stands well above the other side.
_KEPT_DB = 2.0
_ALONE_DB = 15.0
_CONVERSATION_SECONDS = 10.0


def audible_channels(levels: Levels) -> list[int]:
    """List the channels that carry more than silence, steady hiss or crosstalk."""
    loudest = levels.max(axis=0)
    return [
        channel
        for channel, own in enumerate(levels)
        if own.max() > _INAUDIBLE_DB
        and own.max() > min(np.percentile(own, 20) + _ABOVE_FLOOR_DB, _TOO_LOUD_FOR_HISS_DB)
        and ((own - loudest)[_active(own)] > -_LEAK_DB).sum() >= _TURN_FRAMES
    ]


def are_unrelated(survey: Survey, a: int, b: int) -> bool:
    """Return whether two channels share no signal, even if both sound all the time."""
    return max(survey.explained(a, by=b), survey.explained(b, by=a)) < _UNRELATED


def take_turns(a: Levels, b: Levels) -> bool:
    """Return whether the balance between two channels swings from one to the other, as in a call.

    One signal keeps its balance however it is panned, delayed or coded. Only the swing counts, so
    one side may be far louder than the other.
    """
    active_a, active_b = _active(a) | _alone(a, b), _active(b) | _alone(b, a)
    leads_a, leads_b = (a - _held(b))[active_a], (b - _held(a))[active_b]
    if min(len(leads_a), len(leads_b)) < _TURN_FRAMES:
        return False
    best_a, best_b = _sustained(leads_a), _sustained(leads_b)
    swing = best_a + best_b
    active = active_a | active_b
    if swing >= _CLEAN_SWING_DB:
        # A jingle or hold music on both sides may fill most of a call.
        alone = [
            int((leads > min(best - swing / 4, _CLEAN_SWING_DB / 2)).sum())
            for leads, best in ((leads_a, best_a), (leads_b, best_b))
        ]
        if (
            sum(alone) >= _CLEAN_SHARE * active.sum()
            or min(alone) * FRAME_SECONDS >= _CONVERSATION_SECONDS
        ):
            return True
    # Music and rooms swing too, but mostly stay near the middle, while a call stays at the ends.
    off_centre = np.abs((a - b)[active] - (best_a - best_b) / 2)
    return (
        swing >= _CROSSTALK_SWING_DB and float((off_centre > swing / 4).mean()) >= _CROSSTALK_SHARE
    )


def speaks_alone(cleaned: Levels, recorded: Levels) -> list[bool]:
    """Tell for each of two channels whether it has turns of its own once the echo is removed."""
    is_kept = cleaned > recorded - _KEPT_DB
    is_alone = is_kept & (cleaned > cleaned[::-1] + _ALONE_DB)
    return [
        bool((alone & _active(own)).sum() >= _TURN_FRAMES)
        for alone, own in zip(is_alone, recorded, strict=True)
    ]


def _active(levels: Levels) -> NDArray[np.bool_]:
    audible = levels[levels > SILENCE_DB + 1]
    if not len(audible):
        return np.zeros(len(levels), dtype=np.bool_)
    # A steady sound never rises above its own floor.
    threshold = min(float(np.percentile(audible, 10)) + _ABOVE_FLOOR_DB, float(audible.max()) - 3)
    return levels >= threshold


def _alone(own: Levels, other: Levels) -> NDArray[np.bool_]:
    """Mark the frames where only this side is audible, even if a jingle raised its noise floor."""
    threshold: Levels = np.maximum(_held(other) + _LEAK_DB, own.max() - _LEAK_DB)
    return own > threshold


def _held(levels: Levels) -> Levels:
    """Hold each level for one more frame, so that a side's echo is not taken for a reply."""
    held = levels.copy()
    held[1:] = np.maximum(levels[1:], levels[:-1])
    return held


def _sustained(leads: Levels) -> float:
    """Return the greatest lead that lasts longer than a click."""
    return float(np.sort(leads)[-max(_TURN_FRAMES, len(leads) // 500)])
