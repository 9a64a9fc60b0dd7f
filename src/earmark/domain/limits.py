"""Limits on which calls a user or a key can see."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from earmark.domain.calls import filter_value
from earmark.domain.errors import InvalidRequest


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
        return cls(tuple(sorted((str(key), _values(key, some)) for key, some in given.items())))

    def to_json(self) -> dict[str, list[str]]:
        return {key: list(values) for key, values in self.allowed}


def _values(key: object, given: object) -> tuple[str, ...]:
    listed = given if isinstance(given, list | tuple) else [given]
    values = [value for value in map(filter_value, listed) if value]
    if not values or len(values) < len(listed):
        raise InvalidRequest(f"The limit on {key} needs one or more values, and none may be empty.")
    return tuple(dict.fromkeys(values))
