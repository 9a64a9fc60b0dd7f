"""Turn aligned tokens into words on the recording's timeline."""

import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from earmark.domain.transcript import Word
from earmark.speech.vad import FRAME_SECONDS, frames
from earmark.speech.whisper.network import Alignment
from earmark.speech.whisper.tokenizer import Tokenizer
from earmark.speech.whisper.windows import SpeechRegion, Window

_SURE_SECONDS = 0.6
_PAUSE_IN_NUMBER = frames(2)
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "MYANMAR", "KHMER", "TIBETAN")


@dataclass(frozen=True)
class AlignedWord:
    """A word, the regions in which it starts and ends, and whether a space precedes it."""

    word: Word
    region: SpeechRegion
    last_region: SpeechRegion
    spaced: bool


@dataclass(frozen=True)
class _Unit:
    """Whole characters, written by the tokens from `first` up to `last`."""

    text: str
    first: int
    last: int


def aligned_words(
    window: Window, tokenizer: Tokenizer, tokens: list[int], alignment: Alignment
) -> list[AlignedWord]:
    words = []
    for units in _group([_Unit(*run) for run in tokenizer.characters(tokens)]):
        # Punctuation is aligned with the pause beside a word, so it does not count for the times.
        voiced = [unit for unit in units if _is_voiced(unit.text)]
        first, last = voiced[0].first, voiced[-1].last
        text = "".join(unit.text for unit in units).replace("\ufffd", "")
        times = alignment.times[first : last + 1]
        region, last_region, start, end = _place(window, text, times)
        word = Word(start, end, text.strip(), round(fmean(alignment.probabilities[first:last]), 3))
        words.append(AlignedWord(word, region, last_region, spaced=text[0].isspace()))
    return words


def _group(units: list[_Unit]) -> list[list[_Unit]]:
    """Group units into words, each with the punctuation around it."""
    runs: list[list[_Unit]] = []
    for unit in units:
        if not runs or _starts_word(unit.text, runs[-1][-1].text):
            runs.append([])
        runs[-1].append(unit)
    words: list[list[_Unit]] = []
    opening: list[_Unit] = []
    for run in runs:
        if any(_is_voiced(unit.text) for unit in run):
            words.append(opening + run)
            opening = []
        elif words and not opening and not _opens(run[0].text):
            words[-1] += run
        else:
            opening += run
    if words:
        words[-1] += opening
    return words


def _opens(text: str) -> bool:
    return any(unicodedata.category(character) in ("Ps", "Pi") for character in text)


def _starts_word(text: str, previous: str) -> bool:
    if text[:1].isspace():
        return True
    return text[:1].isalnum() and (_is_unspaced(text[0]) or _is_unspaced(previous[-1:]))


def _is_unspaced(character: str) -> bool:
    name = unicodedata.name(character, "") if character else ""
    return name.startswith((*_UNSPACED_SCRIPTS, "IDEOGRAPHIC", "FULLWIDTH"))


def _is_voiced(text: str) -> bool:
    return any(unicodedata.category(character)[0] in "LMN" for character in text)


def _place(
    window: Window, text: str, times: list[float]
) -> tuple[SpeechRegion, SpeechRegion, float, float]:
    if any(map(str.isdigit, text)):
        # A telephone number is written as one word, but said in groups with pauses between.
        region, start, _ = _locate(window, times[0], times[1])
        last_region, _, end = _locate(window, times[-2], times[-1])
        said_in = [r for r in window.regions if region.start <= r.start <= last_region.start]
        if all(b.speech_start - a.speech_end < _PAUSE_IN_NUMBER for a, b in pairwise(said_in)):
            return region, last_region, start, max(start, end)
    # Alignment gives a word any pause or noise that came before it, so its end is the surer part.
    start = max(times[0], times[-1] - _SURE_SECONDS)
    region, _, end = _locate(window, start, times[-1])
    _, start, _ = _locate(window, times[0], times[-1], only=region)
    return region, region, start, end


def _locate(
    window: Window, start: float, end: float, only: SpeechRegion | None = None
) -> tuple[SpeechRegion, float, float]:
    """Find the region that a time range of the window overlaps most, and map the range to it."""

    def clipped(region: SpeechRegion, offset: int) -> tuple[float, float]:
        shift = (region.start - offset) * FRAME_SECONDS
        return (
            max(start + shift, region.speech_start * FRAME_SECONDS),
            min(end + shift, region.speech_end * FRAME_SECONDS),
        )

    options = [
        (p, *clipped(p, at))
        for p, at in zip(window.regions, window.offsets, strict=False)
        if only in (None, p)
    ]
    region, start, end = max(options, key=lambda option: option[2] - option[1])
    start = min(start, region.speech_end * FRAME_SECONDS)
    return region, start, max(start, end)
