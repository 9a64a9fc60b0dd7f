"""Joining text in scripts that put spaces between words, and in those that do not."""

import re
from collections.abc import Iterable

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


def join_text(pieces: Iterable[str]) -> str:
    """Join words or phrases, with a space only where their script has one."""
    parts: list[str] = []
    for piece in filter(None, pieces):
        if parts and not (is_unspaced(parts[-1][-1]) or is_unspaced(piece[0])):
            parts.append(" ")
        parts.append(piece)
    return "".join(parts)
