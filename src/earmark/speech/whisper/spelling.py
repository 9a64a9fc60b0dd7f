"""Restore the letters of a spelled name that were written as words, as in "are U-I-S"."""

import re
from collections.abc import Callable
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby

from earmark.speech.whisper.words import AlignedWord

EXAMPLE = " K-R-W-O-L, J-E-N-S."

_SPELLED = re.compile(r"[A-Z][-A-Z,.?!]*")
_FEWEST_LETTERS = 3
_WORDS = frozenset({"I", "A", "OK"})
# The longest that the name of a letter is written as a word: "you", "see", "why".
_LONGEST_NAME = 3
_DOUBTED = 0.5


def respelled(
    aligned: list[AlignedWord], listen: Callable[[], list[AlignedWord] | None]
) -> list[AlignedWord]:
    """Replace a doubted short word beside spelled letters, if a second reading has a letter there.

    That reading is shown `EXAMPLE`, and so also turns true words into letters. Nothing else is
    taken from it.
    """
    suspects = _suspects(aligned)
    if not suspects or not (again := listen()):
        return aligned
    (places, before), (_, after) = _units(aligned), _units(again)
    result = list(aligned)
    for kind, start, end, first, last in SequenceMatcher(None, before, after, False).get_opcodes():
        if kind != "replace" or end - start != last - first:
            continue
        for index, letter in zip(places[start:end], after[first:last], strict=True):
            if index in suspects and letter.isupper():
                word = aligned[index].word
                text = re.sub(r"[^\W_]+", letter, word.text, count=1)
                result[index] = replace(aligned[index], word=replace(word, text=text))
    return result


def _suspects(aligned: list[AlignedWord]) -> set[int]:
    beside = set()
    for spelled, group in groupby(range(len(aligned)), lambda i: _is_spelled(aligned[i])):
        run = list(group)
        if spelled and _is_spelling([aligned[index] for index in run]):
            beside |= {run[0] - 1, run[-1] + 1}
    return {
        index
        for index, each in enumerate(aligned)
        if index in beside
        and re.fullmatch(rf"[A-Za-z]{{1,{_LONGEST_NAME}}}\W*", each.word.text)
        and each.word.probability < _DOUBTED
    }


def _is_spelling(run: list[AlignedWord]) -> bool:
    """Tell letters said one by one from ordinary capitals, as in "OK, I" and "a PIN"."""
    unusual = [each for each in run if _letters(each) not in _WORDS]
    pieces = [piece for each in unusual for piece in re.findall("[A-Z]+", each.word.text)]
    is_apart = len(pieces) > 1 and any(len(piece) == 1 for piece in pieces)
    return is_apart and sum(len(_letters(each)) for each in run) >= _FEWEST_LETTERS


def _units(aligned: list[AlignedWord]) -> tuple[list[int], list[str]]:
    """List spelled letters in capitals and other words in lower case, with each one's word."""
    units = [
        (index, unit)
        for index, each in enumerate(aligned)
        for unit in (_letters(each) if _is_spelled(each) else [_letters(each).lower()])
    ]
    return [index for index, _ in units], [unit for _, unit in units]


def _is_spelled(aligned: AlignedWord) -> bool:
    return bool(_SPELLED.fullmatch(aligned.word.text))


def _letters(aligned: AlignedWord) -> str:
    return "".join(filter(str.isalnum, aligned.word.text))
