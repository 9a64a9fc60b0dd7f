"""How likely each frame of audio is to be speech, by Silero's voice activity detector."""

import numpy as np
from faster_whisper.vad import get_vad_model
from numpy.typing import NDArray

from earmark.audio.resample import SAMPLE_RATE

Floats = NDArray[np.float32]

FRAME = 512
FRAME_SECONDS = FRAME / SAMPLE_RATE

_AUDIBLE_LEVEL = 0.1
_MAX_GAIN = 300.0


def frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


def speech_probabilities(samples: Floats) -> Floats:
    """One value for each frame. `samples` holds whole frames."""
    probabilities: Floats = get_vad_model()(audible(samples)).ravel()
    return probabilities


def levels(samples: Floats) -> Floats:
    """The RMS level of each frame."""
    framed = samples.reshape(-1, FRAME)
    rms: Floats = np.sqrt(np.einsum("ij,ij->i", framed, framed) / FRAME)
    return rms


def audible(samples: Floats) -> Floats:
    """A copy, raised to an ordinary level if it is quiet: both models miss faint speech."""
    # A percentile, so that one click does not pass for the level of the recording.
    level = float(np.percentile(levels(samples), 99))
    gain = _AUDIBLE_LEVEL / max(level, _AUDIBLE_LEVEL / _MAX_GAIN)
    return samples * np.float32(max(gain, 1.0))
