"""Finding a name among spoken words, even if the recognizer spelt it another way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from earmark.redaction.words.vocabulary import BACKCHANNEL, FUNCTION, GIVEN_NAMES, words

# These may stand inside a name: "David, uh, last name Miller".
_BETWEEN = BACKCHANNEL | words("and my the last family name surname is it")
_SAME_SOUNDS = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        ("ph|v", "f"),
        ("c(?=[eiy])|z", "s"),
        ("[cq]", "k"),
        ("y|ie$|ey$", "i"),
        (r"(?<=.)h|e$", ""),
        (r"(.)\1+", r"\1"),
    ]
]


@dataclass(frozen=True)
class Place:
    """The words from `first` to `last` of those that were searched."""

    first: int
    last: int
    is_exact: bool


def find_name(name: Sequence[str], said: Sequence[str]) -> Place | None:
    """Find the name's words next to each other, as written if possible. All are folded."""
    kept = [n for n, word in enumerate(said) if word in name or not is_filler(word)]
    heard, whole = [said[n] for n in kept], "".join(name)
    alike = None
    for at in range(len(heard)):
        # A recognizer may split a word or join two, as in "Mac Donald".
        for size in range(max(1, len(name) - 1), min(len(name) + 1, len(heard) - at) + 1):
            part = heard[at : at + size]
            if "".join(part) == whole:
                return Place(kept[at], kept[at + size - 1], is_exact=True)
            if not alike and _sounds_like(name, part):
                alike = Place(kept[at], kept[at + size - 1], is_exact=False)
    return alike


def is_filler(word: str) -> bool:
    return word in _BETWEEN or len(word) == 1


def _sounds_like(name: Sequence[str], part: Sequence[str]) -> bool:
    if Levenshtein.normalized_similarity("".join(name), "".join(part)) < 0.5:
        return False
    if len(name) != len(part):
        return _similarity("".join(name), "".join(part)) >= 0.85
    wrong = sum(not _is_alike(*pair) for pair in zip(name, part, strict=True))
    # Three right words tell a company apart well enough. One right word does not tell a person.
    return wrong <= len(name) // 4


def _is_alike(asked: str, heard: str) -> bool:
    if asked in GIVEN_NAMES and heard in GIVEN_NAMES:  # Mary is not Mark, but Jon may be John.
        return sound(asked) == sound(heard)
    if heard in FUNCTION and heard != asked:  # Rome is not "from".
        return False
    if len(asked) < 6 and sound(asked)[:1] != sound(heard)[:1]:  # Nor is it "home".
        return False
    has_same_consonants = _consonants(asked) == _consonants(heard)
    return _similarity(asked, heard) >= (0.6 if has_same_consonants else 0.75)


def _similarity(one: str, other: str) -> float:
    spellings = ((one, other), (sound(one), sound(other)))
    return max(Levenshtein.normalized_similarity(*pair) for pair in spellings)


def _consonants(word: str) -> str:
    return re.sub("[aeiouw]|s$", "", sound(word))


@lru_cache(maxsize=4096)
def sound(word: str) -> str:
    for pattern, sound in _SAME_SOUNDS:
        word = pattern.sub(sound, word)
    return word
