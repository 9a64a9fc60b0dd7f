"""`earmark calls insights`"""

from collections.abc import Sequence

from earmark.cli.calls_history import CallArgument
from earmark.cli.calls_options import Place, chosen_place, option_groups, require_values
from earmark.cli.common import JsonOption, clock_time, show, show_json, show_table
from earmark.cli.rules_display import VERDICTS, amount, said, show_evidence, stretch
from earmark.cli.rules_options import Json

_MOST_SPANS = 5
_TALK = {
    "Talk time": ("talk_seconds", "seconds"),
    "Share": ("share", "share"),
    "Words a minute": ("words_per_minute", "per_minute"),
    "Longest monologue": ("longest_monologue_seconds", "seconds"),
    "Interruptions": ("interruptions", "count"),
    "Time to respond": ("response_seconds", "seconds"),
}


@option_groups(place=chosen_place)
def insights(call: CallArgument, place: Place, as_json: JsonOption = False) -> None:
    """Show a call's summary, its figures, and each rule's result with its evidence."""
    require_values("CALL", [call])
    with place.open() as (calls, _):
        found = calls.insights(call)
    if as_json:
        show_json(found)
        return
    _show_summary(found["summary"])
    if found["speakers"]:
        show()
        _show_speakers(found["speakers"])
    show()
    kinds = [(kind.capitalize(), _spans(found[kind])) for kind in ("silence", "holds", "overlap")]
    show_table(("", ""), [("Length", clock_time(found["seconds"])), *kinds])
    if found["rules"]:
        show()
    for name, result in found["rules"].items():
        show(f"Rule {name}: {VERDICTS[result['matched']]}", "bold" if result["matched"] else None)
        show_evidence(result["evidence"])


def _show_summary(summary: Json) -> None:
    points = [("Reason", summary["reason"]), ("Outcome", summary["outcome"])]
    points += [("Promised", promise) for promise in summary["promises"]]
    rows = []
    for title, point in points:
        if point is None:
            rows.append((title, "not found"))
        elif summary["source"] == "written":  # The sentence is the chat server's, so show its line.
            rows += [(title, point["text"]), ("", said(point, f"“{point['quote']}”"))]
        else:
            rows.append((title, said(point, point["text"])))
    show_table(("", ""), rows)


def _show_speakers(speakers: Json) -> None:
    talks = speakers.values()
    rows = [["Role", *(talk["role"] or "unknown" for talk in talks)]]
    rows += [[title, *(_cell(talk, *figure) for talk in talks)] for title, figure in _TALK.items()]
    show_table(("", *speakers), rows)


def _cell(talk: Json, figure: str, unit: str) -> str:
    text = amount(talk[figure], unit)
    if figure == "longest_monologue_seconds" and talk["longest_monologue"]:
        return f"{text}, at {clock_time(talk['longest_monologue']['start'])}"
    if figure == "interruptions" and talk["interrupted_at"]:
        return f"{text}, at {_some([clock_time(span['start']) for span in talk['interrupted_at']])}"
    return text


def _spans(found: Json | None) -> str:
    if found is None:
        return "unknown"
    if not found["spans"]:
        return "none"
    return f"{amount(found['seconds'], 'seconds')}, at {_some([*map(stretch, found['spans'])])}"


def _some(times: Sequence[str]) -> str:
    more = len(times) - _MOST_SPANS
    return ", ".join(times[:_MOST_SPANS]) + (f" and {more:,} more" if more > 0 else "")
