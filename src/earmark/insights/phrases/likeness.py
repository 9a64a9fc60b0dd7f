"""What it costs to take one word for another. A phrase's length decides how much it may spend."""

import re
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from earmark.redaction.words.vocabulary import CALENDAR
from earmark.search.answering.names import sound
from earmark.search.words import stems

SLIGHT = 1
ERROR = 2
DOUBTFUL = 3  # More than a phrase of under five words may spend.

_INFLECTION = re.compile(r"(?<=...)(?:ing|ed|e?s)$|(?<=..)(?:ing|ed)$")
_SAME_SOUNDS = {"wr": "r", "kn": "n", "wh": "w", "ea": "ee", "ight": "ite", "que": "k", "our": "or"}
_AMERICAN = {"is": "iz", "our": "or", "ll": "l"}
_BRITISH = re.compile(r"(?<=...)(?:is(?=e|ing|ation)|our|(?<=e)ll(?=ed|ing|ation))")
_SPELLING = re.compile("|".join(_SAME_SOUNDS))


@lru_cache(maxsize=1 << 16)
def cost_of(asked: str, heard: str) -> int | None:
    """Compare two content words. Return None if they are different words."""
    asked, heard = _american(asked), _american(heard)
    if asked == heard:
        return 0
    # The first sound tells opposites apart: able and unable, increase and decrease.
    if first_sound(asked) != first_sound(heard) or {asked, heard} <= CALENDAR:
        return None
    (base, ending), (other_base, other_ending) = _inflected(asked), _inflected(heard)
    # The stemmer alone would take "manager" for "managed".
    if base == other_base and stems(asked) == stems(heard):
        is_plural = ending.endswith("s") and not other_ending  # "30 days" finds "30-day".
        return 0 if ending in ("", other_ending) or is_plural else SLIGHT
    if _sound(asked) == _sound(heard):
        return ERROR
    length = max(len(asked), len(heard))
    edits = min(
        Levenshtein.distance(asked, heard), Levenshtein.distance(_sound(asked), _sound(heard))
    )
    if edits <= length // 5:
        return ERROR
    return DOUBTFUL if length >= 4 and edits <= length // 3 else None


def first_sound(word: str) -> str:
    return _sound(word)[:1]


@lru_cache(maxsize=1 << 15)
def _sound(word: str) -> str:
    return sound(_SPELLING.sub(lambda found: _SAME_SOUNDS[found[0]], word))


def _american(word: str) -> str:
    """A recognizer may write "apologise" or "apologize", whoever is speaking."""
    return _BRITISH.sub(lambda found: _AMERICAN[found[0]], word)


def _inflected(word: str) -> tuple[str, str]:
    """Split off the ending, and spell the rest so that "cancel" and "cancelled" agree."""
    found = None if word.endswith("ss") else _INFLECTION.search(word)
    base, ending = (word[: found.start()], found[0]) if found else (word, "")
    return re.sub(r"(.)\1$", r"\1", base.rstrip("e")).replace("y", "i"), ending
