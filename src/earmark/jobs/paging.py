"""Reading a long list from the database a page at a time."""

from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")


def paged(read: Callable[[str | None], list[T]], cursor: Callable[[T], str]) -> Iterator[T]:
    """Yield the items of every page. `read` is given the cursor of the last item, or None."""
    last = None
    while page := read(last):
        yield from page
        last = cursor(page[-1])
