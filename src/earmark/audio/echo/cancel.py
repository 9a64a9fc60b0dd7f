"""Remove from each track the echo of the others.

Nothing is carried from one stretch of audio to the next: each is cleaned by what it shows itself.
"""

import numpy as np

from earmark.audio.echo.delays import Echo, find_echoes
from earmark.audio.echo.path import fit_path, realigned, through_path
from earmark.audio.echo.residual import suppress
from earmark.audio.echo.spectra import (
    HOP,
    Powers,
    Spectra,
    analyse,
    around,
    hops,
    power,
    synthesize,
)
from earmark.audio.resample import Samples

# A path that changes, or that has reflections far apart, takes a round for each.
_ROUNDS = 3
# Every pair of tracks is searched, so the time grows with the square of their number.
_MOST_TRACKS = 8
# A frame holds only echo if subtracting takes away this much of it.
_CANCELLED = 0.5
_LEAST_ECHO = hops(0.15)
_REACH = hops(1.5)


def without_echo(tracks: Samples) -> Samples:
    """Return the tracks, of shape (tracks, n), cleaned. One that has no echo keeps its samples."""
    for _ in range(_ROUNDS if 1 < len(tracks) <= _MOST_TRACKS else 0):
        if not (by_target := _best_cancellers(tracks)):
            break
        cleaned = tracks.copy()
        for target, canceller in by_target.items():
            # The source holds an echo too, which may or may not have come back a second time.
            if reverse := by_target.get(canceller.echo.source):
                canceller.subtract(analyse(reverse.subtracted(), canceller.echo.delay))
            cleaned[target] = canceller.suppressed()
        tracks = cleaned
    return tracks


class _Canceller:
    """Takes one echo out of one track."""

    def __init__(self, echo: Echo, tracks: Samples) -> None:
        self.echo, self._length = echo, tracks.shape[1]
        source = analyse(tracks[echo.source], echo.delay)
        self._target = analyse(tracks[echo.target])
        in_spans = np.zeros(len(source), dtype=np.bool_)
        for start, end in echo.spans:
            in_spans[(start + echo.delay) // HOP : (end + echo.delay) // HOP] = True
        self._path = fit_path(source, self._target, in_spans)
        self._left = self._target.copy()
        self._predicted = np.zeros_like(source)
        self._is_subtracted = np.zeros(len(source), dtype=np.bool_)
        self.subtract(source)
        self.only_echo = _loudness(self._left) < (1 - _CANCELLED) * _loudness(self._target)
        # The path may hold for only part of the time.
        self._is_absent = ~in_spans & (around(self.only_echo, _REACH) == 0)

    def subtract(self, source: Spectra) -> None:
        """Subtract this source's echo in the frames where that leaves less than before."""
        steady = through_path(self._path, source)
        for predicted in (steady, realigned(steady, self._target)):
            left = self._target - predicted
            is_better = _loudness(left) < _loudness(self._left)
            self._left[is_better] = left[is_better]
            is_newer = is_better | ~self._is_subtracted
            self._predicted[is_newer] = predicted[is_newer]
            self._is_subtracted |= is_better

    def subtracted(self) -> Samples:
        return synthesize(self._left, self._length)

    def suppressed(self) -> Samples:
        cleaned = suppress(self._left, self._predicted, self.only_echo)
        cleaned[self._is_absent] = self._target[self._is_absent]
        return synthesize(cleaned, self._length)


def _best_cancellers(tracks: Samples) -> dict[int, _Canceller]:
    """Choose one path for each track, since each is fitted to the track as it is now.

    A canceller holds tens of megabytes, so the others are dropped at once.
    """
    best: dict[int, _Canceller] = {}
    for echo in find_echoes(tracks):
        canceller, rival = _Canceller(echo, tracks), best.get(echo.target)
        if canceller.only_echo.sum() >= (rival.only_echo.sum() if rival else _LEAST_ECHO):
            best[echo.target] = canceller
    return dict(sorted(best.items(), key=lambda item: item[1].only_echo.sum()))


def _loudness(spectra: Spectra) -> Powers:
    return around(power(spectra).sum(axis=1), 2)
