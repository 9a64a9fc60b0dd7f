"""The models that the routes about calls share."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from earmark.api.requests import Id, Moment, Sent
from earmark.api.views import FailureView, Streamed, View
from earmark.domain.calls import MAX_NAME_CHARACTERS, Call, CallFilter, metadata_pairs, rule_choices
from earmark.domain.jobs import Status
from earmark.domain.rules import MAX_RULES

MAX_IDS_IN_QUERY = 100
MAX_IDS_IN_BODY = 1000
_RULE = "`NAME` for calls that match the rule, or `NAME=false` for those known not to."

Length = Annotated[float, Field(ge=0, le=1e9)]


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _not_empty(metadata: dict[str, str]) -> dict[str, str]:
    if not metadata:
        raise ValueError("give at least one key")
    return metadata


class _Filters(Sent):
    name: str | None = Field(
        None, max_length=MAX_NAME_CHARACTERS, description="Any part of it, in any letter case."
    )
    external_id: Id | None = None
    batch: Id | None = None
    status: Status | None = None
    language: Id | None = None
    min_seconds: Length | None = None
    max_seconds: Length | None = None
    recorded_from: Moment | None = None
    recorded_before: Moment | None = None
    job: Id | None = Field(None, description="Calls that have or had this job.")
    without: list[Id] | None = Field(None, description="Metadata keys that have no value.")

    def _filter(
        self, metadata: dict[str, str], ids: list[str] | None, rules: list[str]
    ) -> CallFilter:
        given = {name: getattr(self, name) for name in _Filters.model_fields}
        return CallFilter(metadata, id=ids, rules=rule_choices(rules), **given)


class CallQuery(_Filters):
    """The filters as query parameters. One that is unknown is an error."""

    metadata: list[str] = Field([], description="`KEY=VALUE`. Repeat it for more keys.")
    id: list[Id] = Field([], max_length=MAX_IDS_IN_QUERY, description="Repeat it for each call.")
    rule: list[str] = Field([], max_length=MAX_RULES, description=_RULE)

    def filter(self) -> CallFilter:
        return self._filter(metadata_pairs(self.metadata), self.id or None, self.rule)


class CallSelection(_Filters):
    """The filters of the list of calls. A call must meet all that are given."""

    metadata: (
        Annotated[dict[str, Annotated[str, BeforeValidator(_as_text)]], AfterValidator(_not_empty)]
        | None
    ) = None
    id: list[Id] | None = Field(None, max_length=MAX_IDS_IN_BODY)
    rule: list[str] | None = Field(None, min_length=1, max_length=MAX_RULES, description=_RULE)

    @field_validator("*")
    @classmethod
    def _not_null(cls, value: object) -> object:
        if value is None:  # It is most often a missing value, and would widen an erasure.
            raise ValueError("give a value, or leave the field out")
        return value

    def filter(self) -> CallFilter:
        return self._filter(self.metadata or {}, self.id, self.rule or [])


class CorrectedJobView(View):
    id: str
    profile_name: str | None
    revision: int


class CallView(View):
    id: str
    name: str
    external_id: str | None
    metadata: dict[str, Any]
    recorded_at: datetime
    created_at: datetime
    job: str = Field(description="The job of its latest submission.")
    status: Status
    progress: float
    language: str | None
    seconds: float = Field(description="Its length, which is an estimate until it is transcribed.")
    error: FailureView | None
    streamed: Streamed
    profile_name: str | None
    recording: str
    revision: int = Field(description="The number of corrections to its transcript.")
    corrected_jobs: list[CorrectedJobView] = Field(
        description="Other jobs of this audio that hold corrections, which this transcript lacks."
    )

    @classmethod
    def of(cls, call: Call) -> Self:
        own = {"job": call.job.id, "progress": call.job.progress, "seconds": call.seconds}
        own["streamed"] = call.job.streamed_seconds > 0
        return cls.model_validate(vars(call.job) | vars(call) | own)
