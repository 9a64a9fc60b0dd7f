"""Voice activity detection (VAD): each frame's probability of speech, by Silero's model."""

import numpy as np
from faster_whisper.vad import get_vad_model
from numpy.typing import NDArray

from earmark.audio.resample import SAMPLE_RATE

Floats = NDArray[np.float32]

FRAME = 512
FRAME_SECONDS = FRAME / SAMPLE_RATE

_AUDIBLE_LEVEL = 0.1
_MAX_GAIN = 300.0
_CLEAR_SPEECH = 0.9
_AS_LOUD = 10 ** (-12 / 20)
_FAINT = 10 ** (-30 / 20)


def frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


def speech_probabilities(samples: Floats) -> Floats:
    """Return one probability for each frame. `samples` must hold whole frames."""
    return _weighed(get_vad_model()(audible(samples)).ravel(), levels(samples))


def _weighed(probabilities: Floats, level: Floats) -> Floats:
    """Weigh doubtful frames by how loud they are beside the clear speech around them.

    Otherwise the VAD misses a short reply after a long pause, and takes room noise for speech.
    """
    clear = level[probabilities > _CLEAR_SPEECH]
    if not len(clear):
        return probabilities
    voice = np.percentile(clear, 90)
    exponent = np.select([level > voice * _AS_LOUD, level < voice * _FAINT], [0.5, 3.0], 1.0)
    weighed: Floats = probabilities ** exponent.astype(np.float32)
    return weighed


def levels(samples: Floats) -> Floats:
    """Return the RMS level of each frame."""
    framed = samples.reshape(-1, FRAME)
    rms: Floats = np.sqrt(np.einsum("ij,ij->i", framed, framed) / FRAME)
    return rms


def audible(samples: Floats) -> Floats:
    """Return a copy that is amplified if it is quiet, since both models miss faint speech."""
    # A percentile, so that one click does not pass for the level of the recording.
    level = float(np.percentile(levels(samples), 99))
    gain = _AUDIBLE_LEVEL / max(level, _AUDIBLE_LEVEL / _MAX_GAIN)
    return samples * np.float32(max(gain, 1.0))
