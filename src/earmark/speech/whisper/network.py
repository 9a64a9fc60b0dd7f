"""The interface of a loaded Whisper model, which each runtime implements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from earmark.speech.vad import Floats
from earmark.speech.whisper.vocabulary import Prompt, Vocabulary

FULL_SECONDS = 30
MAX_TOKENS = 224
BEAMS = 5
POSITION_SECONDS = 0.02
# The decoder is used to silence after speech, and is less sure of a language without any.
_SILENT_POSITIONS = 100

# A start and an end, in seconds of a window.
Span = tuple[float, float]


@dataclass(frozen=True)
class Encoded:
    """The runtime's own form of `audio_seconds` of audio, followed by silence up to `seconds`."""

    output: Any
    audio_seconds: float
    seconds: int

    @property
    def audio_positions(self) -> int:
        return max(1, round(self.audio_seconds / POSITION_SECONDS))

    def positions(self, span: Span) -> tuple[slice, slice]:
        """Return a span's positions, and some of the silence after the audio."""
        first, last = (round(seconds / POSITION_SECONDS) for seconds in span)
        end = self.audio_positions
        return slice(first, last), slice(end, end + _SILENT_POSITIONS)


@dataclass(frozen=True)
class Alignment:
    """Token `i` lasts from `times[i]` to `times[i + 1]`, in seconds of the window."""

    times: list[float]
    probabilities: list[float]


@dataclass(frozen=True)
class Hypothesis:
    """`complete` is false when the token limit, not the model, ended the text."""

    tokens: list[int]
    text: str
    log_probability: float
    no_speech_probability: float
    complete: bool
    alignment: Alignment


class Network(Protocol):
    """`lanes` threads may each `decode` up to `batch` windows of one recording at once."""

    vocabulary: Vocabulary
    device: str
    precision: str
    lanes: int
    batch: int
    takes_short_input: bool

    def encode(self, samples: Floats, seconds: int) -> Encoded: ...

    def languages(self, encoded: Encoded) -> dict[str, float]: ...

    def languages_in(self, encoded: Encoded, spans: Sequence[Span]) -> list[dict[str, float]]:
        """Rate the language of each span, from the part of the encoding that belongs to it."""

    def decode(
        self, windows: Sequence[Encoded], prompt: Prompt, limits: Sequence[int], no_repeat: int = 0
    ) -> list[Hypothesis]:
        """Decode up to `limits` tokens each. No n-gram of length `no_repeat` may occur twice."""
