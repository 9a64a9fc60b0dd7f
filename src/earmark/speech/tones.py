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
# So few frames that their arrays stay in the processor's cache.
_BATCH = 128


def without_tones(samples: Floats) -> Floats:
    """Return the audio with its tones filtered out. All other samples stay as they are."""
    padded = np.pad(samples, (_HOP, _HOP + -len(samples) % _HOP))
    frames = sliding_window_view(padded, _SIZE)[::_HOP]
    power = np.empty((len(frames), len(_HERTZ)), np.float32)
    for at in range(0, len(frames), _BATCH):
        np.square(np.abs(_spectra(frames[at : at + _BATCH])), out=power[at : at + _BATCH])
    cleaned = padded.copy()
    left: dict[int, NDArray[np.complex64]] = {}
    for first, last, profile in _tones(padded, power):
        notch = np.convolve(profile > profile.max() / 30, np.ones(len(_BAND)), "same") > 0
        noise = _CODEC_NOISE * profile.sum() / (last - first)
        start = max(first - 1, 0)
        for frame, whole in enumerate(_spectra(frames[start : last + 1]), start):
            # Switching a tone on or off makes a click, so its edges go by the audio beyond them.
            judged = first - 2 if frame <= first + 1 else last + 1 if frame >= last - 2 else frame
            alone = power[min(max(judged, 0), len(power) - 1), ~notch].sum() < noise
            spectrum = left.get(frame, whole)
            removed = spectrum if alone else spectrum * notch
            cleaned[frame * _HOP :][:_SIZE] -= np.fft.irfft(removed, norm="ortho")
            left[frame] = spectrum - removed  # The next tone may begin in this frame.
    return cleaned[_HOP:][: len(samples)]


def _spectra(frames: Floats) -> NDArray[np.complex64]:
    # NumPy computes in single precision only if it has a scale to apply.
    return np.fft.rfft(frames * _HANN, norm="ortho").astype(np.complex64, copy=False)


def _tones(padded: Floats, power: Floats) -> Iterator[tuple[int, int, Floats]]:
    """Yield the range of frames of each tone, and its power in each bin."""
    if not (runs := _pure_runs(power)):
        return
    profiles = np.stack([power[first:last].sum(axis=0) for first, last in runs])
    in_band = _TELEPHONE_BAND[profiles.argmax(axis=1)]
    for (first, last), profile, is_in_band, is_key in zip(
        runs, profiles, in_band, _are_keys(profiles), strict=True
    ):
        # The outer halves of the first and last frames may lie beyond the tone.
        sound = padded[(first + 1) * _HOP : last * _HOP]
        may_be_tone = is_key or (is_in_band and len(sound) >= _SHORTEST)
        if may_be_tone and _is_steady(sound, _MOST_CHANGE_OF_KEY if is_key else _MOST_CHANGE):
            yield first, last, profile


def _pure_runs(power: Floats) -> list[tuple[int, int]]:
    """Find the ranges of frames whose energy lies in the two main bands of the frame before."""
    rows = np.arange(len(power) - 1)[:, np.newaxis]
    before, after = power[:-1].copy(), power[1:]
    in_bands = np.zeros(len(after), np.float32)
    for _ in range(2):
        band = before.argmax(axis=1, keepdims=True) + _BAND
        bins = band.clip(0, len(_HERTZ) - 1)
        is_new = (bins == band) & (before[rows, bins] >= 0)
        in_bands += (after[rows, bins] * is_new).sum(axis=1)
        before[rows, bins] = -1
    pure = in_bands > _PURE * np.einsum("ij->i", after)
    edges = np.flatnonzero(np.diff(pure, prepend=False, append=False))
    return [(start, end + 1) for start, end in edges.reshape(-1, 2).tolist() if end - start > 1]


def _are_keys(profiles: Floats) -> NDArray[np.bool_]:
    """Mark the spectra that have both of a keypad's bands, and little below them."""
    row, column = (profiles[:, band].max(axis=1) for band in _KEYPAD_BANDS)
    below = profiles[:, : _KEYPAD_BANDS[0].argmax() - 2].max(axis=1)
    least = np.maximum(profiles.max(axis=1) / _KEYPAD_TWIST, below * _KEYPAD_TWIST)
    are_keys: NDArray[np.bool_] = np.minimum(row, column) > least
    return are_keys


def _is_steady(sound: Floats, most_change: float) -> bool:
    """Return whether the spectrum is the same before and after the middle of the sound."""
    middle = len(sound) // 2
    length = min(middle, _COMPARED)
    halves = sound[middle - length : middle + length].reshape(2, length)
    before, after = np.abs(np.fft.rfft(halves * np.hanning(length)))
    return bool(np.sum((before - after) ** 2) < most_change * np.sum(before * after))
