"""`earmark rule`"""

from typing import Annotated

import typer

from earmark.cli.calls_options import (
    Place,
    call_filter,
    chosen_place,
    filter_keywords,
    option_groups,
)
from earmark.cli.common import JsonOption, say, show, show_json
from earmark.cli.rules_display import progress_of, show_preview, show_rule, show_rules
from earmark.cli.rules_options import Json, checked_rule, given_rule, metadata_condition
from earmark.domain.calls import CallFilter
from earmark.domain.rule_drafts import MAX_PREVIEW_CALLS
from earmark.domain.tenants import checked_name

app = typer.Typer(no_args_is_help=True, help="Flag calls by their words, figures and metadata.")

RuleArgument = Annotated[str, typer.Argument(metavar="NAME", help="The rule's name.")]


@app.command("list")
@option_groups(place=chosen_place)
def list_rules(place: Place, as_json: JsonOption = False) -> None:
    """List the rules, how far each has got through the calls, and the rules to start from."""
    with place.open() as (calls, where):
        listed = calls.rule_list()
    if as_json:
        for rule in listed["rules"]:
            show_json(rule)
        return
    show_rules(listed, where)
    if not place.server and any(map(_is_behind, listed["rules"])):
        say("A running service evaluates the other calls. So do `earmark report` and --rule.")


@app.command("show")
@option_groups(place=chosen_place)
def show_one(name: RuleArgument, place: Place, as_json: JsonOption = False) -> None:
    """Show a rule. What --json prints can be edited, and saved with `rule set --file`."""
    checked_name(name, "rule")
    with place.open() as (calls, _):
        rule = calls.rule(name)
    (show_json if as_json else show_rule)(rule)


@app.command("set")
@option_groups(given=given_rule, place=chosen_place)
def set_rule(
    name: RuleArgument,
    given: Json,
    place: Place,
    metadata: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="The call has this. Repeat a key for other values."),
    ] = None,
    description: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What the rule is for.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Create or replace a rule, and run it over all calls at no charge. All its parts must hold."""
    checked_name(name, "rule")
    described = {} if description is None else {"description": description}
    rule = checked_rule(given | metadata_condition(metadata or []) | described)
    with place.open() as (calls, _):
        saved = calls.set_rule(name, rule)
    if as_json:
        show_json(saved)
        return
    show(f"Saved the rule {name}. Evaluated: {progress_of(saved)}.")
    if place.server and _is_behind(saved):
        say("The server evaluates the other calls. `earmark rule list` shows the progress.")


@app.command()
@option_groups(given=given_rule, only=call_filter, place=chosen_place)
def preview(
    given: Json,
    only: CallFilter,
    place: Place,
    name_of_rule: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Start from this saved rule.")
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=MAX_PREVIEW_CALLS, help="The most calls to try.")
    ] = 50,
    as_json: JsonOption = False,
) -> None:
    """Try a rule on the most recent calls that meet every filter. Nothing is saved."""
    with place.open() as (calls, where):
        saved = {} if name_of_rule is None else calls.rule(checked_name(name_of_rule, "rule"))
        tried = calls.preview_rule(
            checked_rule(saved | given), limit=limit, **filter_keywords(only)
        )
    if as_json:
        show_json(tried)
    elif tried["calls"]:
        show_preview(tried)
    else:
        show(f"Found no transcribed calls to try it on {where}.")


@app.command()
@option_groups(place=chosen_place)
def delete(name: RuleArgument, place: Place, as_json: JsonOption = False) -> None:
    """Delete a rule and its results."""
    checked_name(name, "rule")
    with place.open() as (calls, _):
        calls.delete_rule(name)
    if as_json:
        show_json({"name": name, "deleted": True})
    else:
        show(f"Deleted the rule {name}.")


def _is_behind(rule: Json) -> bool:
    return bool(rule["progress"]["evaluated"] < rule["progress"]["total"])
