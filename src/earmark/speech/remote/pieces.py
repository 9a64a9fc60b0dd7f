"""Cutting a track into pieces that a provider will take."""

import io
import wave
from dataclasses import dataclass

import numpy as np

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.vad import FRAME, FRAME_SECONDS, Floats, frames

# Bounds memory, the length of a call, and what a lost call costs.
_LONGEST = frames(600)
# Some providers apply their limit to the whole request, with its fields and a glossary.
_FORM_BYTES = 14_000
_SAMPLE_BYTES = 2
_PAUSE = frames(0.6)
_SHORTEST_REST = frames(1)
_SPEECH = 0.5


@dataclass(frozen=True)
class AudioPiece:
    """Frames of one track. `wav` is None if nobody speaks, as a provider would invent words."""

    start: int
    end: int
    wav: bytes | None

    @property
    def seconds(self) -> float:
        return round((self.end - self.start) * FRAME_SECONDS, 3)


def next_piece(buffer: AudioBuffer, track: int, start: int, max_bytes: int) -> AudioPiece:
    """Cut the next piece. The cut is deterministic, so a retry sends the same bytes."""
    room = min(_LONGEST, (max_bytes - _FORM_BYTES) // (FRAME * _SAMPLE_BYTES))
    # Looking a little further keeps a cut from leaving a very short rest, which providers refuse.
    limit = buffer.read_to(start + room + _SHORTEST_REST)
    speech = buffer.probabilities(track, start, limit)
    if len(speech) > room:
        speech = speech[: _quietest(speech[:-_SHORTEST_REST])]
    end = start + len(speech)
    spoken = speech.max() > _SPEECH
    return AudioPiece(start, end, _wav(buffer.samples(track, start, end)) if spoken else None)


def _quietest(speech: Floats) -> int:
    """Find the middle of the quietest moment in the second half."""
    half = len(speech) // 2
    around = np.convolve(speech[half:], np.bartlett(_PAUSE), "valid")
    return half + int(np.argmin(around)) + _PAUSE // 2


def _wav(samples: Floats) -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, _SAMPLE_BYTES, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(np.rint(samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())
    return buffer.getvalue()
