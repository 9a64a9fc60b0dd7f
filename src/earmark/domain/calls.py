"""Calls, which users list, correct and erase, and the files that were refused."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, TypedDict

from earmark.domain.errors import InvalidRequest
from earmark.domain.jobs import Job, Status
from earmark.domain.tenants import checked_name
from earmark.domain.users import Author

MAX_NAME_CHARACTERS = 1024
MAX_ID_CHARACTERS = 255
MAX_METADATA_BYTES = 8192
MAX_METADATA_FILTERS = 20


@dataclass(frozen=True)
class CorrectedJob:
    id: str
    profile_name: str | None
    revision: int


@dataclass(frozen=True)
class Call:
    """Its id is that of its first submission, and `job` is that of its latest.

    `revision` counts the corrections to that job's transcript. `corrected_jobs` are the other
    jobs of the same audio that hold corrections.
    """

    id: str
    name: str
    external_id: str | None
    metadata: Mapping[str, Any]
    recorded_at: datetime
    created_at: datetime
    job: Job
    revision: int
    corrected_jobs: tuple[CorrectedJob, ...]

    @property
    def seconds(self) -> float:
        return self.job.estimated_seconds if self.job.duration is None else self.job.duration


class CallChanges(TypedDict, total=False):
    """Metadata is merged by key. A value of None removes its key, and None itself every key."""

    name: str
    external_id: str | None
    recorded_at: datetime
    metadata: Mapping[str, Any] | None


@dataclass(frozen=True)
class CallFilter:
    """A call must meet all that is given. `name` is any part of its name, in any letter case.

    `rules` says for each name whether that rule must match or must not. A call for which the rule
    is unknown, or not yet evaluated, meets neither.
    """

    metadata: Mapping[str, str] = field(default_factory=dict)
    name: str | None = None
    external_id: str | None = None
    batch: str | None = None
    status: Status | None = None
    language: str | None = None
    min_seconds: float | None = None
    max_seconds: float | None = None
    recorded_from: datetime | None = None
    recorded_before: datetime | None = None
    job: str | None = None
    id: Sequence[str] | None = None
    without: Sequence[str] | None = field(default=None, kw_only=True)
    rules: Mapping[str, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # An empty value is most often an unset variable, and must not widen an erasure.
        if blank := [name for name, value in vars(self).items() if _is_blank(value)]:
            raise InvalidRequest(f"The filter {blank[0]} is empty.")
        if max(len(self.metadata), len(self.without or ())) > MAX_METADATA_FILTERS:
            raise InvalidRequest(f"A filter takes at most {MAX_METADATA_FILTERS} metadata keys.")
        start, end = self.recorded_from, self.recorded_before
        if start and end and start > end:
            raise InvalidRequest("The end lies before the start.")

    @property
    def given(self) -> list[str]:
        """The names of the filters that are set."""
        return [f.name for f in fields(self) if getattr(self, f.name) not in (None, {})]


@dataclass(frozen=True)
class Receipt:
    """The record of an erasure. It names the filters that chose the calls, but not their values.

    `shared` counts the calls whose audio stays, because a call that was not chosen has it too.
    """

    id: str
    selected_by: Sequence[str]
    calls: int
    calls_left: int
    jobs: int
    recordings: int
    shared: int
    created_at: datetime
    finished_at: datetime | None
    author: Author | None = None

    @property
    def done(self) -> bool:
        return self.finished_at is not None


@dataclass(frozen=True)
class Refusal:
    """A file that a batch did not take. An erasure or retention leaves only its code."""

    id: str
    name: str | None
    external_id: str | None
    code: str
    message: str
    created_at: datetime
    accepted_later: bool


def metadata_pairs(pairs: Sequence[str]) -> dict[str, str]:
    """Parse `KEY=VALUE` texts."""
    parts = [pair.partition("=") for pair in pairs]
    wanted = {key: value for key, equals, value in parts if equals}
    if len(wanted) < len(parts) or len(wanted) > MAX_METADATA_FILTERS:
        raise InvalidRequest(
            f"Write metadata as KEY=VALUE, with each key once and at most {MAX_METADATA_FILTERS}."
        )
    return wanted


def rule_choices(given: Sequence[str]) -> dict[str, bool]:
    """Parse `NAME` and `NAME=false` texts."""
    wanted: dict[str, bool] = {}
    for text in given:
        name, equals, value = (part.strip() for part in text.partition("="))
        if equals and value.lower() not in ("true", "false"):
            raise InvalidRequest(
                "Write a rule as NAME, or as NAME=false for calls that do not match."
            )
        matches = value.lower() != "false"
        if wanted.setdefault(checked_name(name, "rule"), matches) != matches:
            raise InvalidRequest(f"The rule {name} is asked both to match and not to match.")
    return wanted


def filter_value(value: object) -> str | None:
    """Spell a metadata value as a filter does. None if it is blank, null, a list or an object."""
    if isinstance(value, str):
        return value if value.strip() else None
    return json.dumps(value) if isinstance(value, int | float) else None


def merged_metadata(old: Mapping[str, Any], changes: Mapping[str, Any] | None) -> dict[str, Any]:
    if changes is None:
        return {}
    merged = {**old, **changes}
    kept = {key: value for key, value in merged.items() if value is not None or key not in changes}
    if metadata_bytes(kept) > MAX_METADATA_BYTES:
        raise InvalidRequest(f"A call's metadata holds at most {MAX_METADATA_BYTES:,} bytes.")
    return kept


def metadata_bytes(metadata: object) -> int:
    text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return len(text.encode())


def _is_blank(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(map(_is_blank, (*value, *value.values())))
    if isinstance(value, list | tuple):
        return not value or any(map(_is_blank, value))
    return isinstance(value, str) and not value.strip()
