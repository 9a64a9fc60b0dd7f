"""Ogg pages and chains. A chain is whole streams, its links, joined end to end."""

from earmark.audio.reader import Reader

_PAGE = b"OggS\0"
_FIRST_PAGE = b"OggS\0\x02"
_HEADER = 27
_MAX_PAGE = 65_307
_SERIAL = slice(14, 18)


def declared_end(reader: Reader) -> int:
    """Return the offset at which the last page's header says that it ends."""
    page = _last_page(reader)
    table_end = _HEADER + sum(page[_HEADER - 1 : _HEADER])
    return reader.size - len(page) + table_end + sum(page[_HEADER:table_end]) if page else 0


def is_chained(reader: Reader) -> bool:
    return _last_page(reader)[_SERIAL] != reader.at(0, _HEADER)[_SERIAL]


def next_link(reader: Reader, after: int) -> Reader | None:
    """Return the rest of the file, if a link begins within two pages of an offset."""
    at = reader.at(after + 1, 2 * _MAX_PAGE + _HEADER).find(_FIRST_PAGE)
    return reader.part(after + 1 + at, reader.size) if at >= 0 else None


def _last_page(reader: Reader) -> bytes:
    tail = reader.tail(_MAX_PAGE)
    at = tail.rfind(_PAGE)
    return tail[at:] if at >= 0 else b""
