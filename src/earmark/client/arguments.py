"""The keywords that the client's methods take, and their spelling in requests."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal, TypedDict
from urllib.parse import quote

from earmark.client.connection import Json
from earmark.client.replies import Call, CallStatus
from earmark.domain.errors import InvalidRequest

Moment = datetime | date | str
"""UTC unless it says otherwise. A date is its midnight, and text is ISO 8601."""

Wanted = Mapping[str, str | int | float | bool]


class Submission(TypedDict, total=False):
    """A file's details, and the options for its transcript. None is the same as leaving one out."""

    name: str | None
    external_id: str | None
    metadata: Mapping[str, Any] | None
    recorded_at: Moment | None
    speakers: Sequence[str] | None
    priority: int | None
    batch: str | None
    raw_format: str | None
    profile: str | None
    model: str | None
    language: str | Sequence[str] | None
    channels: Literal["auto", "mix", "split"] | None
    glossary: Sequence[str] | None
    words: bool | None
    mask_cards: bool | None
    redact: str | Sequence[str] | None
    diarize: bool | None
    num_speakers: int | None
    revision: int | None


class Changes(TypedDict, total=False):
    name: str
    external_id: str | None
    recorded_at: Moment
    metadata: Mapping[str, Any] | None


class Filters(TypedDict, total=False):
    metadata: Wanted
    name: str
    external_id: str
    batch: str
    status: CallStatus
    language: str
    min_seconds: float
    max_seconds: float
    recorded_from: Moment
    recorded_before: Moment
    job: str
    id: str | Sequence[str]
    without: str | Sequence[str]
    rules: Mapping[str, bool]


class SearchFilters(Filters, total=False):
    speaker: str
    role: Literal["agent", "customer"]


def as_body(keywords: Mapping[str, object], known: type) -> Json:
    """Check the names of keywords, and turn their values into JSON."""
    if unknown := sorted(keywords.keys() - known.__annotations__.keys()):
        names = ", ".join(known.__annotations__)
        raise InvalidRequest(f"There is no keyword {unknown[0]}. Choose from {names}.")
    return as_json(keywords)


def as_json(values: Mapping[str, object]) -> Json:
    try:
        body: Json = json.loads(json.dumps(values, default=_plain, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InvalidRequest(f"A value cannot be sent: {error}.") from None
    return body


def as_selection(filters: Mapping[str, object], known: type = Filters) -> Json:
    """Refuse an empty filter, which is most often an unset variable and would widen an erasure."""
    body = as_body(filters, known)
    for name in ("id", "without"):
        if isinstance(body.get(name), str):
            body[name] = [body[name]]
    for name, value in body.items():
        if _is_empty(value):
            raise InvalidRequest(f"The filter {name} is empty.")
    if not isinstance(body.get("metadata", {}), dict):
        raise InvalidRequest('The filter metadata is a mapping, such as {"customer": "42"}.')
    if "rules" in body:
        rules = body.pop("rules")
        if not isinstance(rules, dict) or not all(isinstance(v, bool) for v in rules.values()):
            raise InvalidRequest('The filter rules is a mapping, such as {"greeting": False}.')
        body["rule"] = [name if wanted else f"{name}=false" for name, wanted in rules.items()]
    return body


def as_query(filters: Mapping[str, object], known: type = Filters) -> Json:
    query = as_selection(filters, known)
    if wanted := query.get("metadata"):
        if any("=" in key for key in wanted):
            raise InvalidRequest("A metadata key that holds = cannot be used as a filter here.")
        query["metadata"] = [
            f"{key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in wanted.items()
        ]
    return query


def path_of(collection: str, item: Call | str) -> str:
    id = item.id if isinstance(item, Call) else item
    if not id.strip(". "):  # Such a path would name the collection, or its parent.
        raise InvalidRequest("The id is empty.")
    return f"/v1/{collection}/{quote(id, safe='')}"


def _is_empty(value: object) -> bool:
    match value:
        case str():
            return not value.strip()
        case list():
            return not value or any(map(_is_empty, value))
        case dict():
            return _is_empty([*value, *value.values()])
    return value is None


def _plain(value: object) -> object:
    match value:
        case date():
            return value.isoformat()
        case Mapping():
            return dict(value)
    raise TypeError(f"{type(value).__name__} is not a JSON type")
