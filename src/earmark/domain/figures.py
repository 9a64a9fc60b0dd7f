"""The figures of a call. Times are seconds on the recording's timeline, and None is unknown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from earmark.domain.speakers.roles import Role


@dataclass(frozen=True)
class Span:
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Spans:
    """Stretches of one kind, in order, and their total length."""

    seconds: float
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class Talk:
    """How one speaker talked, or all who have one role. `share` is from 0 to 1."""

    role: Role | None = None
    talk_seconds: float | None = None
    share: float | None = None
    words_per_minute: float | None = None
    longest_monologue_seconds: float | None = None
    longest_monologue: Span | None = None
    interruptions: int | None = None
    interrupted_at: tuple[Span, ...] | None = None
    response_seconds: float | None = None
    slowest_response: Span | None = None


@dataclass(frozen=True)
class Figures:
    """`speakers` is by label. `roles` has the roles that someone in the call holds."""

    seconds: float
    speakers: Mapping[str, Talk]
    roles: Mapping[Role, Talk]
    silence: Spans | None = None
    holds: Spans | None = None
    overlap: Spans | None = None

    def values(self) -> dict[str, float | None]:
        return {name: figure.value(self) for name, figure in FIGURES.items()}


@dataclass(frozen=True)
class Figure:
    """One number of a call. `spans` gives the stretches of audio behind it."""

    title: str
    unit: Literal["seconds", "share", "count", "per_minute"]
    value: Callable[[Figures], float | None]
    spans: Callable[[Figures], tuple[Span, ...]] = lambda _: ()
    role: Role | None = None


def _total(title: str, of: Callable[[Figures], Spans | None]) -> Figure:
    return Figure(
        title,
        "seconds",
        lambda call: found.seconds if (found := of(call)) else None,
        lambda call: found.spans if (found := of(call)) else (),
    )


def _of_role(role: Role) -> dict[str, Figure]:
    def talk(call: Figures) -> Talk:
        return call.roles.get(role, Talk())

    def some(span: Span | None) -> tuple[Span, ...]:
        return (span,) if span else ()

    who = role.capitalize()
    figures = {
        "talk_seconds": Figure(
            f"{who} talk time", "seconds", lambda call: talk(call).talk_seconds, role=role
        ),
        "share": Figure(f"{who} talk share", "share", lambda call: talk(call).share, role=role),
        "words_per_minute": Figure(
            f"{who} pace", "per_minute", lambda call: talk(call).words_per_minute, role=role
        ),
        "longest_monologue_seconds": Figure(
            f"{who} longest monologue",
            "seconds",
            lambda call: talk(call).longest_monologue_seconds,
            lambda call: some(talk(call).longest_monologue),
            role,
        ),
        "interruptions": Figure(
            f"{who} interruptions",
            "count",
            lambda call: talk(call).interruptions,
            lambda call: talk(call).interrupted_at or (),
            role,
        ),
        "response_seconds": Figure(
            f"{who} time to respond",
            "seconds",
            lambda call: talk(call).response_seconds,
            lambda call: some(talk(call).slowest_response),
            role,
        ),
    }
    return {f"{role}_{name}": figure for name, figure in figures.items()}


# Rules, reports and the export all use these names, so never rename or remove one.
FIGURES: Mapping[str, Figure] = {
    "seconds": Figure("Length", "seconds", lambda call: call.seconds),
    "silence_seconds": _total("Silence", lambda call: call.silence),
    "hold_seconds": _total("Time on hold", lambda call: call.holds),
    "holds": Figure(
        "Holds",
        "count",
        lambda call: len(call.holds.spans) if call.holds else None,
        lambda call: call.holds.spans if call.holds else (),
    ),
    "overlap_seconds": _total("Overlap", lambda call: call.overlap),
    **_of_role("agent"),
    **_of_role("customer"),
}
