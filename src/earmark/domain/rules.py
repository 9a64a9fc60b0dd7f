"""Rules: named conditions on what was said in a call, on its figures and on its metadata."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches
from typing import Any, Literal, NoReturn

from earmark.domain.calls import filter_value
from earmark.domain.errors import InvalidRequest
from earmark.domain.figures import FIGURES
from earmark.domain.redaction import LABEL
from earmark.domain.speakers.roles import Role, role_named
from earmark.domain.users import Author

MAX_RULES = 50  # For each tenant.
MAX_DESCRIPTION_CHARACTERS = 500
MAX_PHRASE_CHARACTERS = 200
MAX_METADATA_CHARACTERS = 255
# These count all the conditions of one rule together.
MAX_PHRASES = 100
MAX_METADATA_VALUES = 200
MAX_CONDITIONS = 30
MAX_DEPTH = 5

LIMITS: Mapping[str, int] = {
    "rules": MAX_RULES,
    "description_characters": MAX_DESCRIPTION_CHARACTERS,
    "phrases": MAX_PHRASES,
    "phrase_characters": MAX_PHRASE_CHARACTERS,
    "metadata_values": MAX_METADATA_VALUES,
    "conditions": MAX_CONDITIONS,
    "depth": MAX_DEPTH,
}

_TESTS = "phrases", "figure", "metadata", "all", "any", "not"
_DEFAULTS: Mapping[str, object] = {"said": True, "of": "start", "meaning": False}
# Each of these keys means nothing without the other.
_NEEDS = {
    **dict.fromkeys(("said", "role", "within", "meaning"), "phrases"),
    "of": "within",
    **dict.fromkeys(("above", "below"), "figure"),
}
_ENDS: Mapping[str, Literal["start", "end"]] = {
    "start": "start",
    "beginning": "start",
    "first": "start",
    "end": "end",
    "last": "end",
}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Condition:
    """All that is set must hold. `above` and `below` exclude the number itself.

    `metadata` lists the values that each key may have, as `filter_value` writes them.
    """

    phrases: tuple[str, ...] = ()
    said: bool = True
    role: Role | None = None
    within: float | None = None
    of: Literal["start", "end"] = "start"
    meaning: bool = False
    figure: str | None = None
    above: float | None = None
    below: float | None = None
    metadata: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    all: tuple["Condition", ...] = ()
    any: tuple["Condition", ...] = ()
    not_: "Condition | None" = None

    @staticmethod
    def from_json(given: object) -> "Condition":
        """Validate a condition as a user wrote it. A key whose value is null counts as absent."""
        return _Reader().condition(given, "", 1)

    def to_json(self) -> dict[str, Any]:
        written = vars(self) | {
            "phrases": list(self.phrases),
            "metadata": {k: v[0] if len(v) == 1 else list(v) for k, v in self.metadata.items()},
            "all": [each.to_json() for each in self.all],
            "any": [each.to_json() for each in self.any],
            "not_": self.not_ and self.not_.to_json(),
        }
        return {
            key.removesuffix("_"): value
            for key, value in written.items()
            if value not in (None, [], {}, _DEFAULTS.get(key))
        }

    def walk(self) -> Iterator["Condition"]:
        """Yield this condition and every one inside it."""
        yield self
        for inner in (*self.all, *self.any, self.not_):
            yield from inner.walk() if inner else ()

    @property
    def uses_meaning(self) -> bool:
        return any(each.meaning for each in self.walk())


@dataclass(frozen=True)
class Rule:
    name: str
    description: str
    condition: Condition
    version: int
    created_at: datetime
    updated_at: datetime
    author: Author | None = None


@dataclass(frozen=True)
class Progress:
    """How many of the transcribed calls a rule has been evaluated on."""

    evaluated: int
    total: int


@dataclass(frozen=True)
class Evidence:
    """Words that were said, or a figure's value with a stretch of audio behind it."""

    start: float | None = None
    end: float | None = None
    speaker: str | None = None
    text: str | None = None
    figure: str | None = None
    value: float | None = None


@dataclass(frozen=True)
class Outcome:
    """`matched` is None when it cannot be known, as when a figure is null."""

    matched: bool | None
    evidence: tuple[Evidence, ...] = ()


def checked_description(given: object) -> str:
    return "" if given is None else _text(given, "description", MAX_DESCRIPTION_CHARACTERS).strip()


class _Reader:
    """Reads one rule, and counts its parts against the limits before it reads them."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def condition(self, given: object, place: str, depth: int) -> Condition:
        if depth > MAX_DEPTH:
            _refuse(place, f"is nested too deeply. A rule has at most {MAX_DEPTH} levels")
        self._count("conditions", 1, MAX_CONDITIONS)
        keys = _keys(given, place)
        at = f"{place}." if place else ""
        figure = _figure(keys["figure"], f"{at}figure") if "figure" in keys else None
        above, below = _bounds(figure, keys, at) if figure else (None, None)
        return Condition(
            phrases=self._phrases(keys.get("phrases"), f"{at}phrases"),
            said=_truth(keys.get("said", True), f"{at}said"),
            role=_role(keys["role"], f"{at}role") if "role" in keys else None,
            within=_seconds(keys["within"], f"{at}within") if "within" in keys else None,
            of=_end(keys.get("of", "start"), f"{at}of"),
            meaning=_truth(keys.get("meaning", False), f"{at}meaning"),
            figure=figure,
            above=above,
            below=below,
            metadata=self._metadata(keys.get("metadata"), f"{at}metadata"),
            all=self._conditions(keys.get("all"), f"{at}all", depth + 1),
            any=self._conditions(keys.get("any"), f"{at}any", depth + 1),
            not_=self.condition(keys["not"], f"{at}not", depth + 1) if "not" in keys else None,
        )

    def _conditions(self, given: object, place: str, depth: int) -> tuple[Condition, ...]:
        items = enumerate(_listed(given, place))
        return tuple(self.condition(item, f"{place}[{n}]", depth) for n, item in items)

    def _phrases(self, given: object, place: str) -> tuple[str, ...]:
        items = _listed(given, place)
        self._count("phrases", len(items), MAX_PHRASES)
        return tuple(dict.fromkeys(_phrase(item, f"{place}[{n}]") for n, item in enumerate(items)))

    def _metadata(self, given: object, place: str) -> dict[str, tuple[str, ...]]:
        if given is None:
            return {}
        if not isinstance(given, Mapping) or not given:
            _refuse(place, 'must be an object with at least one key, such as {"team": "billing"}')
        wanted = {}
        for key, value in given.items():
            if not _text(key, f"a key of {place}", MAX_METADATA_CHARACTERS).strip():
                _refuse(place, "has an empty key")
            values = _listed(value, f"{place}.{key}") or [None]
            self._count("metadata values", len(values), MAX_METADATA_VALUES)
            wanted[key] = tuple(dict.fromkeys(_value(each, f"{place}.{key}") for each in values))
        return wanted

    def _count(self, parts: str, more: int, most: int) -> None:
        self._counts[parts] = self._counts.get(parts, 0) + more
        if self._counts[parts] > most:
            raise InvalidRequest(f"A rule has at most {most} {parts} in all.")


def _keys(given: object, place: str) -> dict[str, object]:
    """Return the keys that say something, after checking that they belong together."""
    if not isinstance(given, Mapping):
        _refuse(place, 'must be an object, such as {"phrases": ["thank you for calling"]}')
    known = [*_TESTS, *_NEEDS]
    for key in given:
        if key not in known:
            _refuse(place, f"has the unknown key {_choices(str(key), known)}")
    keys = {
        key: value
        for key, value in given.items()
        if value is not None and not _is_default(key, value)
    }
    for key, needed in _NEEDS.items():
        if key in keys and needed not in keys:
            _refuse(f"{place}.{key}".lstrip("."), f"needs {needed} beside it")
    if not keys:
        _refuse(place, f"is empty. Give at least one of {', '.join(_TESTS)}")
    return keys


def _is_default(key: str, value: object) -> bool:
    return type(value) is type(_DEFAULTS.get(key)) and value == _DEFAULTS[key]


def _listed(given: object, place: str) -> list[object]:
    if not isinstance(given, list | tuple):
        return [] if given is None else [given]
    if not given:
        _refuse(place, "is an empty list")
    return list(given)


def _text(given: object, place: str, most: int) -> str:
    if not isinstance(given, str):
        _refuse(place, "must be text")
    if len(given) > most:
        _refuse(place, f"has more than {most} characters")
    if _UNSTORABLE.search(given):
        _refuse(place, "has a NUL character or invalid Unicode")
    return given


def _phrase(given: object, place: str) -> str:
    phrase = " ".join(_text(given, place, MAX_PHRASE_CHARACTERS).split())
    if mark := LABEL.search(phrase):
        _refuse(place, f"has the redaction mark {mark[0]}, which is not a spoken word")
    if not any(map(str.isalnum, phrase)):
        _refuse(place, "has no words")
    return phrase


def _value(given: object, place: str) -> str:
    if isinstance(given, float):
        _number(given, place)
    if (text := filter_value(given)) is None:
        _refuse(place, "must be a text that is not empty, a number, true, false or a list of those")
    return _text(text, place, MAX_METADATA_CHARACTERS)


def _truth(given: object, place: str) -> bool:
    if not isinstance(given, bool):
        _refuse(place, "must be true or false")
    return given


def _role(given: object, place: str) -> Role:
    is_name = isinstance(given, str) and len(given) <= MAX_PHRASE_CHARACTERS
    if not is_name or not (role := role_named(str(given).strip())):
        _refuse(place, "must be agent or customer. Leave it out to mean anyone")
    return role


def _end(given: object, place: str) -> Literal["start", "end"]:
    if not isinstance(given, str) or not (end := _ENDS.get(given.strip().lower())):
        _refuse(place, "must be start or end")
    return end


def _number(given: object, place: str) -> float:
    if isinstance(given, str) and re.fullmatch(r"-?\d{1,15}(\.\d+)?", given.strip()):
        given = float(given)
    # The comparison is false for NaN, and for an integer too large to be a float.
    if isinstance(given, bool) or not isinstance(given, int | float):
        _refuse(place, "must be a number")
    if not abs(given) <= sys.float_info.max:
        _refuse(place, "must be a finite number")
    return int(given) if abs(given) < 1e15 and given == int(given) else float(given)


def _seconds(given: object, place: str) -> float:
    if (seconds := _number(given, place)) <= 0:
        _refuse(place, "must be more than 0 seconds")
    return seconds


def _figure(given: object, place: str) -> str:
    name = re.sub(r"[\s-]+", "_", _text(given, place, MAX_PHRASE_CHARACTERS).strip().lower())
    if name not in FIGURES:
        _refuse(place, f"names the unknown figure {_choices(name, list(FIGURES))}")
    return name


def _bounds(figure: str, keys: Mapping[str, object], at: str) -> tuple[float | None, float | None]:
    bounds = {key: _number(keys[key], at + key) for key in ("above", "below") if key in keys}
    if not bounds:
        _refuse(f"{at}figure", "needs above or below beside it")
    for key, bound in bounds.items():
        if bound < 0:
            _refuse(at + key, "is negative, which no figure is")
        if bound > 1 and FIGURES[figure].unit == "share":
            _refuse(at + key, "must lie between 0 and 1, since it is a share. Write 70% as 0.7")
    if len(bounds) == 2 and bounds["above"] >= bounds["below"]:
        _refuse(f"{at}above", "must be less than below. To match either side, use any")
    return bounds.get("above"), bounds.get("below")


def _choices(given: str, known: list[str]) -> str:
    given = given[:40]
    close = get_close_matches(given.lower(), known, 1)
    hint = f"The closest is {close[0]}" if close else f"The choices are {', '.join(known)}"
    return f"{json.dumps(given)}. {hint}"


def _refuse(place: str, reason: str) -> NoReturn:
    raise InvalidRequest(f"In this rule, {place} {reason}." if place else f"The rule {reason}.")
