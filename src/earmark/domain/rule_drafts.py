"""A rule as a user wrote it, in a request's body or in a file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from earmark.domain.errors import InvalidRequest
from earmark.domain.rules import MAX_DEPTH, Condition, checked_description

MAX_PREVIEW_CALLS = 500
# Room for the largest rule that is allowed, even with every character escaped.
MAX_DRAFT_BYTES = 1 << 20
# A rule that was read has these too, and may be sent back with them.
_READ_ONLY = ("name", "progress", "created_at", "updated_at", "author")
_MAX_VERSION = 2**31 - 1


@dataclass(frozen=True)
class Draft:
    """`version` is the one that the user means to replace, where 0 means that there is none."""

    condition: Condition
    description: str = ""
    version: int | None = None

    @staticmethod
    def from_json(given: Mapping[str, Any]) -> "Draft":
        keys = {key: value for key, value in given.items() if key not in _READ_ONLY}
        description, version = keys.pop("description", None), keys.pop("version", None)
        if version is not None and not (type(version) is int and 0 <= version <= _MAX_VERSION):
            raise InvalidRequest("In this rule, version must be a whole number, or 0 if it is new.")
        return Draft(Condition.from_json(keys), checked_description(description), version)


def rule_object(content: bytes) -> dict[str, Any]:
    """Parse the JSON of a rule. It may be in UTF-8 or UTF-16, with or without a byte order mark."""
    if len(content) > MAX_DRAFT_BYTES:
        raise InvalidRequest(f"A rule has at most {MAX_DRAFT_BYTES:,} bytes.")
    try:
        given = json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InvalidRequest(f"The rule is not valid JSON. {_fault(error)}") from None
    except UnicodeDecodeError:
        raise InvalidRequest("The rule is not in UTF-8 or UTF-16. Save it as UTF-8.") from None
    except RecursionError:
        message = f"The rule is nested too deeply. A rule has at most {MAX_DEPTH} levels."
        raise InvalidRequest(message) from None
    except ValueError:
        raise InvalidRequest("The rule has a number with too many digits.") from None
    if not isinstance(given, dict):
        raise InvalidRequest('A rule is an object, such as {"phrases": ["thank you for calling"]}.')
    return given


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, since JSON would keep only the last of the two conditions."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            advice = "Give it once with a list, or put the two conditions into all or any"
            raise InvalidRequest(f"The rule has the key {json.dumps(key[:40])} twice. {advice}.")
        found[key] = value
    return found


def _fault(error: json.JSONDecodeError) -> str:
    text, at = error.doc, error.pos
    if not text.strip():
        return "It is empty."
    # Python 3.13 points at a trailing comma, and earlier versions at the bracket after it.
    before = text[: at + text.startswith(",", at)].rstrip()
    if before.endswith(",") and text[len(before) :].lstrip().startswith(("]", "}")):
        line = before.count("\n") + 1
        return f"Remove the comma after the last item, on line {line}."
    reason = error.msg.removesuffix(" at").removesuffix(" starting")
    if text.startswith(("//", "/*", "#"), at):
        reason = "JSON has no comments. Use the key description"
    elif text.startswith("```", at):
        reason = "Remove the ``` lines around the JSON"
    elif text.startswith(tuple("'‘’“”„"), at):
        reason = 'Use straight double quotation marks (")'
    return f"Line {error.lineno}, column {error.colno}: {reason}."
