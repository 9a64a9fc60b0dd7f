"""The options that give `earmark rule set` and `earmark rule preview` their rule."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from earmark.domain.errors import InvalidRequest
from earmark.domain.rule_drafts import MAX_DRAFT_BYTES, Draft, rule_object

Json = dict[str, Any]

_FLAGS = "--phrase, --figure, --starter or --file"


def given_rule(
    phrases: Annotated[
        list[str] | None,
        typer.Option("--phrase", metavar="TEXT", help="Words that are said. Repeat it for others."),
    ] = None,
    not_said: Annotated[
        bool, typer.Option("--not-said", help="Match if none of the phrases is said.")
    ] = False,
    role: Annotated[
        Literal["agent", "customer"] | None,
        typer.Option(case_sensitive=False, help="Who says them. Default: anyone."),
    ] = None,
    within: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Only so near the call's start or end.")
    ] = None,
    of: Annotated[
        Literal["start", "end"] | None,
        typer.Option(case_sensitive=False, help="What --within counts from. Default: start."),
    ] = None,
    meaning: Annotated[
        bool, typer.Option("--meaning", help="Also match lines that mean the same.")
    ] = False,
    figure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as agent_share or hold_seconds.")
    ] = None,
    above: Annotated[
        float | None, typer.Option(metavar="N", help="The figure is more than this.")
    ] = None,
    below: Annotated[
        float | None, typer.Option(metavar="N", help="The figure is less than this.")
    ] = None,
    starter: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start from one that `rule list` offers.")
    ] = None,
    file: Annotated[
        str | None, typer.Option(metavar="PATH", help="Start from JSON. - is standard input.")
    ] = None,
) -> Json:
    """Return the rule's JSON, in which a flag replaces the same key of the starter or the file."""
    if starter is not None and file is not None:
        raise InvalidRequest("Give --starter or --file, but not both.")
    start = _starter(starter) if starter is not None else _read(file) if file is not None else {}
    flags: Json = {
        "phrases": phrases or None,
        "said": False if not_said else None,
        "role": role,
        "within": within,
        "of": of,
        "meaning": meaning or None,
        "figure": figure,
        "above": above,
        "below": below,
    }
    return start | {key: value for key, value in flags.items() if value is not None}


def metadata_condition(pairs: list[str]) -> Json:
    """Parse `KEY=VALUE` texts. A key that is repeated may have any of its values."""
    wanted: dict[str, list[str]] = {}
    for key, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise InvalidRequest("Write --metadata as KEY=VALUE.")
        wanted.setdefault(key, []).append(value)
    return {"metadata": wanted} if wanted else {}


def checked_rule(given: Json) -> Json:
    """Validate a rule before any home or server is opened.

    A file's `version` is dropped, so that it can be applied again, or under another name.
    """
    if not given.keys() - {"description"}:
        raise InvalidRequest(f"Say what the rule looks for, with {_FLAGS}.")
    draft = Draft.from_json(given)
    return draft.condition.to_json() | {"description": draft.description}


def _starter(name: str) -> Json:
    from earmark.insights.starters import STARTERS

    if not (found := STARTERS.get(name)):
        raise InvalidRequest(f"There is no starter {name}. Choose from {', '.join(STARTERS)}.")
    return found.condition.to_json() | {"description": found.description}


def _read(file: str) -> Json:
    try:
        if file == "-":
            return rule_object(sys.stdin.buffer.read(MAX_DRAFT_BYTES + 1))
        with Path(file).open("rb") as opened:
            return rule_object(opened.read(MAX_DRAFT_BYTES + 1))
    except OSError as error:
        raise InvalidRequest(f"Cannot read {file}: {error.strerror}.") from None
