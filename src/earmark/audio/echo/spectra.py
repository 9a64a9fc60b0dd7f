"""The short-time Fourier transform in which echo is removed, and its inverse."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.audio.resample import SAMPLE_RATE, Samples

Spectra = NDArray[np.complex64]
Powers = NDArray[np.float32]
Flags = NDArray[np.bool_]

HOP = 256
_OVERLAP = 4
_SIZE = _OVERLAP * HOP
_WINDOW = np.hanning(_SIZE + 1)[:-1].astype(np.float32)
# The first bin of each band. The bands widen with pitch, as those of speech codecs do.
_EDGES = np.array([0, 12, 20, 28, 36, 46, 58, 72, 88, 106, 128, 154, 184, 220, 264, 320, 400])
_WIDTHS = np.diff(_EDGES, append=_SIZE // 2 + 1)
TINY = np.float32(1e-14)


def hops(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE / HOP)


def analyse(samples: Samples, delay: int = 0) -> Spectra:
    """Return the spectra of the delayed samples, with shape (frames, bins)."""
    lead = _SIZE - HOP
    padded = np.pad(samples, (lead + delay, lead + -len(samples) % HOP))
    frames = sliding_window_view(padded[: len(padded) - delay], _SIZE)[::HOP]
    return np.fft.rfft(frames * _WINDOW, norm="ortho").astype(np.complex64, copy=False)


def synthesize(spectra: Spectra, length: int) -> Samples:
    frames = np.fft.irfft(spectra, norm="ortho") * (_WINDOW / np.float32(1.5))
    parts = frames.reshape(len(frames), _OVERLAP, HOP)
    whole = len(frames) - _OVERLAP + 1
    summed = np.zeros((whole, HOP), dtype=np.float32)
    for part in range(_OVERLAP):
        summed += parts[_OVERLAP - 1 - part :, part][:whole]
    return summed.ravel()[:length]


def power(spectra: Spectra) -> Powers:
    return spectra.real**2 + spectra.imag**2


def by_band(spectra: Spectra) -> Powers:
    """Return the power of each frame in each band that the spectra reach."""
    return np.add.reduceat(power(spectra), _EDGES[: _EDGES.searchsorted(spectra.shape[1])], axis=1)


def by_bin(bands: Powers) -> Powers:
    """Repeat each band's value for each of its bins."""
    return np.repeat(bands, _WIDTHS[: bands.shape[1]], axis=1)


def around(values: Powers | Flags, reach: int) -> Powers:
    """Return the mean over the frames within `reach` of each one."""
    padded = np.pad(values.astype(np.float32), [(reach, reach)] + [(0, 0)] * (values.ndim - 1))
    mean: Powers = sliding_window_view(padded, 2 * reach + 1, axis=0).mean(axis=-1)
    return mean
