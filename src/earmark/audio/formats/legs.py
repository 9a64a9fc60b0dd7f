"""The file that holds the legs of one call. docs/files.md describes its layout.

A job is known by the hash of this file, so the same legs must give the same bytes in every release.
"""

import struct
from collections.abc import Sequence

from earmark.audio import refusals
from earmark.audio.formats.signatures import LEGS
from earmark.audio.reader import Reader
from earmark.domain.errors import InvalidRequest
from earmark.domain.raw import RawFormat

MAX_LEGS = 16
_ENTRY = struct.Struct(">24sQ")


def header(legs: Sequence[tuple[RawFormat | None, int]]) -> bytes:
    """Return what comes before the bytes of legs with these formats and sizes."""
    entries = (_ENTRY.pack(str(raw or "").encode(), size) for raw, size in legs)
    return LEGS + bytes([len(legs)]) + b"".join(entries)


def split(whole: Reader) -> list[tuple[Reader, RawFormat | None]]:
    """Return the bytes and the format of each leg, or nothing for any other kind of file."""
    if whole.at(0, len(LEGS)) != LEGS:
        return []
    count = sum(whole.at(len(LEGS), 1))
    table = whole.at(len(LEGS) + 1, count * _ENTRY.size)
    start, legs = len(LEGS) + 1 + len(table), []
    broken = refusals.unreadable("its list of legs does not match its content")
    try:
        for raw, size in _ENTRY.iter_unpack(table):
            name = raw.rstrip(b"\0").decode()
            legs.append((whole.part(start, start + size), RawFormat.parse(name) if name else None))
            start += size
    except (struct.error, UnicodeError, InvalidRequest) as error:
        raise broken from error
    if start != whole.size or len(legs) != count or not 0 < count <= MAX_LEGS:
        raise broken
    return legs
