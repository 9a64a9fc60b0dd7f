"""The response model of a call's summary."""

from typing import Literal

from pydantic import Field

from earmark.api.views import View


class PointView(View):
    text: str = Field(description="The line, shortened, or the chat server's sentence about it.")
    start: float
    end: float
    speaker: str | None
    quote: str = Field(description="The line as it is in the transcript.")


class SummaryView(View):
    source: Literal["extracted", "written"]
    writable: bool = Field(description="A chat server is set, and has not written this one yet.")
    reason: PointView | None = Field(description="Why the call was made. Null if no line says so.")
    outcome: PointView | None = Field(description="How the call ended. Null if no line says so.")
    promises: list[PointView] = Field(description="What the customer was promised, in order.")
