"""Reading a phrase or a transcript as words, with one spelling for numbers and contractions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from earmark.domain.redaction import LABEL
from earmark.redaction.words.vocabulary import CALENDAR, words
from earmark.search import spoken
from earmark.search.negation import NEGATED, NEGATORS
from earmark.search.numbers import UNITS
from earmark.search.words import fold, is_common, tokens

_FILLERS = words("ah eh er erm hm hmm mm mmm uh uhm um umm")
_SOFTENERS = words("actually also just much oh okay please really so very well")
_SMALL = words("am may might shall should")
_ENDINGS = {"m": "am", "re": "are", "ll": "will", "ve": "have", "d": "would", "s": "is"}
_TAKE_IS = words("he here how it she that there what when where who")
_IN_FULL = {
    "gonna": "going to",
    "gotta": "got to",
    "wanna": "want to",
    "thanks": "thank you",
    "lets": "let us",
    "im": "i am",
    "ive": "i have",
    "thats": "that is",
    "whats": "what is",
    "youre": "you are",
    "ok": "okay",
    "alright": "all right",
    "mr": "mister",
    "dr": "doctor",
}
_ORDINAL = re.compile(r"(\d\d?)(?:st|nd|rd|th)")
_LONGEST_CACHED = 40


class Kind(Enum):
    CONTENT = auto()
    SMALL = auto()
    SOFTENER = auto()
    FILLER = auto()
    NEGATOR = auto()
    NUMBER = auto()
    REDACTED = auto()


MINOR = Kind.SMALL, Kind.SOFTENER, Kind.FILLER


@dataclass(slots=True)
class Word:
    """`text` is folded. A number may have a second spelling: 9.30 is also 930."""

    text: str
    kind: Kind
    start: int
    end: int
    is_negated: bool = False
    also: str = ""


def read(text: str) -> list[Word]:
    redacted = {at for mark in LABEL.finditer(text) for at in range(*mark.span())}
    found: list[Word] = []
    for word in spoken.read(text):
        last = found[-1] if found else None
        gap = text[last.end : word.start] if last else ""
        is_number = last is not None and last.kind is Kind.NUMBER and word.form.isdecimal()
        if word.start in redacted:
            found.append(Word("", Kind.REDACTED, word.start, word.end))
        elif last and is_number and (links := word.links or (("",) if gap == "/" else ())):
            last.also = (last.also or last.text) + links[-1] + word.form
            last.text, last.end = last.text + links[0] + word.form, word.end
        elif last and gap in ("'", "’", "`") and word.form in _ENDINGS:
            _add_ending(found, last, word)
        else:
            for spelling, kind in _spelled(text[word.start : word.end], word.form):
                found.append(Word(spelling, kind, word.start, word.end, word.negation in NEGATED))
            if last and last.text in CALENDAR and (day := _ORDINAL.fullmatch(word.form)):
                found[-1].also = day[1]  # "May fifth" is also "May 5".
    return found


def vocabulary(text: str) -> Iterator[str]:
    """Yield what `read` would find, in a fraction of its time. Numbers may come in pieces."""
    for piece in text.split():
        yield from _cached(piece) if len(piece) <= _LONGEST_CACHED else _cached.__wrapped__(piece)


@lru_cache(maxsize=1 << 15)
def _cached(piece: str) -> tuple[str, ...]:
    return tuple(word.text for word in read(piece))


def _add_ending(found: list[Word], last: Word, ending: spoken.Word) -> None:
    """Read "I'm" as "I am", "let's" as "let us" and "mother's" as "mothers"."""
    if ending.form == "s" and last.text not in _TAKE_IS and last.text != "let":
        last.text, last.end = last.text + "s", ending.end
    else:
        verb = "us" if last.text == "let" else _ENDINGS[ending.form]
        found.append(Word(verb, Kind.SMALL, ending.start, ending.end, last.is_negated))


@lru_cache(maxsize=1 << 15)
def _spelled(written: str, form: str) -> tuple[tuple[str, Kind], ...]:
    """Undo the stemming of `spoken.read`, but keep what it rewrote, such as a number."""
    is_stem = [token.word for token in tokens(written)] == [form] and form not in UNITS.values()
    text = fold(written) if is_stem else {"doe": "does"}.get(form, form)
    return tuple((word, _kind(word)) for word in _IN_FULL.get(text, text).split())


def _kind(word: str) -> Kind:
    if any(map(str.isdigit, word)):
        return Kind.NUMBER
    if word in NEGATORS or word == "unable":
        return Kind.NEGATOR
    if word in _FILLERS:
        return Kind.FILLER
    if word in _SOFTENERS:
        return Kind.SOFTENER
    return Kind.SMALL if word in _SMALL or is_common(word) else Kind.CONTENT
