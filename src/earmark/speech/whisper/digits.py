"""Count a number's repeated digits again, a group at a time.

Whisper loses its place in a run such as "0000 0002", and writes too many or too few. It counts far
better when it hears one group alone and must write each digit as a token. Even then it can slip, so
each group is read in two ways, and a number changes only if they agree.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import fmean

import numpy as np
import tokenizers

from earmark.domain.transcript import Word
from earmark.speech.vad import FRAME, FRAME_SECONDS, frames, levels
from earmark.speech.whisper.vocabulary import Prompt
from earmark.speech.whisper.windows import SpeechRegion, Window
from earmark.speech.whisper.words import AlignedWord

EXAMPLE = " 3, 8, 1, 6, 2."

# Returns a group's words as read without `EXAMPLE` and with it, or None where the model failed.
Listen = Callable[[Window], list[list[AlignedWord] | None]]

_NUMBER = re.compile(r"(\W*)[0-9](?:[-0-9,.]*[0-9])?(\W*)")
_AMOUNT = re.compile(
    r"[$€£¥%]"
    r"|\b[1-9][0-9]{0,2}([,.])[0-9]{3}(\1[0-9]{3})*\b"
    r"|^\W*([0-9]+[,.][0-9]{1,2}|0[,.][0-9]+)\W*$"
)
_HARD_TO_COUNT = re.compile(r"(.)\1{3}|(..)\2{2}")
_TOO_LONG_TO_COUNT = re.compile(r"(.)\1{4}")
_FEWEST_DIGITS = 6
# A card number that lost digits and came to this length would be easy to guess, and not masked.
_NEARLY_A_CARD = range(11, 15)
# "Five million" has seven digits too, but is said in less time than they would take.
_SECONDS_A_DIGIT = 0.15
_SHORTEST_PAUSE = frames(0.13)
_LEAD_IN = frames(0.2)
_QUIET = 10 ** (-22 / 20)
_OVERLAP_SECONDS = 0.15


def recounted(window: Window, aligned: list[AlignedWord], listen: Listen) -> list[AlignedWord]:
    """Return the words with each run of digits at its right length. Nothing else changes."""
    runs = [list(run) for _, run in groupby(aligned, _is_number)]
    known = {_letters(each) for each in aligned} | {""}
    for index, run in enumerate(runs):
        if not _may_be_miscounted(run):
            continue
        heard = _agreed(map(listen, _groups_of(window, aligned, run)), known)
        before, after = _digits(run), "".join(map(_digits, heard))
        if len(after) < len(before) and len(after) in _NEARLY_A_CARD:
            continue
        if before != after and _without_repeats(before) == _without_repeats(after):
            runs[index] = _rewritten(window, run, heard)
    return [each for run in runs for each in run]


def _is_number(aligned: AlignedWord) -> bool:
    return bool(_NUMBER.fullmatch(aligned.word.text))


def _may_be_miscounted(run: list[AlignedWord]) -> bool:
    digits = _digits(run)
    return bool(
        _is_number(run[0])
        and len(digits) >= _FEWEST_DIGITS
        and _HARD_TO_COUNT.search(digits)
        and run[-1].word.end - run[0].word.start >= _SECONDS_A_DIGIT * min(len(digits), 10)
        and not any(_AMOUNT.search(each.word.text) for each in run)
    )


def _groups_of(window: Window, aligned: list[AlignedWord], run: list[AlignedWord]) -> list[Window]:
    """Return the parts of the window that hold the number, or none if they hold other digits."""
    first = aligned.index(run[0])
    before, after = aligned[:first], aligned[first + len(run) :]
    # A miscounted number is also badly aligned, so its neighbours say where it is.
    start, end = before[-1].word.end if before else 0, after[0].word.end if after else np.inf
    groups = [group for group in _groups(window) if _overlap(group, start, end) > _OVERLAP_SECONDS]
    others = [each.word for each in before + after if _digits([each])]
    shared = any(_overlap(group, word.start, word.end) >= 0 for group in groups for word in others)
    return [] if shared else groups


def _groups(window: Window) -> Iterator[Window]:
    """Cut in the middle of every pause, and put a little silence before each part."""
    level = levels(window.samples)
    [loud] = np.nonzero(level > np.percentile(level, 90) * _QUIET)
    middles = [(a + b + 1) // 2 for a, b in pairwise(loud.tolist()) if b - a > _SHORTEST_PAUSE]
    for start, end in pairwise([0, *middles, len(level)]):
        part = window.part(start, end)
        first, *rest = part.regions
        regions = (replace(first, start=first.start - _LEAD_IN), *rest)
        yield Window(regions, np.pad(part.samples, (_LEAD_IN * FRAME, 0)))


def _overlap(group: Window, start: float, end: float) -> float:
    first, last = group.regions[0].speech_start, group.regions[-1].speech_end
    return min(last * FRAME_SECONDS, end) - max(first * FRAME_SECONDS, start)


def digit_by_digit(prompt: Prompt) -> Prompt:
    """Forbid the tokens that hold several digits, such as "000"."""
    several = _tokens_of_several_digits(prompt.tokenizer.tokenizer)
    return replace(prompt, suppressed=[*prompt.suppressed, *several])


@functools.lru_cache(maxsize=1)
def _tokens_of_several_digits(tokenizer: tokenizers.Tokenizer) -> list[int]:
    vocabulary = tokenizer.get_vocab(with_added_tokens=False)
    return sorted(token for text, token in vocabulary.items() if re.search("[0-9]{2}", text))


def _agreed(
    readings: Iterable[list[list[AlignedWord] | None]], known: set[str]
) -> list[list[AlignedWord]]:
    """Return the digits of each group that has any, or nothing if one group is in doubt."""

    def has_new_word(words: list[AlignedWord]) -> bool:
        # It may stand for digits, as "double" and "hundred" do.
        return any(_letters(each) not in known for each in words)

    groups = []
    for plain, shown in readings:
        if plain is None or shown is None:
            return []
        digits = _digits(shown)
        written_out = has_new_word(plain) and not _digits(plain) and len(plain) == len(digits)
        if not (written_out or _digits(plain) == digits) or _TOO_LONG_TO_COUNT.search(digits):
            return []
        if has_new_word(shown) and digits:
            return []
        groups.append([each for each in shown if _digits([each])])
    return [group for group in groups if group]


def _rewritten(
    window: Window, run: list[AlignedWord], groups: list[list[AlignedWord]]
) -> list[AlignedWord]:
    """Write each group as one word, between the punctuation that the number had."""

    def whole(part: SpeechRegion) -> SpeechRegion:
        return next(region for region in window.regions if part.speech_start < region.end)

    texts = list(map(_digits, groups))
    texts[0] = _NUMBER.sub(r"\1", run[0].word.text).removesuffix("(") + texts[0]
    texts[-1] += _NUMBER.sub(r"\2", run[-1].word.text)
    words = []
    for text, group in zip(texts, groups, strict=True):
        first, last = group[0], group[-1]
        probability = round(fmean(each.word.probability for each in group), 3)
        word = Word(first.word.start, last.word.end, text, probability)
        words.append(AlignedWord(word, whole(first.region), whole(last.last_region), spaced=True))
    return words


def _without_repeats(digits: str) -> str:
    return re.sub(r"(..)\1+", r"\1", re.sub(r"(.)\1+", r"\1", digits))


def _digits(words: list[AlignedWord]) -> str:
    return re.sub("[^0-9]", "", "".join(each.word.text for each in words))


def _letters(aligned: AlignedWord) -> str:
    return "".join(filter(str.isalpha, aligned.word.text.casefold()))
