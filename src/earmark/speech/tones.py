"""Remove signalling tones: ringback, busy and dial tones, beeps and keypad (DTMF) tones.

After a tone the VAD is deaf for a moment, and Whisper drops or changes the word beside it.
Countries differ in frequencies and cadence, so a tone is known by what no voice does: nearly all
its energy is in two narrow bands, and neither its pitch nor its level moves.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.audio.resample import SAMPLE_RATE

Floats = NDArray[np.float32]

_SIZE = 512
_HOP = _SIZE // 2
# Periodic, so that overlapping frames add up to the audio.
_HANN = np.hanning(_SIZE + 1)[:-1].astype(np.float32)
_HERTZ = np.fft.rfftfreq(_SIZE, 1 / SAMPLE_RATE)
_BAND = np.arange(-2, 3)
_PURE = 0.85
_TELEPHONE_BAND = (_HERTZ > 300) & (_HERTZ < 3400)
_KEYPAD_BANDS = ((_HERTZ > 670) & (_HERTZ < 970), (_HERTZ > 1180) & (_HERTZ < 1660))
_KEYPAD_TWIST = 10
# A voice can be pure and steady for a moment. Only a key, with its two bands, may be that short.
_SHORTEST = SAMPLE_RATE // 6
_COMPARED = SAMPLE_RATE // 4
_MOST_CHANGE, _MOST_CHANGE_OF_KEY = 0.02, 0.15
# What is this far below a tone is the codec's noise. Anything louder may be speech, and stays.
_CODEC_NOISE = 10 ** (-25 / 10)


def without_tones(samples: Floats) -> Floats:
    """Return the audio with its tones filtered out. All other samples stay as they are."""
    padded = np.pad(samples, (_HOP, _HOP + -len(samples) % _HOP))
    spectra = np.fft.rfft(sliding_window_view(padded, _SIZE)[::_HOP] * _HANN)
    power = (spectra.real**2 + spectra.imag**2).astype(np.float32, copy=False)
    cleaned = padded.copy()
    for first, last in _pure_runs(power):
        # The outer halves of the first and last frames may lie beyond the tone.
        sound = padded[(first + 1) * _HOP : last * _HOP]
        profile = power[first:last].sum(axis=0)
        if not _is_tone(sound, profile):
            continue
        notch = np.convolve(profile > profile.max() / 30, np.ones(len(_BAND)), "same") > 0
        noise = _CODEC_NOISE * profile.sum() / (last - first)
        for frame in range(max(first - 1, 0), min(last + 1, len(power))):
            # Switching a tone on or off makes a click, so its edges go by the audio beyond them.
            judged = first - 2 if frame <= first + 1 else last + 1 if frame >= last - 2 else frame
            alone = power[np.clip(judged, 0, len(power) - 1), ~notch].sum() < noise
            removed = spectra[frame] if alone else spectra[frame] * notch
            cleaned[frame * _HOP :][:_SIZE] -= np.fft.irfft(removed)
            spectra[frame] -= removed  # The next tone may begin in this frame.
    return cleaned[_HOP:][: len(samples)]


def _pure_runs(power: Floats) -> Iterator[tuple[int, int]]:
    """Find the ranges of frames whose energy lies in the two main bands of the frame before."""
    rows = np.arange(len(power))[:, np.newaxis]
    rest = power.copy()
    for _ in range(2):
        rest[rows, (rest.argmax(axis=1, keepdims=True) + _BAND).clip(0, len(_HERTZ) - 1)] = -1
    in_bands = (power[1:] * (rest[:-1] < 0)).sum(axis=1)
    pure = in_bands > _PURE * power[1:].sum(axis=1)
    edges = np.flatnonzero(np.diff(pure, prepend=False, append=False))
    return ((start, end + 1) for start, end in edges.reshape(-1, 2).tolist() if end - start > 1)


def _is_tone(sound: Floats, profile: Floats) -> bool:
    """Return whether the spectrum is the same before and after the middle of the sound."""
    row, column = (profile[band].max() for band in _KEYPAD_BANDS)
    below = profile[: _KEYPAD_BANDS[0].argmax() - 2].max()
    is_key = min(row, column) > max(profile.max() / _KEYPAD_TWIST, below * _KEYPAD_TWIST)
    if not is_key and (len(sound) < _SHORTEST or not _TELEPHONE_BAND[profile.argmax()]):
        return False
    middle = len(sound) // 2
    length = min(middle, _COMPARED)
    halves = sound[middle - length : middle + length].reshape(2, length)
    before, after = np.abs(np.fft.rfft(halves * np.hanning(length)))
    most = _MOST_CHANGE_OF_KEY if is_key else _MOST_CHANGE
    return bool(np.sum((before - after) ** 2) < most * np.sum(before * after))
