"""Splitting and joining text, in scripts with and without spaces between words."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")

_UNSPACED = re.compile(
    "["
    "\u0e00-\u0fff"  # Thai, Lao, Tibetan
    "\u1000-\u109f\u1780-\u17ff"  # Myanmar, Khmer
    "\u3001-\u312f\u31f0-\u31ff\uff61-\uff9f"  # CJK punctuation, kana, bopomofo
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "！（），：；？"
    "]"
)


def is_unspaced(character: str) -> bool:
    """Return whether the character belongs to a script written without spaces between words."""
    return _UNSPACED.match(character) is not None


def split_where(items: Sequence[T], is_boundary: Callable[[T, T], bool]) -> Iterator[Sequence[T]]:
    cuts = [i for i in range(1, len(items)) if is_boundary(items[i - 1], items[i])]
    return (items[start:end] for start, end in pairwise([0, *cuts, len(items)]) if end > start)


def join_text(pieces: Iterable[str]) -> str:
    """Join words or phrases, with a space only where their script has one."""
    parts: list[str] = []
    for piece in filter(None, pieces):
        if parts and not (is_unspaced(parts[-1][-1]) or is_unspaced(piece[0])):
            parts.append(" ")
        parts.append(piece)
    return "".join(parts)
