"""Turning the inputs that are legs of one call into one input."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from earmark.domain.transcript import Notice
from earmark.jobs.legs import Group, Legs
from earmark.runs.inputs import Input

_USUAL_SUFFIXES = {"in": "out", "rx": "tx", "r": "t", "a": "b"}


def paired(inputs: Sequence[Input], legs: Legs) -> list[Input]:
    return [_call(group, legs) for group in legs.pair(inputs, place_of)]


def place_of(item: Input) -> PurePath:
    return PurePath(os.path.abspath(item.path))  # noqa: PTH100 (a leg may be a link to elsewhere)


def hint_at_legs(inputs: Iterable[Input], note: Callable[[str], None]) -> None:
    stems = {os.path.splitext(item.path)[0].lower(): item for item in inputs}  # noqa: PTH122
    for stem, item in stems.items():
        found = re.fullmatch(r"(.+[-_.])([a-z]+)", stem)
        other = _USUAL_SUFFIXES.get(found[2]) if found else None
        if found and other and (partner := stems.get(found[1] + other)):
            note(
                f"{item.path.name} and {partner.path.name} look like the legs of one call, and "
                f"are transcribed apart. To make them one call, give --legs {found[2]},{other}."
            )
            return


def _call(group: Group[Input], legs: Legs) -> Input:
    first = call = group.items[0]
    if len(group.items) > 1:
        name = group.name.name
        call = Input(
            first.path.with_name(name),
            first.relative.with_name(name),
            details=_merged([*group.mixed, *group.items]),
            legs=group.items,
            refusal=group.refusal,
        )
    elif not group.missing:
        return first
    warnings = []
    if group.missing:
        missing = " or ".join(f'"{suffix}"' for suffix in group.missing)
        message = f"The call has no file for the leg {missing}, so that side is missing."
        warnings.append(Notice("missing_leg", message))
    for mixed in group.mixed:
        mixed.skip()
        if mixed.exists:  # A call list may name the call, and no file.
            message = f"{mixed.path.name} was passed over, as the same call with its legs mixed."
            warnings.append(Notice("mixed_file", message))
    sides = tuple(n for n, suffix in enumerate(legs.suffixes) if suffix not in group.missing)
    return replace(call, sides=sides, warnings=tuple(warnings))


def _merged(rows: Sequence[Input]) -> dict[str, Any]:
    """Join the details that a call list gives for a call's files. The first to give one wins."""
    details: dict[str, Any] = {}
    for row in reversed(rows):
        metadata = details.get("metadata", {}) | row.details.get("metadata", {})
        details |= {**row.details, **({"metadata": metadata} if metadata else {})}
    return details
