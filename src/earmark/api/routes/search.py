"""Searching the transcripts."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from earmark.api.access import TenantName, any_tenant_key, router_for
from earmark.api.calls import CallQuery
from earmark.api.service import Services
from earmark.domain.calls import metadata_pairs, rule_choices
from earmark.domain.search import (
    MAX_HITS,
    MAX_QUERY_CHARACTERS,
    FoundCall,
    MatchKind,
    Mode,
    SearchFilter,
    Turn,
)
from earmark.domain.speakers.roles import Role

router = router_for(any_tenant_key, "search")


class FilterFields(CallQuery):
    """The filters of the list of calls, and who spoke."""

    model_config = ConfigDict(extra="ignore")

    speaker: str | None = Field(None, description="Who said it.")
    role: Role | None = Field(None, description="Their role.")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Ignore an empty filter, which a form sends for a blank field."""
        if not isinstance(given, dict):
            return given
        kept = dict(given)
        for name in FilterFields.model_fields.keys() & given.keys():
            if isinstance(given[name], list):
                kept[name] = [value for value in given[name] if not _is_blank(value)]
            elif _is_blank(given[name]):
                del kept[name]
        return kept

    def to_filter(self) -> SearchFilter:
        given = {name: getattr(self, name) for name in FilterFields.model_fields}
        given |= {"metadata": metadata_pairs(self.metadata), "id": self.id or None}
        given["rules"] = rule_choices(given.pop("rule"))
        return SearchFilter(**given)


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not value.strip()


class SearchFields(FilterFields):
    q: str = Field(
        "", max_length=MAX_QUERY_CHARACTERS, description='Words, "phrases", -word and -"phrase".'
    )
    mode: Mode = "both"
    limit: int = Field(10, ge=1, le=MAX_HITS, description="The most hits on a page.")
    cursor: str | None = Field(None, max_length=200, description="A page's `next_cursor`.")


class HitView(BaseModel):
    job: str
    call: str = Field(description="Of the calls with this audio, the latest that fits the filters.")
    name: str
    recorded_at: datetime
    start: float = Field(description="The start of the line, or of a match late in it.")
    end: float = Field(description="The end of the line.")
    speaker: str | None
    role: Role | None
    text: str = Field(description="The line that matches, as plain text.")
    highlights: list[tuple[int, int]] = Field(description="From and to, in code points of `text`.")
    score: float
    similarity: float | None
    word_share: float
    before: Turn | None = Field(description="The line before it in the call.")
    after: Turn | None = Field(description="The line after it in the call.")
    match: MatchKind = Field(description="`exact` has all the words, with the same negation.")


class SearchView(BaseModel):
    results: list[HitView]
    calls: list[FoundCall] = Field(description="Those of the hits, in order of their first hit.")
    next_cursor: str | None = Field(description="Null on the last page.")
    mode: Mode = Field(description="The one that was used.")
    notice: str | None = Field(description="Why that is not the one that was asked for.")


@router.get("/search")
async def search(
    asked: Annotated[SearchFields, Query()], service: Services, tenant: TenantName
) -> SearchView:
    """Find the lines of your calls that match. Exact matches come first, and then related ones."""
    only = asked.to_filter()
    page = await service.offload(
        tenant, service.finder.page, tenant, asked.q, only, asked.limit, asked.mode, asked.cursor
    )
    return SearchView.model_validate(page, from_attributes=True)
