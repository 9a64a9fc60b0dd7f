"""Signs that the model looped, invented words or skipped speech."""

import zlib
from collections.abc import Sequence
from itertools import groupby

from earmark.speech.vad import FRAME_SECONDS
from earmark.speech.whisper.network import Hypothesis
from earmark.speech.whisper.windows import SpeechRegion, Window
from earmark.speech.whisper.words import AlignedWord

# These three are the thresholds that Whisper's authors chose.
_LOOP_COMPRESSION = 2.4
_NO_SPEECH = 0.6
_UNSURE = -1.0

_PILED_WORDS = 5
_PILED_SECONDS = 0.25
_BREATH_SECONDS = 0.4
_SKIPPED_SECONDS = 1.2
_SHORT_REPLY_SECONDS = 0.4
_GUESS = 0.3
_FEW_LETTERS, _LETTERS_A_SECOND = 3, 20


def loops(hypothesis: Hypothesis) -> bool:
    text = hypothesis.text.encode()
    return not hypothesis.complete or len(text) > _LOOP_COMPRESSION * len(zlib.compress(text))


def is_noise(hypothesis: Hypothesis) -> bool:
    doubted = hypothesis.no_speech_probability > _NO_SPEECH and hypothesis.log_probability < _UNSURE
    return doubted or not hypothesis.tokens


def without_guesses(window: Window, aligned: list[AlignedWord]) -> list[AlignedWord]:
    """Where a window has only scraps of sound, drop what is doubted or too long to fit.

    It writes "Thank you." or "Yeah." for any scrap, but is far surer of a real "yes" or "no".
    """
    if any(region.speech_seconds > _SHORT_REPLY_SECONDS for region in window.regions):
        return aligned
    by_region = (list(words) for _, words in groupby(aligned, lambda each: each.region))
    return [each for words in by_region if not _is_guess(words) for each in words]


def _is_guess(words: list[AlignedWord]) -> bool:
    room = _FEW_LETTERS + _LETTERS_A_SECOND * words[0].region.speech_seconds
    return letters(words) > room or any(each.word.probability < _GUESS for each in words)


def letters(aligned: Sequence[AlignedWord]) -> int:
    return sum(character.isalnum() for each in aligned for character in each.word.text)


def has_piled_up_words(aligned: Sequence[AlignedWord]) -> bool:
    """Detect hallucinated words, which have no audio and so are all aligned to one moment."""
    return any(
        last.word.end - first.word.start < _PILED_SECONDS
        for first, last in zip(aligned, aligned[_PILED_WORDS - 1 :], strict=False)
    )


def skips_speech(window: Window, aligned: Sequence[AlignedWord]) -> bool:
    """Return whether there is speech that no word accounts for."""
    transcribed_until = aligned[-1].last_region.start if aligned else -1
    # A short region skipped among others is usually noise. At the end, decoding stopped early.
    return any(
        _unexplained_seconds(region, aligned)
        > (_SHORT_REPLY_SECONDS if region.start > transcribed_until else _SKIPPED_SECONDS)
        for region in window.regions
    )


def _unexplained_seconds(region: SpeechRegion, aligned: Sequence[AlignedWord]) -> float:
    """Sum the gaps between a region's words, and the excess of implausibly long words."""
    words = [s.word for s in aligned if s.region.start <= region.start <= s.last_region.start]
    if not words:
        return region.speech_seconds
    ends = [region.speech_start * FRAME_SECONDS, *(word.end for word in words)]
    starts = [*(word.start for word in words), region.speech_end * FRAME_SECONDS]
    gaps = [start - end - _BREATH_SECONDS for end, start in zip(ends, starts, strict=True)]
    overruns = [word.end - word.start - _longest(word.text) for word in words]
    return sum(max(seconds, 0) for seconds in gaps + overruns)


def _longest(word: str) -> float:
    # Scripts that write a syllable as one character also take more bytes for it.
    return _BREATH_SECONDS + 0.08 * len(word.encode()) + sum(map(str.isdigit, word))
