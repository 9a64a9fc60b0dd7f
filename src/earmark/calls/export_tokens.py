"""The token that an export hands out, with which the next export gets only what has changed."""

import base64
import hashlib
import json
from collections.abc import Mapping
from datetime import UTC
from typing import Annotated

from pydantic import BaseModel, Field

from earmark.db.calls.changes import Mark
from earmark.db.insights.results import Slot
from earmark.domain.calls import CallFilter
from earmark.domain.errors import InvalidRequest
from earmark.domain.limits import current_digest


class _Token(BaseModel):
    tenant: str
    selection: str
    change: Annotated[int, Field(ge=-1, lt=2**62)]
    call: str | None
    witnesses: list[str | None]
    rules: str | None = None


def write_token(tenant: str, table: str, only: CallFilter, mark: Mark, rules: str | None) -> str:
    selection = _selection(table, only)
    token = _Token(tenant=_digest(tenant), selection=selection, rules=rules, **vars(mark))
    return base64.urlsafe_b64encode(token.model_dump_json().encode()).decode().rstrip("=")


def read_token(tenant: str, table: str, only: CallFilter, text: str) -> tuple[Mark, str | None]:
    """Return the mark and the stamp of the rules."""
    try:
        token = _Token.model_validate_json(base64.urlsafe_b64decode(text.strip() + "=="))
    except ValueError:
        raise _wrong("This is not the token of an export.") from None
    if token.tenant != _digest(tenant):
        raise _wrong("The token is from an export of another tenant.")
    if token.selection != _selection(table, only):
        raise _wrong(
            "The token is from an export of another table, or with other filters or access. "
            "Keep a token for each, and begin each with a full export."
        )
    return Mark(token.change, token.call, token.witnesses), token.rules


def rules_stamp(rules: Mapping[str, Slot]) -> str | None:
    """Identify a set of rules. It differs once one is added, deleted or given a new condition."""
    return _digest({name: slot.since for name, slot in rules.items()}) if rules else None


def _selection(table: str, only: CallFilter) -> str:
    # Only the filters that are set, so that a release with more filters takes older tokens.
    given = {name: getattr(only, name) for name in only.given}
    for name in given.keys() & {"recorded_from", "recorded_before"}:
        given[name] = given[name].astimezone(UTC).isoformat()
    for name in given.keys() & {"min_seconds", "max_seconds"}:
        given[name] = float(given[name])
    if digest := current_digest():
        given["access_limit"] = digest
    return _digest([table, given | {"id": sorted(only.id or ())}])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _wrong(message: str) -> InvalidRequest:
    return InvalidRequest(message, code="wrong_token")
