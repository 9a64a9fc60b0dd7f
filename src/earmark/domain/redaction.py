"""The kinds of personal data that can be redacted, and the record of what was."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from earmark.domain.errors import InvalidRequest

KINDS = {
    "card": "Payment card numbers, with expiry dates and security codes",
    "account": "Account numbers and IBANs",
    "national_id": "National ids, such as social security numbers",
    "phone": "Phone numbers",
    "email": "Email addresses",
    "address": "Postal addresses",
    "date_of_birth": "Dates of birth",
    "name": "People's names",
    "pin": "PINs and passwords",
    "term": "Your own terms",
}
ALL = "all"
OTHER = "other"  # Only a person redacts something as this.

_ALIASES = {
    **dict.fromkeys(("cards", "card_number", "credit_card"), "card"),
    **dict.fromkeys(("accounts", "account_number", "iban"), "account"),
    **dict.fromkeys(("id", "ssn"), "national_id"),
    **dict.fromkeys(("phones", "phone_number"), "phone"),
    **dict.fromkeys(("dob", "birth_date", "birthdate"), "date_of_birth"),
    **dict.fromkeys(("pins", "password"), "pin"),
    "emails": "email",
    "addresses": "address",
    "names": "name",
    "terms": "term",
}


def label_of(kind: str) -> str:
    return "[REDACTED]" if kind == OTHER else f"[{kind.upper()}]"


LABEL = re.compile("|".join(re.escape(label_of(kind)) for kind in (*KINDS, OTHER)))


@dataclass(frozen=True)
class Redaction:
    """The seconds in which removed words were spoken. The tone over them is a little longer."""

    kind: str
    start: float
    end: float
    channel: int | None = None


@dataclass(frozen=True)
class RedactionSettings:
    """A tenant's settings. They are no part of a job's identity, so a change bills nothing."""

    terms: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    delete_originals: bool = False
    version: int = 1


@dataclass(frozen=True)
class Policy:
    kinds: frozenset[str]
    terms: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


def in_order(redactions: Iterable[Redaction]) -> tuple[Redaction, ...]:
    """Sort by time, joining those of one kind and channel that overlap."""
    joined: list[Redaction] = []
    latest: dict[tuple[str, int | None], int] = {}
    for each in sorted(redactions, key=lambda r: (r.start, r.end, r.channel or 0, r.kind)):
        at = latest.get(key := (each.kind, each.channel))
        if at is not None and each.start <= joined[at].end:
            joined[at] = replace(joined[at], end=max(joined[at].end, each.end))
        else:
            latest[key] = len(joined)
            joined.append(each)
    return tuple(joined)


def resolve_kinds(given: Iterable[str]) -> tuple[str, ...]:
    """Normalize the kinds that a user typed, so that each choice has one spelling."""
    typed = {re.sub(r"[\s-]+", "_", kind.strip().lower()) for kind in given} - {""}
    kinds = set() if typed == {"none"} else {_ALIASES.get(kind, kind) for kind in typed}
    if kinds - {*KINDS, ALL}:
        raise InvalidRequest(f"The kinds to redact are {', '.join(KINDS)}, or all.")
    return (ALL,) if ALL in kinds or kinds == KINDS.keys() else tuple(sorted(kinds))


def expanded(kinds: Iterable[str]) -> frozenset[str]:
    chosen = frozenset(kinds)
    return frozenset(KINDS) if ALL in chosen else chosen
