"""Turn aligned tokens into words on the recording's timeline."""

import unicodedata
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean

from faster_whisper.tokenizer import Tokenizer

from earmark.domain.transcript import Word
from earmark.speech.network import Alignment
from earmark.speech.vad import FRAME_SECONDS
from earmark.speech.windows import Piece, Window

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "MYANMAR", "KHMER", "TIBETAN")


@dataclass(frozen=True)
class Spoken:
    """A word, the piece in which it was said, and whether a space is written before it."""

    word: Word
    piece: Piece
    spaced: bool


@dataclass(frozen=True)
class _Unit:
    """Whole characters, written by the tokens from `first` up to `last`."""

    text: str
    first: int
    last: int


def spoken_words(
    window: Window, tokenizer: Tokenizer, tokens: list[int], alignment: Alignment
) -> list[Spoken]:
    words = []
    for units in _group(_units(tokenizer, tokens)):
        # Punctuation is aligned with the pause beside a word, so it does not count for the times.
        voiced = [unit for unit in units if _is_voiced(unit.text)]
        first, last = voiced[0].first, voiced[-1].last
        piece, start, end = _locate(window, alignment.times[first], alignment.times[last])
        text = "".join(unit.text for unit in units).replace("\ufffd", "")
        word = Word(start, end, text.strip(), round(fmean(alignment.probabilities[first:last]), 3))
        words.append(Spoken(word, piece, spaced=text[0].isspace()))
    return words


def _units(tokenizer: Tokenizer, tokens: list[int]) -> list[_Unit]:
    texts, groups = tokenizer.split_tokens_on_unicode(tokens)
    bounds = pairwise(accumulate(map(len, groups), initial=0))
    return [_Unit(text, *bound) for text, bound in zip(texts, bounds, strict=True)]


def _group(units: list[_Unit]) -> list[list[_Unit]]:
    """Words, each with the punctuation around it."""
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


def _locate(window: Window, start: float, end: float) -> tuple[Piece, float, float]:
    """The piece whose speech a stretch of the window overlaps most, and its times there."""

    def clipped(piece: Piece, offset: int) -> tuple[float, float]:
        shift = (piece.start - offset) * FRAME_SECONDS
        return (
            max(start + shift, piece.speech_start * FRAME_SECONDS),
            min(end + shift, piece.speech_end * FRAME_SECONDS),
        )

    options = [(p, *clipped(p, at)) for p, at in zip(window.pieces, window.offsets, strict=False)]
    piece, start, end = max(options, key=lambda option: option[2] - option[1])
    start = min(start, piece.speech_end * FRAME_SECONDS)
    return piece, start, max(start, end)
