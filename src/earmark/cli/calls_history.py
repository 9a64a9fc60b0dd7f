"""`earmark calls history` and `earmark calls restore`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli.calls_options import Place, chosen_place, option_groups, require_values
from earmark.cli.common import JsonOption, clock_time, moment, show, show_json

if TYPE_CHECKING:
    from earmark.domain.history import Revision, Wording

CallArgument = Annotated[str, typer.Argument(metavar="CALL", help="A call's id.")]


@option_groups(place=chosen_place)
def history(call: CallArgument, place: Place, as_json: JsonOption = False) -> None:
    """Show what each revision of a call's transcript changed."""
    require_values("CALL", [call])
    with place.open() as (calls, _):
        revisions = calls.history(calls.call(call))
    for revision in revisions:
        if as_json:
            show_json(revision)
            continue
        by = f", by {revision.author.name}" if revision.author else ""
        show(f"Revision {revision.revision}, {moment(revision.created_at)}{by}", "bold")
        for line in _described(revision):
            show(f"  {line}")
    if not (revisions or as_json):
        show("The transcript has not been changed.")


@option_groups(place=chosen_place)
def restore(
    call: CallArgument,
    place: Place,
    line: Annotated[
        int, typer.Option(metavar="N", min=0, help="Its number in `earmark calls history`.")
    ],
    revision: Annotated[
        int, typer.Option(metavar="N", min=0, help="Revision 0 is the model's own text.")
    ] = 0,
) -> None:
    """Give a line the text and the speaker that it had at an earlier revision."""
    require_values("CALL", [call])
    with place.open() as (calls, _):
        made = calls.restore(call, line, revision)
    show(f"Restored. The transcript is at revision {made}.")


def _described(revision: "Revision") -> Iterator[str]:
    if revision.redaction:
        yield "Redacted. The words are gone from every revision."
    for line in revision.lines:
        yield f"Line {line.index}, at {clock_time(line.start)}"
        yield f"- {_said(line.before)}"
        yield f"+ {_said(line.after)}"
    for change in revision.speakers:
        before, after = change.before, change.after
        if change.merged:
            yield f"Merged {before.label} into {after.label}."
            continue
        if before.label != after.label:
            yield f"Renamed {before.label} to {after.label}."
        if before.role != after.role:
            yield f"Changed the role of {after.label} to {after.role or 'none'}."


def _said(wording: "Wording") -> str:
    return f"{wording.speaker}: {wording.text}" if wording.speaker else wording.text
