"""Estimate an echo path: a short linear filter for each frequency, after the delay."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.audio.echo.spectra import TINY, Flags, Spectra, by_band, by_bin, power

# The filter spans 160 ms, and starts early since the loudest reflection need not be the first.
_TAPS = 10
_EARLY_TAPS = 2
_FITS = 3
_MOST_FRAMES = 500
_SOURCE_RANGE = 10 ** (-40 / 10)
_EMPTY_BIN = 10 ** (-65 / 10)
_DEEPEST = 10 ** (-40 / 10)
_RIDGE = 1e-3
# The delay is followed every 130 ms, in eighths of a sample, to 8 ms either way.
_SHIFT_FRAMES = 8
_SHIFT_STEPS = 8192
_SHIFTS = np.arange(-1024, 1025)
# The bins from 200 to 3,400 Hz.
_TELEPHONE = slice(13, 218)


def fit_path(source: Spectra, target: Spectra, in_spans: Flags) -> Spectra:
    """Return the filter, of shape (bins, taps), that best turns the delayed source into the target.

    This is iteratively reweighted least squares. Each band of each frame counts less the more of it
    is left unexplained, so the fit rests on the moments at which the target's own party is silent.
    """
    frames = _echoing_frames(source, target, in_spans)
    spectrum = power(source[frames]).sum(axis=0)
    bins = int(np.flatnonzero(spectrum >= _EMPTY_BIN * spectrum.max())[-1]) + 1

    taps = sliding_window_view(_padded(source[:, :bins]), _TAPS, axis=0)[frames]
    inputs = np.ascontiguousarray(taps.transpose(1, 0, 2))
    adjoint = np.ascontiguousarray(inputs.conj().transpose(0, 2, 1))
    wanted = target[frames, :bins]
    heard, sent = by_band(wanted), by_band(source[frames, :bins]) + TINY
    # The first fit must not trust a frame just because the target is silent in it.
    unexplained = heard + sent * np.median(heard / sent, axis=0) + TINY
    floor = _DEEPEST * unexplained
    for _ in range(_FITS):
        weights = 1 / (unexplained + 0.1 * unexplained.mean(axis=1, keepdims=True))
        weighted = adjoint * np.ascontiguousarray(by_bin(weights)[:, :bins].T)[:, None]
        covariance = (weighted @ inputs).astype(np.complex128)
        # In proportion to each tap's own term, since an abrupt onset inflates some by far.
        covariance += (_RIDGE * covariance.real + TINY) * np.eye(_TAPS)
        path = np.linalg.solve(covariance, weighted @ wanted.T[..., None]).astype(np.complex64)
        unexplained = by_band(wanted - (inputs @ path)[..., 0].T) + floor
    return path[..., 0]


def through_path(path: Spectra, source: Spectra) -> Spectra:
    """Return the echo that the delayed source gives."""
    padded, echo = _padded(source[:, : len(path)]), np.zeros_like(source)
    for tap, response in enumerate(np.ascontiguousarray(path.T)):
        echo[:, : len(path)] += padded[tap : tap + len(source)] * response
    return echo


def realigned(predicted: Spectra, target: Spectra) -> Spectra:
    """Shift the predicted echo by up to a few milliseconds, to where the target has it just then.

    The delay wanders if the two ends have clocks of their own, or a jitter buffer between them.
    """
    bins = predicted.shape[1]
    cross = target[:, _TELEPHONE] * predicted[:, _TELEPHONE].conj()
    cross *= 1 / (np.abs(cross) + TINY**2)
    # A frame counts for less if the echo is only a small part of it.
    share = power(predicted[:, _TELEPHONE]).sum(axis=1) / (power(target).sum(axis=1) + TINY)
    cross *= np.minimum(share, 1 / (share + TINY))[:, None]
    starts = np.arange(0, len(cross), _SHIFT_FRAMES)
    sums = np.pad(np.add.reduceat(cross, starts), ((1, 1), (_TELEPHONE.start, 0)))
    by_shift = np.fft.irfft(sums[:-2] + 2 * sums[1:-1] + sums[2:], _SHIFT_STEPS)
    shifts = _SHIFTS[by_shift[:, _SHIFTS].argmax(axis=1)]
    turns = np.exp(-2j * np.pi / _SHIFT_STEPS * shifts[:, None] * np.arange(bins))
    by_frame: Spectra = np.repeat(turns.astype(np.complex64), _SHIFT_FRAMES, axis=0)
    return predicted * by_frame[: len(predicted)]


def _echoing_frames(source: Spectra, target: Spectra, in_spans: Flags) -> NDArray[np.intp]:
    """Choose the frames to fit on: those whose phases differ from the source's in the usual way.

    A few frames of sound that did not come back would otherwise pull the filter to zero.
    """
    loudness = power(source).sum(axis=1)
    frames = np.flatnonzero(in_spans & (loudness >= _SOURCE_RANGE * loudness[in_spans].max()))
    cross = target[frames, _TELEPHONE] * source[frames, _TELEPHONE].conj()
    phases = cross * (1 / (np.abs(cross) + TINY**2))
    agreement = (phases * phases.mean(axis=0).conj()).real.sum(axis=1)
    enough = min(np.percentile(agreement, 90) / 2, agreement.max())
    chosen: NDArray[np.intp] = frames[agreement >= enough]
    return chosen[:: -(-len(chosen) // _MOST_FRAMES)]


def _padded(source: Spectra) -> Spectra:
    return np.pad(source, ((_TAPS - 1 - _EARLY_TAPS, _EARLY_TAPS), (0, 0)))
