"""Mel spectrograms at 16 kHz, of windows of 25 ms that begin every 10 ms."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.resample import SAMPLE_RATE, Samples

WINDOW, HOP = 400, 160
# NumPy transforms in single precision only if it has a scale to apply, which the window undoes.
_HANN = (np.hanning(WINDOW + 1)[:-1] * np.sqrt(WINDOW)).astype(np.float32)
# Slaney's scale is linear up to 1 kHz, which is 15 mels. Above that, 27 mels are a factor of 6.4.
_KNEE_HERTZ, _KNEE_MELS = 1000, 15
_GROWTH = np.log(6.4) / 27
# So few windows that their arrays stay in the processor's cache.
_BATCH = 256


def mel_powers(samples: Samples, bands: int) -> Samples:
    """Return the power of each whole window in each band, with shape (window, band)."""
    windows = sliding_window_view(samples, WINDOW)[::HOP]
    powers = np.empty((len(windows), bands), np.float32)
    for at in range(0, len(windows), _BATCH):
        spectra = np.fft.rfft(windows[at : at + _BATCH] * _HANN, norm="ortho")
        np.matmul(np.abs(spectra) ** 2, _filters(bands), out=powers[at : at + _BATCH])
    return powers


@cache
def _filters(bands: int) -> Samples:
    """Return triangles of equal area that are evenly spaced in mels, with shape (bin, band)."""
    highest = _KNEE_MELS + np.log(SAMPLE_RATE / 2 / _KNEE_HERTZ) / _GROWTH
    mels = np.linspace(0, highest, bands + 2)
    corners = _KNEE_HERTZ * np.where(
        mels < _KNEE_MELS, mels / _KNEE_MELS, np.exp(_GROWTH * (mels - _KNEE_MELS))
    )
    hertz = np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE)
    triangles = [
        np.interp(hertz, (low, middle, high), (0, 2 / (high - low), 0))
        for low, middle, high in sliding_window_view(corners, 3)
    ]
    return np.stack(triangles, axis=1).astype(np.float32)
