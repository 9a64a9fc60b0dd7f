"""Voice activity detection (VAD): each frame's probability of speech, by Silero's model."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech import silero
from earmark.speech.tones import without_tones

Floats = NDArray[np.float32]

FRAME = silero.FRAME
FRAME_SECONDS = FRAME / SAMPLE_RATE

# Speech is a run of frames above the first probability that somewhere passes the second.
_MAYBE_SPEECH = 0.25
_SURELY_SPEECH = 0.5
_AUDIBLE_LEVEL = 0.1
_MAX_GAIN = 300.0
_CLEAR_SPEECH = 0.9
_AS_LOUD = 10 ** (-12 / 20)
_FAINT = 10 ** (-30 / 20)
_DOUBTED = 0.6
_ABOVE_NOISE = 10 ** (10 / 20)
_FAINTEST_BURST = 10 ** (-45 / 20)
# In frames.
_SHORTEST_PAUSE = 8
_SHORTEST_WORD, _LONGEST_WORD, _BURST_LEAD_IN = 4, 32, 16


def frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


def speech_probabilities(samples: Floats) -> Floats:
    """Return one probability for each frame. `samples` must hold whole frames."""
    samples = without_tones(samples)
    level = levels(samples)
    probabilities = silero.rate(audible(samples))
    for start, end in _missed_bursts(probabilities, level):
        first = max(start - _BURST_LEAD_IN, 0)
        gain = np.float32(min(_AUDIBLE_LEVEL / level[start:end].max(), _MAX_GAIN))
        alone = silero.rate(samples[first * FRAME : end * FRAME] * gain)
        probabilities[start:end] = np.maximum(probabilities[start:end], alone[start - first :])
    return _weighed(probabilities, level)


def speech_spans(probabilities: Floats) -> list[tuple[int, int]]:
    """Return the start and end frames of each stretch of speech, with no margin."""
    edges = np.flatnonzero(np.diff(probabilities > _MAYBE_SPEECH, prepend=False, append=False))
    spans: list[tuple[int, int]] = []
    for start, end in edges.reshape(-1, 2).tolist():
        if spans and start - spans[-1][1] < _SHORTEST_PAUSE:
            start = spans.pop()[0]
        spans.append((start, end))
    return [span for span in spans if probabilities[slice(*span)].max() > _SURELY_SPEECH]


def speech_times(probabilities: Floats, first_frame: int) -> tuple[tuple[float, float], ...]:
    """Return each stretch of speech in seconds of the recording."""
    return tuple(
        ((first_frame + start) * FRAME_SECONDS, (first_frame + end) * FRAME_SECONDS)
        for start, end in speech_spans(probabilities)
    )


def _missed_bursts(probabilities: Floats, level: Floats) -> Iterator[tuple[int, int]]:
    """Find the sounds as long as a word, and as loud as any speech, that were rated as none.

    After a long silence the model is slow to wake, and the gain was set by the line's noise. Such a
    sound is therefore rated again, from a fresh state and at its own level.
    """
    clear = level[probabilities > _CLEAR_SPEECH]
    loud = max(np.percentile(clear, 90) * _AS_LOUD if len(clear) else 0, _FAINTEST_BURST)
    above = level > max(np.median(level) * _ABOVE_NOISE, loud / _ABOVE_NOISE)
    edges = np.flatnonzero(np.diff(above, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2).tolist():
        missed = probabilities[start:end].max() < _DOUBTED and level[start:end].max() > loud
        if missed and _SHORTEST_WORD <= end - start <= _LONGEST_WORD:
            yield start, min(end + _SHORTEST_WORD, len(level))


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
