"""How the commands print rules and their evidence, from the API's JSON."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from earmark.cli.common import clock_time, counted, moment, show, show_table
from earmark.cli.rules_options import Json
from earmark.domain.figures import FIGURES

VERDICTS = {True: "matched", False: "not matched", None: "cannot be known"}

_MOST_EVIDENCE = 5
_GROUPS = {"all": "all of these:", "any": "any of these:"}


def show_rules(listed: Json, where: str) -> None:
    if rules := listed["rules"]:
        rows = ((rule["name"], progress_of(rule), rule["description"]) for rule in rules)
        show_table(("Rule", "Evaluated", "Description"), rows)
    else:
        show(f"There are no rules {where}.")
    show()
    show("To start from one of these: earmark rule set NAME --starter STARTER")
    starters = ((starter["name"], starter["description"]) for starter in listed["starters"])
    show_table(("Starter", "Description"), starters)


def show_rule(rule: Json) -> None:
    first, *others = _described(rule)
    facts = [
        ("Rule", rule["name"]),
        ("Description", rule["description"]),
        ("Matches if", first),
        *(("", line) for line in others),
        ("Evaluated", progress_of(rule)),
        ("Version", rule["version"]),
        ("Changed", _moment(rule["updated_at"])),
        ("Changed by", (rule.get("author") or {}).get("name")),
    ]
    show_table(("", ""), [(label, value) for label, value in facts if value])


def show_preview(tried: Json) -> None:
    for call in tried["calls"]:
        if call["matched"]:
            show(f"{call['name']}  {_moment(call['recorded_at'])}  {call['id']}", "bold")
            show_evidence(call["evidence"])
    unknown = f" For {tried['unknown']:,} it cannot be known." if tried["unknown"] else ""
    show(f"It matches {tried['matched']:,} of {counted(len(tried['calls']), 'call')}.{unknown}")


def show_evidence(evidence: Sequence[Json]) -> None:
    for each in evidence[:_MOST_EVIDENCE]:
        if each["text"] is not None:
            show(f"  {said(each, each['text'])}")
        elif each["figure"]:
            time = "" if each["start"] is None else f", at {stretch(each)}"
            show(f"  {each['figure']} is {figure_text(each['figure'], each['value'])}{time}")
    if (more := len(evidence) - _MOST_EVIDENCE) > 0:
        show(f"  and {more:,} more")


def said(line: Json, text: str) -> str:
    """Write words with their time and speaker, where those are known."""
    time = "" if line["start"] is None else f"{clock_time(line['start'])}  "
    return f"{time}{line['speaker']}: {text}" if line["speaker"] else f"{time}{text}"


def stretch(span: Json) -> str:
    return f"{clock_time(span['start'])}-{clock_time(span['end'])}"


def figure_text(name: str, value: float | None) -> str:
    return amount(value, FIGURES[name].unit if name in FIGURES else "count")


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return "unknown"
    if unit == "seconds":
        return f"{value:.1f} s" if value < 60 else clock_time(value)
    return f"{value:.0%}" if unit == "share" else f"{value:,.0f}"


def progress_of(rule: Json) -> str:
    progress = rule["progress"]
    return f"{progress['evaluated']:,} of {counted(progress['total'], 'call')}"


def _described(condition: Json) -> Iterator[str]:
    """Yield a line for each part of a condition, with the inner conditions indented."""
    parts = [*_parts(condition)]
    for number, (first, *inner) in enumerate(parts):
        yield f"and {first}" if number else first
        yield from inner


def _parts(condition: Json) -> Iterator[list[str]]:
    if "phrases" in condition:
        yield [_phrases(condition)]
    if "figure" in condition:
        bounds = (f"{side} {condition[side]}" for side in ("above", "below") if side in condition)
        yield [f"{condition['figure']} is {' and '.join(bounds)}"]
    for key, values in condition.get("metadata", {}).items():
        yield [f"{key} is {values if isinstance(values, str) else ' or '.join(values)}"]
    for key, title in _GROUPS.items():
        if key in condition:
            yield [title, *(line for inner in condition[key] for line in _item(inner))]
    if "not" in condition:
        yield ["not this:", *_item(condition["not"])]


def _item(condition: Json) -> list[str]:
    first, *others = _described(condition)
    return [f"- {first}", *(f"  {line}" for line in others)]


def _phrases(condition: Json) -> str:
    is_said, role = condition.get("said", True), condition.get("role")
    if role:
        who = f"the {role} {'says' if is_said else 'does not say'}"
    else:
        who = "someone says" if is_said else "nobody says"
    text = f"{who} {' or '.join(f'“{phrase}”' for phrase in condition['phrases'])}"
    if condition.get("meaning"):
        text += " or words that mean the same"
    if "within" in condition:
        text += f" in the {'last' if condition.get('of') == 'end' else 'first'}"
        text += f" {condition['within']} s"
    return text


def _moment(text: str) -> str:
    return moment(datetime.fromisoformat(text))
