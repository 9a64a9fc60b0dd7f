"""Signs that the model looped, invented words or skipped speech."""

import zlib
from collections.abc import Sequence

from earmark.speech.network import Hypothesis
from earmark.speech.windows import Window
from earmark.speech.words import Spoken

# These three are the thresholds that Whisper's authors chose.
_LOOP_COMPRESSION = 2.4
_NO_SPEECH = 0.6
_UNSURE = -1.0

_CRAMMED_WORDS = 6
_CRAMMED_SECONDS = 0.25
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


def skipped_pieces(window: Window, spoken: Sequence[Spoken]) -> list[int]:
    """The pieces with speech that no word accounts for."""
    last_heard = spoken[-1].piece.start if spoken else -1
    skipped = []
    for index, piece in enumerate(window.pieces):
        words = [each for each in spoken if each.piece == piece]
        unexplained = piece.speech_seconds - explained_seconds(words)
        # A piece passed over among others is usually a noise. At the end, the model may have quit.
        allowed = _SHORT_REPLY_SECONDS if piece.start > last_heard else _SKIPPED_SECONDS
        if unexplained > max(allowed, piece.speech_seconds / 4):
            skipped.append(index)
    return skipped


def explained_seconds(spoken: Sequence[Spoken]) -> float:
    """The longest that these words could have taken, each with a short pause after it."""
    return sum(min(_longest(each), each.word.end - each.word.start + 0.25) for each in spoken)


def _longest(spoken: Spoken) -> float:
    text = spoken.word.text
    return 0.4 + sum(0.6 if character.isdigit() else 0.08 for character in text)
