"""Where text may be broken, in any script, and how well a break there reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from unicodedata import east_asian_width

import regex

from earmark.domain.spacing import is_unspaced, split_where

_Rule = Callable[[str, str], bool]

_GRAPHEME = regex.compile(r" ?\X")
# Unicode's line-breaking classes, and the Thai and Lao vowels that are written beside their
# consonant but are graphemes of their own.
_CLOSING = regex.compile(
    r"[\p{lb=CL}\p{lb=CP}\p{lb=EX}\p{lb=IS}\p{lb=NS}\p{lb=CJ}\p{lb=IN}\p{Pf}%％ะาๅๆฯະາໆ။၊។་]"
)
_OPENING = regex.compile(r"[\p{lb=OP}\p{Pi}\p{Logical_Order_Exception}]")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\"' ]*$")
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}—–][\p{Pe}\p{Pf}\"' ]*$")
_TITLE = regex.compile(r" ?(?:Mr|Mrs|Ms|Dr|Prof|St|Sr|Sra|Mme|\p{Lu})\.")
_HIRAGANA = regex.compile(r"\p{Hiragana}")


def width(text: str) -> int:
    """Count the characters, with wide ones counted twice."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def graphemes(text: str) -> list[str]:
    """Split the text into grapheme clusters, each with the space before it, if any."""
    return list(_GRAPHEME.findall(text))


def unbreakable_pieces(text: str, limit: int) -> list[str]:
    """Cut at every place where a line may end. A piece keeps the space before it."""
    words = split_where(graphemes(text), _between_words)
    return [*_fit(words, limit, (_clear_of_punctuation, lambda *_: True))]


def break_cost(before: str, after: str) -> float:
    """Rate a break between two pieces, from 0 at a sentence's end to 1 at worst."""
    if _TITLE.fullmatch(before):
        return 0.8
    if _SENTENCE_END.search(before):
        return 0.0
    if _CLAUSE_END.search(before):
        return 0.15
    if after.startswith(" "):
        # Scripts that need no spaces use them as commas.
        return 0.15 if is_unspaced(before[-1]) and is_unspaced(after[1]) else 0.6
    # Japanese particles and endings are hiragana, so a phrase tends to end where they do.
    return 0.6 if _HIRAGANA.match(before[-1]) and not _HIRAGANA.match(after) else 1.0


def _between_words(before: str, after: str) -> bool:
    if after.startswith(" "):
        # French sets a space inside its punctuation; a closing quote in German is an opening one.
        return not _CLOSING.match(after[1:]) and before.strip() not in ("«", "(", "[")
    return (is_unspaced(before.strip()) or is_unspaced(after)) and _clear_of_punctuation(
        before, after
    )


def _clear_of_punctuation(before: str, after: str) -> bool:
    return not (_OPENING.match(before.strip()) or _CLOSING.match(after.strip()))


def _fit(runs: Iterable[Sequence[str]], limit: int, rules: Sequence[_Rule]) -> Iterator[str]:
    """Cut what is too long for a line by ever looser rules."""
    for run in runs:
        piece = "".join(run)
        if not rules or width(piece.lstrip()) <= limit:
            yield piece
        else:
            yield from _fit(split_where(run, rules[0]), limit, rules[1:])
