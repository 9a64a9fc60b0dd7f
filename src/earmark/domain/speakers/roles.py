"""Telling the agent from the customer, by what each says and when."""

import re
from collections.abc import Sequence
from typing import Literal

Role = Literal["agent", "customer"]

_ROLE_WORDS: dict[str, Role] = {"agent": "agent", "customer": "customer", "caller": "customer"}
_OFFER = re.compile(r"how (can|may) i (help|assist)|thank you for calling|anything else i can")


def role_named(name: str | None) -> Role | None:
    """Return the role for a name such as "Agent", "caller" or "Agent 2"."""
    return _ROLE_WORDS.get((name or "").casefold().rstrip("0123456789 "))


def infer_roles(lines: Sequence[tuple[str, str]]) -> dict[str, Role]:
    """Return the roles that are clear from these pairs of a speaker and what they said."""
    speakers = {speaker for speaker, _ in lines}
    agents = {speaker for speaker, text in lines if _OFFER.search(text.lower())}
    if len(speakers) != 2 or len(agents) != 1:
        return {}
    return {speaker: "agent" if speaker in agents else "customer" for speaker in speakers}
