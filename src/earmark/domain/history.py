"""What each revision of a transcript changed, and how a line stood at an earlier one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from earmark.domain.corrections import Edit
from earmark.domain.speakers.roster import Roster, SpeakerId
from earmark.domain.transcript import Segment, Speaker, Transcript, roster_of
from earmark.domain.users import Author


@dataclass(frozen=True)
class Wording:
    text: str
    speaker: str | None


@dataclass(frozen=True)
class LineChange:
    """`index` is the segment's place in the transcript, from 0."""

    index: int
    start: float
    before: Wording
    after: Wording


@dataclass(frozen=True)
class SpeakerChange:
    """A new name or role. If `merged` is true, `after` is the speaker who took the lines."""

    before: Speaker
    after: Speaker
    merged: bool


@dataclass(frozen=True)
class Revision:
    """What one revision changed. A redaction lists nothing, since it changes every revision."""

    revision: int
    created_at: datetime
    redaction: bool
    lines: tuple[LineChange, ...]
    speakers: tuple[SpeakerChange, ...]
    author: Author | None = None


def history(original: Transcript, edits: Sequence[Edit]) -> Iterator[Revision]:
    """Yield what each edit changed, with the speakers named as they were then."""
    texts, before = [segment.text for segment in original.segments], roster_of(original)
    for edit in edits:
        after = before.revised(edit.speakers, edit.speaker_changes)
        lines = []
        for index in sorted({*edit.segments, *edit.speaker_changes.moves}):
            old = Wording(texts[index], _label(before, before.owners[index]))
            texts[index] = edit.segments[index].text if index in edit.segments else old.text
            moved = index in edit.speaker_changes.moves
            new = Wording(
                texts[index], _label(after, after.owners[index]) if moved else old.speaker
            )
            if new != old:
                lines.append(LineChange(index, original.segments[index].start, old, new))
        speakers = _speaker_changes(before, after, edit)
        yield Revision(
            edit.revision, edit.created_at, edit.is_redaction, tuple(lines), speakers, edit.author
        )
        before = after


def line_at(
    original: Transcript, edits: Sequence[Edit], index: int, revision: int
) -> tuple[Segment, SpeakerId | None]:
    """Return a line as it was at a revision, and its speaker after any merges since."""
    segment, owner = original.segments[index], roster_of(original).owners[index]
    for edit in edits:
        if edit.revision <= revision:
            segment = edit.segments.get(index, segment)
            owner = edit.speaker_changes.moves.get(index, owner)
        if owner is not None:
            owner = edit.speaker_changes.merges.get(owner, owner)
    return segment, owner


def _label(roster: Roster, id: SpeakerId | None) -> str | None:
    return None if id is None else roster.members[id].label


def _speaker_changes(before: Roster, after: Roster, edit: Edit) -> tuple[SpeakerChange, ...]:
    merges = edit.speaker_changes.merges
    touched = dict.fromkeys([*edit.speakers, *edit.speaker_changes.roles, *merges])
    # A speaker who is new shows in the line that was moved to them.
    if not (known := [id for id in touched if id in before.members]):
        return ()
    old_roles, new_roles = before.roles(), after.roles()
    changes = []
    for id in known:
        old, new = before.members[id].label, after.members[merges.get(id, id)].label
        pair = Speaker(old, old_roles.get(old)), Speaker(new, new_roles.get(new))
        changes.append(SpeakerChange(*pair, merged=id in merges))
    return tuple(dict.fromkeys(each for each in changes if each.before != each.after))
