"""The summary of a call. Each of its points leads to the line behind it."""

from dataclasses import dataclass
from typing import Literal

MAX_PROMISES = 8


@dataclass(frozen=True)
class Point:
    """`quote` is the line. `text` is that line shortened, or a sentence written about it."""

    text: str
    start: float
    end: float
    speaker: str | None
    quote: str


@dataclass(frozen=True)
class Summary:
    """`source` is "written" if a chat server's reply shaped any of the points.

    `writable` is true if a chat server is set and has not yet answered for this text.
    """

    reason: Point | None = None
    outcome: Point | None = None
    promises: tuple[Point, ...] = ()
    source: Literal["extracted", "written"] = "extracted"
    writable: bool = False
