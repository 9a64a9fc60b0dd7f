"""Turning a request's labels and channels into changes to the speakers behind them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from earmark.domain.errors import InvalidRequest
from earmark.domain.speakers.roles import Role
from earmark.domain.speakers.roster import Roster, SpeakerChanges, SpeakerId
from earmark.jobs.options import MAX_SPEAKERS


@dataclass(frozen=True)
class SpeakerRequest:
    """`who` is a channel or a label as it was read. `role` applies if `sets_role` is true."""

    who: int | str
    name: str | None = None
    role: Role | None = None
    sets_role: bool = False
    merge_into: str | None = None


def resolve(
    roster: Roster,
    revision: int,
    requests: Sequence[SpeakerRequest],
    moves: Mapping[int, str | None],
    clean: Callable[[str], str],
) -> tuple[dict[SpeakerId, str], SpeakerChanges]:
    """Return the names and other changes of a new revision. `clean` makes a name fit to store."""
    known: dict[int | str, list[SpeakerId]] = {}
    for id, member in roster.present().items():
        known.setdefault(member.label, []).append(id)
        if isinstance(id, int):
            known[id] = [id]

    def spelled(label: str) -> str:
        return label if label in known else clean(label)

    def find(who: int | str) -> list[SpeakerId]:
        if isinstance(who, int) and who not in known:
            raise InvalidRequest(f"No speaker is on channel {who}.")
        if found := known.get(who if isinstance(who, int) else spelled(who)):
            return found
        raise InvalidRequest("No speaker has that label. Read the transcript again.")

    names: dict[SpeakerId, str] = {}
    for request in requests:  # A line may go to a name that this same request gives.
        if request.name is not None and request.who in known:
            known.setdefault(clean(request.name), known[request.who])
    former = {member.label: id for id, member in roster.members.items()}
    for index, label in moves.items():
        if label is not None and (label := spelled(label)) not in known:
            known[label] = [added := former.get(label, f"added {revision}.{index}")]
            if added not in roster.members:
                names[added] = label

    roles: dict[SpeakerId, Role | None] = {}
    merges: dict[SpeakerId, SpeakerId] = {}
    changed = [(id, request) for request in requests for id in find(request.who)]
    if len(dict(changed)) < len(changed):
        raise InvalidRequest("Give each speaker once.")
    for id, request in changed:
        if request.name is not None:
            names[id] = clean(request.name)
        if request.sets_role:
            roles[id] = request.role
        if request.merge_into is not None:
            others = [other for other in find(request.merge_into) if other != id]
            merges[id] = others[0] if others else id
    if merges.keys() & merges.values():
        raise InvalidRequest("Merge a speaker into another one, who is not merged as well.")

    owners: dict[int, SpeakerId | None] = dict.fromkeys(moves)
    for index, label in moves.items():
        if label is not None:
            ids = find(label)
            owners[index] = roster.owners[index] if roster.owners[index] in ids else ids[0]

    after = roster.revised(names, SpeakerChanges(roles, merges, owners))
    if len(after.present()) > max(MAX_SPEAKERS, len(roster.present())):
        raise InvalidRequest(f"A transcript has at most {MAX_SPEAKERS} speakers.")
    return names, SpeakerChanges(_inherited_roles(roster, after, merges) | roles, merges, owners)


def _inherited_roles(
    before: Roster, after: Roster, merges: Mapping[SpeakerId, SpeakerId]
) -> dict[SpeakerId, Role | None]:
    """Give a speaker whose role is unknown that of the speaker who is merged into them."""
    old, new = before.roles(), after.roles()
    return {
        target: role
        for source, target in merges.items()
        if (role := old.get(before.members.get(source, after.members[source]).label))
        and not after.members[target].has_revised_role
        and not new.get(after.members[target].label)
    }
