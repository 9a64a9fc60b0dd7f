"""The model of one call's insights, which the route and the command on a home both answer with."""

from typing import Literal, Self

from pydantic import Field

from earmark.api.rules import EvidenceView, Matched
from earmark.api.summaries import SummaryView
from earmark.api.views import View
from earmark.insights.reading import CallInsights


class SpanView(View):
    start: float
    end: float


class SpansView(View):
    seconds: float = Field(description="The length of all the spans together.")
    spans: list[SpanView]


class TalkView(View):
    """How one speaker talked. What cannot be known is null."""

    role: Literal["agent", "customer"] | None
    talk_seconds: float | None = Field(description="The length of their detected speech.")
    share: float | None = Field(description="Their part of all talk time, from 0 to 1.")
    words_per_minute: float | None
    longest_monologue_seconds: float | None
    longest_monologue: SpanView | None
    interruptions: int | None = Field(description="How often they interrupted someone else.")
    interrupted_at: list[SpanView] | None
    response_seconds: float | None = Field(description="How long they typically took to respond.")
    slowest_response: SpanView | None


class ResultView(View):
    matched: Matched
    description: str
    evidence: list[EvidenceView]


class InsightsView(View):
    """Times are seconds on the recording's timeline. What cannot be known is null."""

    job: str
    call: str = Field(description="The call whose metadata the rules were given.")
    revision: int = Field(description="The transcript's revision that these come from.")
    seconds: float
    speakers: dict[str, TalkView] = Field(description="By the transcript's speaker labels.")
    silence: SpansView | None
    holds: SpansView | None
    overlap: SpansView | None
    figures: dict[str, float | None] = Field(description="By the names that rules and reports use.")
    rules: dict[str, ResultView] = Field(description="By the rule's name.")
    summary: SummaryView

    @classmethod
    def of(cls, found: CallInsights) -> Self:
        rules = {
            rule.name: vars(outcome) | {"description": rule.description}
            for rule, outcome in found.rules
        }
        own = {"figures": found.figures.values(), "rules": rules}
        return cls.model_validate(vars(found) | vars(found.figures) | own)
