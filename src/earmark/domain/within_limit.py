"""Keeping the metadata that a limited caller writes within its limit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from earmark.domain.calls import filter_value, merged_metadata
from earmark.domain.errors import InvalidRequest
from earmark.domain.jobs import Details
from earmark.domain.limits import current_limit


def within_limit(details: Details, *, take_first: bool = False) -> Details:
    """Return a new call's details with the limit's keys filled in, or raise if it would be hidden.

    A missing key that has several allowed values is refused, unless `take_first` is set.
    """
    if missing := _missing(details.metadata, take_first):
        details = replace(details, metadata=merged_metadata(details.metadata, missing))
    require_within_limit(details.metadata)
    return details


def require_within_limit(metadata: Mapping[str, Any]) -> None:
    for key, values in _outside(metadata).items():
        allowed = values[0] if len(values) == 1 else f"one of {', '.join(values)}"
        message = f"Your access is limited to some calls: the metadata {key} must be {allowed}."
        raise InvalidRequest(message, code="outside_limit")


def without_other_values(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in a refused file's metadata, and drop the values that would show it to other teams."""
    filled = {**metadata, **_missing(metadata, take_first=False)}
    outside = _outside(filled)
    return {key: value for key, value in filled.items() if key not in outside}


def _missing(metadata: Mapping[str, Any], take_first: bool) -> dict[str, str]:
    return {
        key: values[0]
        for key, values in _outside(metadata).items()
        if metadata.get(key) in (None, "") and (take_first or len(values) == 1)
    }


def _outside(metadata: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """Return the limit's keys that the metadata does not meet, with their allowed values."""
    allowed = limit.allowed if (limit := current_limit()) else ()
    return {key: values for key, values in allowed if filter_value(metadata.get(key)) not in values}
