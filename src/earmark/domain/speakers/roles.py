"""Telling the agent from the customer, by what each says and when."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Literal

from earmark.domain.speakers.phrases import PHRASES

Role = Literal["agent", "customer"]

_NAMES: dict[Role, str] = {
    "agent": r"agente?( \w+)*|rep|representative|operator|advis[eo]r|support|customer service"
    "|asesora?|operadora?|conseill(er|ere)|berater(in)?|atendente|operat(ore|rice)|medewerker",
    "customer": "customer|caller|cliente?|kund(e|in)|anrufer(in)?|klant|beller",
}

# An agent's cues count upwards, and a customer's downwards.
_WEIGHTS = {
    "welcome": 3,
    "offer": 3,
    "outbound": 3,
    "closing": 3,
    "company": 2,
    "identity": 2,
    "service": 1,
    "yours": 1,
    "reason": -3,
    "called": -2,
    "request": -1,
    "mine": -1,
}
# These count only among a speaker's first words. Later, anybody may say them.
_OPENING_CUES = {"company", "outbound", "reason", "request"}
_OPENING_WORDS = 60
# A cue of this weight is seldom heard outside a service call. No role is given without one.
_STRONG = 3
# The least lead of an agent over a customer. No single cue reaches it.
_CLEAR_LEAD = 5
# Of each speaker's words only the first and last are read, so a long call costs no more.
_FIRST_CHARACTERS, _LAST_CHARACTERS = 5000, 1000


def role_named(name: str | None) -> Role | None:
    """Return the role for a name such as "Agent", "caller", "Agent 2" or "Ada (customer)"."""
    bracketed = re.findall(r"\((.*?)\)", name or "")
    for part in (*bracketed, name or ""):
        for role, names in _NAMES.items():
            if re.fullmatch(rf" ({names}) ?\d* ", _words(part)):
                return role
    return None


def infer_roles(lines: Sequence[tuple[str, str]]) -> dict[str, Role]:
    """Return the roles that are clear from these pairs of a speaker and what they said."""
    said: dict[str, list[str]] = {}
    for speaker, text in lines:
        said.setdefault(speaker, []).append(text)
    named = {speaker: role for speaker in said if (role := role_named(speaker))}
    inferred = _from_speech(said) if len(said) > 1 else {}
    agrees = all(inferred.get(speaker, role) == role for speaker, role in named.items())
    return inferred | named if agrees else named


def has_cue(cue: str, text: str) -> bool:
    """Tell whether the text has one of the cue's phrases, in any language of `PHRASES`."""
    return _pattern(cue).search(_words(text)) is not None


def _from_speech(said: Mapping[str, Sequence[str]]) -> dict[str, Role]:
    cues = {who: _cues(words) for who, texts in said.items() if (words := _live_words(texts))}
    if len(cues) < 2 or all(abs(_WEIGHTS[c]) < _STRONG for found in cues.values() for c in found):
        return {}
    scores = {speaker: sum(found.values()) for speaker, found in cues.items()}
    highest, lowest = max(scores.values()), min(scores.values())
    if highest < 0 or highest - lowest < _CLEAR_LEAD or lowest > highest / 2:
        return {}
    if len(scores) == 2:
        return {who: "agent" if score == highest else "customer" for who, score in scores.items()}

    # After a transfer there are two agents. Any further party needs evidence of their own.
    agents = [who for who, score in scores.items() if score >= max(_STRONG, lowest + _CLEAR_LEAD)]
    others = [who for who in scores if who not in agents]
    customers = others if len(others) == 1 else [who for who in others if scores[who] <= -2]
    if not agents or (not customers and len(others) > 2):
        return {}
    roles: dict[str, Role] = dict.fromkeys(agents, "agent")
    return roles | dict.fromkeys(customers, "customer")


def _live_words(texts: Sequence[str]) -> str:
    """Return a speaker's words without announcements, or nothing if it is mostly a recording."""
    distinct = list(dict.fromkeys(texts))
    first = list(_up_to(_FIRST_CHARACTERS, distinct))
    last = list(_up_to(_LAST_CHARACTERS, reversed(distinct[len(first) :])))
    lines = [_words(text) for text in (*first, *reversed(last))]
    live = [line for line in lines if not _pattern("announcement").search(line)]
    is_recording = sum(map(len, live)) < sum(map(len, lines)) / 2
    words = "".join(live).split()
    if is_recording and not _pattern("offer").search(f" {' '.join(words)} "):
        return ""
    return " ".join(words)


def _cues(words: str) -> dict[str, int]:
    """Weigh each cue that is found. One that is found in two wordings counts one more."""
    opening = " ".join(words.split()[:_OPENING_WORDS])
    found = {}
    for cue, weight in _WEIGHTS.items():
        text = f" {opening if cue in _OPENING_CUES else words} "
        if wordings := {match[0] for match in _pattern(cue).finditer(text)}:
            found[cue] = weight + (len(wordings) > 1) * (1 if weight > 0 else -1)
    return found


def _up_to(characters: int, texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if characters <= 0:
            return
        yield text[:characters]
        characters -= len(text)


@cache
def _pattern(cue: str) -> re.Pattern[str]:
    phrases = (phrase.strip() for cues in PHRASES.values() for phrase in cues[cue].split(";"))
    either = "|".join(phrases).replace(" …", r"( \w+){0,4}").replace("-", " ")
    return re.compile(f" (?:{_fold(either)})(?= )")


def _words(text: str) -> str:
    """Return the folded words, with one space before and after each."""
    return re.sub(r"[\W_]+", " ", f" {_fold(text)} ")


def _fold(text: str) -> str:
    return re.sub("['\u2019\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
