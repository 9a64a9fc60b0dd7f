"""Splitting a sequence into runs."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")


def split_where(items: Sequence[T], is_boundary: Callable[[T, T], bool]) -> Iterator[Sequence[T]]:
    cuts = [i for i in range(1, len(items)) if is_boundary(items[i - 1], items[i])]
    return (items[start:end] for start, end in pairwise([0, *cuts, len(items)]) if end > start)
