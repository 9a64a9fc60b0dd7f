"""Cutting a track into pieces that a provider will take."""

import io
import wave
from dataclasses import dataclass

import numpy as np

from earmark.audio.resample import SAMPLE_RATE
from earmark.domain.transcript import Segment
from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.vad import FRAME, FRAME_SECONDS, Floats, frames, speech_times

# Bounds memory, the length of a call, and what a lost call costs.
_LONGEST = frames(600)
# Some providers apply their limit to the whole request, with its fields and a glossary.
_FORM_BYTES = 14_000
_SAMPLE_BYTES = 2
_PAUSE = frames(0.6)
_SHORTEST_REST = frames(1)


@dataclass(frozen=True)
class AudioPiece:
    """Frames of one track. `wav` is None if nobody speaks, as a provider would invent words.

    `speech` has the stretches of detected speech, in seconds of the recording.
    """

    start: int
    end: int
    wav: bytes | None
    speech: tuple[tuple[float, float], ...] = ()

    @property
    def seconds(self) -> float:
        return round((self.end - self.start) * FRAME_SECONDS, 3)

    def measured(self, segment: Segment) -> Segment:
        """Add the detected speech. A provider's segment may span sounds that gave no words."""
        timed = segment.words or (segment,)
        return segment.with_speech(
            (start, end)
            for start, end in self.speech
            if any(part.start < end and part.end > start for part in timed)
        )


def next_piece(buffer: AudioBuffer, track: int, start: int, max_bytes: int) -> AudioPiece:
    """Cut the next piece. The cut is deterministic, so a retry sends the same bytes."""
    room = min(_LONGEST, (max_bytes - _FORM_BYTES) // (FRAME * _SAMPLE_BYTES))
    # Looking a little further keeps a cut from leaving a very short rest, which providers refuse.
    limit = buffer.read_to(start + room + _SHORTEST_REST)
    speech = buffer.probabilities(track, start, limit)
    if len(speech) > room:
        speech = speech[: _quietest(speech[:-_SHORTEST_REST])]
    end = start + len(speech)
    spoken = speech_times(speech, start)
    wav = _wav(buffer.samples(track, start, end)) if spoken else None
    return AudioPiece(start, end, wav, spoken)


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
