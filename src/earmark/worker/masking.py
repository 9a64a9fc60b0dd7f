"""Keeping text from the store until it is known to hold no part of a card number.

A held step is never saved, so a job resumes from before the number and transcribes all of it again.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from earmark.domain.engine import SETTLED_SECONDS, Progress
from earmark.domain.transcript import Segment
from earmark.redaction.cards import REACH_SECONDS, Span, mask_cards, matters_until

# A recording that is all numbers must still be checkpointed, and be preempted for other tenants.
MAX_HELD_STEPS = 20
MAX_HELD_SECONDS = 600
_DOUBTFUL = "masked_seconds"


class CardGate:
    def __init__(self, saved: Mapping[str, Any] | None) -> None:
        self._doubtful: list[Span] = [(a, b) for a, b in (saved or {}).get(_DOUBTFUL, ())]
        self._held: list[Segment] = []
        self._held_steps: list[float] = []
        self._open_until = float("-inf")

    def admit(self, step: Progress) -> Progress | None:
        """Return the step with all held segments, masked, or None if this step is held too."""
        self._held += step.segments
        self._held_steps.append(step.seconds)
        self._open_until = max([self._open_until, *map(matters_until, step.segments)])
        settled = step.state.get(SETTLED_SECONDS, step.seconds)
        if self._open_until >= settled:
            held_seconds = step.seconds - self._held_steps[0]
            if len(self._held_steps) <= MAX_HELD_STEPS or held_seconds <= MAX_HELD_SECONDS:
                return None
            # The cut may fall inside a card number, so every number on either side of it goes.
            self._doubtful.append((settled - REACH_SECONDS, self._open_until))
        segments = self.release()
        self._doubtful = [span for span in self._doubtful if span[1] >= settled]
        return replace(step, segments=segments, state={**step.state, _DOUBTFUL: self._doubtful[:]})

    def release(self) -> tuple[Segment, ...]:
        segments = mask_cards(self._held, self._doubtful)
        self._held, self._held_steps, self._open_until = [], [], float("-inf")
        return segments
