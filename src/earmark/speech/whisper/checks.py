"""Signs that the model looped, invented words or skipped speech."""

import zlib
from collections.abc import Sequence

from earmark.speech.vad import FRAME_SECONDS
from earmark.speech.whisper.network import Hypothesis
from earmark.speech.whisper.windows import Piece, Window
from earmark.speech.whisper.words import Spoken

# These three are the thresholds that Whisper's authors chose.
_LOOP_COMPRESSION = 2.4
_NO_SPEECH = 0.6
_UNSURE = -1.0

_CRAMMED_WORDS = 5
_CRAMMED_SECONDS = 0.25
_BREATH_SECONDS = 0.4
_SKIPPED_SECONDS = 1.2
_SHORT_REPLY_SECONDS = 0.4


def loops(hypothesis: Hypothesis) -> bool:
    text = hypothesis.text.encode()
    return not hypothesis.complete or len(text) > _LOOP_COMPRESSION * len(zlib.compress(text))


def is_noise(hypothesis: Hypothesis) -> bool:
    doubted = hypothesis.no_speech_probability > _NO_SPEECH and hypothesis.log_probability < _UNSURE
    return doubted or not hypothesis.tokens


def is_crammed(spoken: Sequence[Spoken]) -> bool:
    """Words that nobody said have no audio of their own, so alignment piles them on one spot."""
    return any(
        last.word.end - first.word.start < _CRAMMED_SECONDS
        for first, last in zip(spoken, spoken[_CRAMMED_WORDS - 1 :], strict=False)
    )


def skips_speech(window: Window, spoken: Sequence[Spoken]) -> bool:
    """Whether there is speech that no word accounts for."""
    heard_until = spoken[-1].last_piece.start if spoken else -1
    # A short piece passed over among others is usually a noise. At the end, the model has quit.
    return any(
        _unexplained_seconds(piece, spoken)
        > (_SHORT_REPLY_SECONDS if piece.start > heard_until else _SKIPPED_SECONDS)
        for piece in window.pieces
    )


def _unexplained_seconds(piece: Piece, spoken: Sequence[Spoken]) -> float:
    """Time between the piece's words, and time in words that last longer than they could."""
    words = [s.word for s in spoken if s.piece.start <= piece.start <= s.last_piece.start]
    if not words:
        return piece.speech_seconds
    ends = [piece.speech_start * FRAME_SECONDS, *(word.end for word in words)]
    starts = [*(word.start for word in words), piece.speech_end * FRAME_SECONDS]
    gaps = [start - end - _BREATH_SECONDS for end, start in zip(ends, starts, strict=True)]
    overruns = [word.end - word.start - _longest(word.text) for word in words]
    return sum(max(seconds, 0) for seconds in gaps + overruns)


def _longest(word: str) -> float:
    # Scripts that write a syllable as one character also take more bytes for it.
    return _BREATH_SECONDS + 0.08 * len(word.encode()) + sum(map(str.isdigit, word))
