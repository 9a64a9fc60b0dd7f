"""The models of rules, which the routes and the commands on a home both answer with."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue
from pydantic.json_schema import SkipJsonSchema

from earmark.api.views import View
from earmark.domain import rules
from earmark.domain.calls import Call
from earmark.domain.figures import FIGURES
from earmark.domain.reports import FigureTitle, figure_titles
from earmark.domain.rules import LIMITS, Outcome, Progress, Rule
from earmark.domain.users import Author
from earmark.insights.starters import STARTERS

Absent = Annotated[None, SkipJsonSchema()]
Phrase = Annotated[str, Field(max_length=rules.MAX_PHRASE_CHARACTERS)]
Matched = Annotated[bool | None, Field(description="Null if it cannot be known for this call.")]

_EXAMPLES: list[JsonValue] = [
    {"phrases": ["this call may be recorded"], "role": "agent", "within": 30},
    {
        "description": "An agent in sales did most of the talking, or left a long silence.",
        "metadata": {"team": "sales"},
        "any": [{"figure": "agent_share", "above": 0.7}, {"figure": "hold_seconds", "above": 60}],
    },
]


def _key(description: str, **more: Any) -> Any:
    """Make a field that is left out of the JSON unless it has a value."""
    return Field(None, description=description, exclude_if=lambda value: value is None, **more)


class Condition(BaseModel):
    """Every key that is present must hold.

    Give at least one of `phrases`, `figure`, `metadata`, `all`, `any` and `not`.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    phrases: list[Phrase] | Absent = _key("Any one of them is said.")
    said: bool | Absent = _key("With false, none of the phrases is said.")
    role: Literal["agent", "customer"] | Absent = _key("Who says the phrase. Default: anyone.")
    within: int | float | Absent = _key("The phrase is said within so many seconds of `of`.")
    of: Literal["start", "end"] | Absent = _key("The call's start, by default, or its end.")
    meaning: bool | Absent = _key("Also match lines that mean the same as a phrase.")
    figure: str | Absent = _key(
        "A figure to compare with `above`, `below` or both.", json_schema_extra={"enum": [*FIGURES]}
    )
    above: int | float | Absent = _key("The figure is more than this. A share is from 0 to 1.")
    below: int | float | Absent = _key("The figure is less than this.")
    metadata: dict[str, str | list[str]] | Absent = _key(
        "For each key, the value that the call has, or a list of values of which it has one."
    )
    all: list["Condition"] | Absent = _key("Every one of these holds.")
    any: list["Condition"] | Absent = _key("At least one of these holds.")
    not_: "Condition | Absent" = _key("This does not hold.", alias="not")


class RuleBody(Condition):
    """A condition, with a description. The other keys of a rule that was read are ignored."""

    model_config = ConfigDict(json_schema_extra={"examples": _EXAMPLES})

    description: str = Field("", max_length=rules.MAX_DESCRIPTION_CHARACTERS)
    version: Annotated[int, Field(ge=0)] | Absent = _key(
        "Save it only if this is the rule's version, or with 0 only if the rule is new."
    )


class StarterView(Condition):
    """A rule to start from. It applies only once you save it."""

    name: str
    description: str


class ProgressView(View):
    evaluated: int
    total: int = Field(description="The calls that have a transcript.")


class RuleView(Condition):
    name: str
    description: str
    version: int = Field(description="It rises with each change.")
    progress: ProgressView
    created_at: datetime
    updated_at: datetime
    author: Author | None = Field(description="Who changed it last.")

    @classmethod
    def from_rule(cls, rule: Rule, progress: Progress) -> Self:
        return cls.model_validate(vars(rule) | rule.condition.to_json() | {"progress": progress})


class RuleList(View):
    rules: list[RuleView]
    starters: list[StarterView]
    figures: list[FigureTitle] = Field(description="What a condition's `figure` may name.")
    limits: dict[str, int] = Field(description="The most rules, and the most of each part of one.")

    @classmethod
    def of(cls, found: Sequence[tuple[Rule, Progress]]) -> Self:
        starters = [
            {"name": name, "description": starter.description} | starter.condition.to_json()
            for name, starter in STARTERS.items()
        ]
        own = {"rules": [RuleView.from_rule(*each) for each in found], "limits": LIMITS}
        return cls.model_validate(own | {"starters": starters, "figures": figure_titles()})


class EvidenceView(View):
    """Words that were said, or a figure's value with a stretch of audio behind it."""

    start: float | None
    end: float | None
    speaker: str | None
    text: str | None
    figure: str | None
    value: float | None


class PreviewedCall(View):
    id: str
    job: str
    name: str
    recorded_at: datetime
    matched: Matched
    evidence: list[EvidenceView]


class RulePreview(View):
    calls: list[PreviewedCall] = Field(description="All that were tried, the newest first.")
    matched: int
    unknown: int

    @classmethod
    def of(cls, tried: Sequence[tuple[Call, Outcome]]) -> Self:
        calls = [
            PreviewedCall.model_validate(vars(call) | vars(outcome) | {"job": call.job.id})
            for call, outcome in tried
        ]
        results = [call.matched for call in calls]
        return cls(calls=calls, matched=results.count(True), unknown=results.count(None))
