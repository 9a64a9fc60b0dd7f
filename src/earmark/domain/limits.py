"""Limits on which calls a user or a key can see. `db/calls/visibility.py` applies them."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

from earmark.domain.calls import (
    MAX_METADATA_BYTES,
    MAX_METADATA_FILTERS,
    filter_value,
    metadata_bytes,
)
from earmark.domain.errors import InvalidRequest
from earmark.domain.serializing import storable

MAX_VALUES = 200


@dataclass(frozen=True)
class AccessLimit:
    """A call is visible if, for every key, its metadata has one of the values."""

    allowed: tuple[tuple[str, tuple[str, ...]], ...]

    @classmethod
    def from_json(cls, given: object) -> Self | None:
        """Read a limit such as `{"queue": ["billing"]}`. Null is no limit."""
        if given is None:
            return None
        if not isinstance(given, Mapping) or not given:
            raise InvalidRequest('A limit names metadata, as in {"queue": ["billing"]}.')
        if not all(isinstance(key, str) and key.strip() for key in given):
            raise InvalidRequest("A limit's keys cannot be empty.")
        allowed = {storable(key): _values(key, some) for key, some in given.items()}
        if (
            len(allowed) > MAX_METADATA_FILTERS
            or sum(map(len, allowed.values())) > MAX_VALUES
            or metadata_bytes(allowed) > MAX_METADATA_BYTES
        ):
            raise InvalidRequest(
                f"A limit has at most {MAX_METADATA_FILTERS} keys, {MAX_VALUES} values "
                f"and {MAX_METADATA_BYTES:,} bytes."
            )
        return cls(tuple(sorted(allowed.items())))

    @classmethod
    def from_pairs(cls, pairs: Sequence[str]) -> Self | None:
        """Read `KEY=VALUE` texts, in which a key may repeat. None at all is no limit."""
        allowed: dict[str, list[str]] = {}
        for key, equals, value in (pair.partition("=") for pair in pairs):
            if not equals:
                raise InvalidRequest("Write a limit as KEY=VALUE, such as queue=billing.")
            allowed.setdefault(key.strip(), []).append(value.strip())
        return cls.from_json(allowed or None)

    def to_json(self) -> dict[str, list[str]]:
        return {key: list(values) for key, values in self.allowed}

    def allows(self, metadata: Mapping[str, Any]) -> bool:
        return all(filter_value(metadata.get(key)) in values for key, values in self.allowed)

    @property
    def digest(self) -> str:
        """Identify the limit, whatever the order of its values. Rows store it, so keep it fixed."""
        text = json.dumps([[key, sorted(values)] for key, values in sorted(self.allowed)])
        return hashlib.sha256(text.encode()).hexdigest()[:32]


_current: ContextVar[AccessLimit | None] = ContextVar("access_limit", default=None)


def current_limit() -> AccessLimit | None:
    """Return the limit of the request that is being served. Commands and workers have none."""
    return _current.get()


def current_digest() -> str | None:
    return limit.digest if (limit := _current.get()) else None


@contextmanager
def limited_to(limit: AccessLimit | None) -> Iterator[None]:
    token = _current.set(limit)
    try:
        yield
    finally:
        _current.reset(token)


def set_limit(limit: AccessLimit | None) -> None:
    """Change the limit until the enclosing `limited_to` ends."""
    _current.set(limit)


def _values(key: object, given: object) -> tuple[str, ...]:
    listed = given if isinstance(given, list | tuple) else [given]
    values = [storable(value) for value in map(filter_value, listed) if value]
    if not values or len(values) < len(listed):
        raise InvalidRequest(f"The limit on {key} needs one or more values, and none may be empty.")
    return tuple(dict.fromkeys(values))
