"""The identities behind a transcript's labels, which outlast any renaming."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from earmark.domain.speakers.roles import Role, role_named

SpeakerId = int | str
"""A channel, the model's label for a voice, or an id that a revision made for a new speaker."""


@dataclass(frozen=True)
class Member:
    """What the model, a submission and the revisions say of one speaker."""

    model_label: str | None = None
    inferred: Role | None = None
    submitted_name: str | None = None
    revised_name: str | None = None
    # From a revision's name, such as "Agent". It outlasts a later renaming.
    implied: Role | None = None
    revised_role: Role | None = None
    has_revised_role: bool = False

    @property
    def label(self) -> str:
        return self.revised_name or self.submitted_name or self.model_label or ""

    def ranked_role(self, *, trust_inference: bool) -> tuple[int, Role | None]:
        """Return the role, after a number that is higher for a source with more authority."""
        if self.has_revised_role:
            return 3, self.revised_role
        if named := self.implied or role_named(self.submitted_name):
            return 2, named
        return (1, self.inferred) if self.inferred and trust_inference else (0, None)


@dataclass(frozen=True)
class SpeakerChanges:
    """What one revision does to speakers, besides naming them. Moves apply before merges."""

    roles: Mapping[SpeakerId, Role | None] = field(default_factory=dict)
    merges: Mapping[SpeakerId, SpeakerId] = field(default_factory=dict)
    moves: Mapping[int, SpeakerId | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Roster:
    """`owners` has each segment's speaker. `members` also keeps those who have lost all lines."""

    owners: tuple[SpeakerId | None, ...]
    members: Mapping[SpeakerId, Member]

    @classmethod
    def of(
        cls, lines: Sequence[tuple[str | None, int | None]], roles: Mapping[str, Role | None]
    ) -> Self:
        """Find the speakers in each segment's label and channel."""
        pairs = {(label, channel) for label, channel in lines if label}
        channels = {channel for _, channel in pairs}
        by_channel = None not in channels and len(channels) == len(pairs)
        owners = tuple(
            (channel if by_channel else label) if label else None for label, channel in lines
        )
        labels = {id: label for id, (label, _) in zip(owners, lines, strict=True)}
        members = {
            id: Member(label, roles.get(label))
            for id, label in labels.items()
            if id is not None and label
        }
        return cls(owners, members)

    def labels(self) -> list[str | None]:
        """Return each segment's label."""
        return [None if id is None else self.members[id].label for id in self.owners]

    def present(self) -> dict[SpeakerId, Member]:
        """Return the speakers who have a line, in order of their first."""
        return {id: self.members[id] for id in dict.fromkeys(self.owners) if id is not None}

    def roles(self) -> dict[str, Role | None]:
        """Return each label's role. Speakers who share a label have one only if they agree."""
        # A submission that calls the supposed customer "Agent" discredits the other guesses too.
        trust = all(
            role_named(member.submitted_name) in (None, member.inferred)
            for member in self.members.values()
            if member.inferred
        )
        claims: dict[str, set[tuple[int, Role | None]]] = {}
        for member in self.present().values():
            claims.setdefault(member.label, set()).add(member.ranked_role(trust_inference=trust))
        return {label: _agreed(ranked) for label, ranked in claims.items()}

    def submitted_as(self, names: Sequence[str]) -> Self:
        """Apply a submission's names: by channel, or else by role and order of first word."""
        found = {id: member for id, member in self.members.items() if member.model_label}
        given: dict[SpeakerId, str] = {}
        if all(isinstance(id, int) for id in found):
            given = {channel: name for channel, name in enumerate(names) if channel in found}
        else:
            in_order = []
            for name in names:
                role = role_named(name)
                holders = (id for id in found if id not in given and found[id].inferred == role)
                if role and (holder := next(holders, None)) is not None:
                    given[holder] = name
                else:
                    in_order.append(name)
            given |= zip([id for id in found if id not in given], in_order, strict=False)
        named = {id: replace(found[id], submitted_name=name) for id, name in given.items()}
        return replace(self, members={**self.members, **named})

    def revised(self, names: Mapping[SpeakerId, str], changes: SpeakerChanges) -> Self:
        """Apply one revision. A name for an unknown id adds a speaker."""
        members, owners = dict(self.members), self.owners
        for id, name in names.items():
            member = members.get(id, Member())
            implied = role_named(name) or member.implied
            members[id] = replace(member, revised_name=name, implied=implied)
        for id, role in changes.roles.items():
            members[id] = replace(members[id], revised_role=role, has_revised_role=True)
        if changes.moves or changes.merges:
            moved = list(owners)
            for index, owner in changes.moves.items():
                moved[index] = owner
            if merges := changes.merges:
                moved = [None if id is None else merges.get(id, id) for id in moved]
            owners = tuple(moved)
        return replace(self, owners=owners, members=members)


def _agreed(ranked: set[tuple[int, Role | None]]) -> Role | None:
    highest = max(rank for rank, _ in ranked)
    roles = [role for rank, role in ranked if rank == highest]
    return roles[0] if len(roles) == 1 else None
