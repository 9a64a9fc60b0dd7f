"""Measure how loud each channel is over time, and how alike the channels are."""

from array import array

import numpy as np
from numpy.typing import NDArray

from earmark.audio.resample import SAMPLE_RATE, Samples

# A quarter of a second: longer than a room's early echoes, shorter than a turn.
_FRAME = 4096
FRAME_SECONDS = _FRAME / SAMPLE_RATE
SILENCE_DB = -100.0
# The telephone band. Hum and rumble lie below it, and most hiss above.
_BAND = slice(round(150 * FRAME_SECONDS), round(3600 * FRAME_SECONDS))
_WINDOW = (np.hanning(_FRAME) * np.sqrt(16 / 3)).astype(np.float32)

Levels = NDArray[np.float32]


class Survey:
    """Keeps one number for each channel and frame (56 kB an hour), and a sum of spectra."""

    def __init__(self, channels: int) -> None:
        self.channels = channels
        self._rest = np.zeros((channels, 0), dtype=np.float32)
        self._levels = array("f")
        self._cross = np.zeros((_BAND.stop - _BAND.start, channels, channels), dtype=np.complex128)

    def add(self, block: Samples) -> None:
        samples = np.concatenate([self._rest, block], axis=1)
        whole = samples.shape[1] // _FRAME * _FRAME
        self._rest = samples[:, whole:]
        frames = samples[:, :whole].reshape(self.channels, -1, _FRAME)
        # NumPy computes in single precision only if it has a scale to apply.
        spectra = np.fft.rfft(frames * _WINDOW, norm="forward")[..., _BAND]
        power = (spectra.real**2 + spectra.imag**2).sum(axis=2)
        levels = 10 * np.log10(np.maximum(power, 10 ** (SILENCE_DB / 10)))
        self._levels.frombytes(levels.T.astype(np.float32).tobytes())
        for channel, spectrum in enumerate(spectra):
            self._cross[:, channel] += (spectrum * spectra.conj()).sum(axis=1).T

    def finish(self) -> None:
        self.add(np.zeros((self.channels, _FRAME - self._rest.shape[1]), dtype=np.float32))

    def levels(self) -> Levels:
        """Return the levels in dBFS, with shape (channels, frames)."""
        return np.array(self._levels, dtype=np.float32).reshape(-1, self.channels).T

    def energy(self, channel: int) -> float:
        return float(self._cross[:, channel, channel].real.sum())

    def correlation(self, a: int, b: int) -> float:
        """Return the correlation, from -1 (the two cancel when summed) to 1."""
        scale = np.sqrt(self.energy(a) * self.energy(b))
        return float(self._cross[:, a, b].real.sum() / scale) if scale else 0.0

    def explained(self, channel: int, by: int) -> float:
        """Return the share of a channel that is a copy of another, at any filter, delay or gain."""
        shared = np.abs(self._cross[:, channel, by]) ** 2 / (self._cross[:, by, by].real + 1e-20)
        return float(shared.sum() / (self.energy(channel) + 1e-20))

    def likeness(self, a: int, b: int, within: int) -> float:
        """Return the best whitened correlation at a lag of less than `within` samples."""
        scale = np.sqrt(self._cross[:, a, a].real * self._cross[:, b, b].real) + 1e-20
        coherence = np.zeros(_FRAME, dtype=np.complex128)
        coherence[_BAND] = self._cross[:, a, b] / scale
        by_lag = np.fft.fft(coherence).real / len(scale)
        return float(np.abs(by_lag[np.arange(1 - within, within)]).max())
