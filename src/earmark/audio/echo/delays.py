"""Find which tracks echo which, and how late, by whitened cross-correlation (GCC-PHAT).

Every call pays for this, so it works at 8 kHz and only where the source has sound.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.audio.resample import SAMPLE_RATE, Samples

_STEP = 2
_RATE = SAMPLE_RATE // _STEP
# Each block of the source is sought in a longer stretch of the target, which starts a little early.
_SIZE = 16384
_BLOCK = 11264
_EARLY = 64
# Blocks are cut off square, and their edges match at the first and last lags.
_PARTS = 25
_LAGS = slice(_EARLY - 2, _EARLY - 2 + _PARTS * 200)
_BAND = slice(200 * _SIZE // _RATE, 3500 * _SIZE // _RATE)
_LEVEL_STEP = 128
_RAMP = np.arange(_LEVEL_STEP, dtype=np.float32) / _LEVEL_STEP
_SILENT = 1e-5
_SOURCE_RANGE = 10 ** (-30 / 20)
# In standard deviations: what a block's correlation reaches by chance, and what it takes in all.
_CHANCE = 4.0
_EVIDENCE = 8.0
# Sound travels a metre in this time. Two microphones in one room differ by less, and so does
# crosstalk.
SHORTEST_DELAY = round(0.003 * SAMPLE_RATE)


@dataclass(frozen=True, eq=False)
class Echo:
    """`target` holds `source`, `delay` samples late, in the `spans` of the source's samples."""

    source: int
    target: int
    delay: int
    spans: list[tuple[int, int]]


def find_echoes(tracks: Samples) -> list[Echo]:
    """Return the clearest echo of each track in each other one, at up to 0.6 s."""
    blocks = max(-(-tracks.shape[1] // (_STEP * _BLOCK)), 1)
    narrow = np.zeros((len(tracks), (blocks - 1) * _BLOCK + _SIZE + _LEVEL_STEP), np.float32)
    pairs = tracks.shape[1] // _STEP
    np.add(
        tracks[:, 0 : 2 * pairs : 2], tracks[:, 1 : 2 * pairs : 2], narrow[:, _EARLY:][:, :pairs]
    )
    # The difference takes out an offset and most hum, which would pass for the level.
    narrow = np.diff(narrow, append=np.float32(0))
    steps = narrow.reshape(len(tracks), -1, _LEVEL_STEP)
    levels = np.sqrt(np.einsum("ijk,ijk->ij", steps, steps) / _LEVEL_STEP)
    by_block = levels[:, : blocks * _BLOCK // _LEVEL_STEP].reshape(len(tracks), blocks, -1)
    # At an even level, a faint echo counts for as much as the loud reply that follows it.
    evened = [_evened(*each, floor=_SILENT) for each in zip(steps, levels, strict=True)]

    echoes = []
    for source, own in enumerate(by_block):
        floor = max(_SOURCE_RANGE * float(own.max()), _SILENT)
        sounding = np.flatnonzero(own.max(axis=1) > floor)
        if not len(sounding):
            continue
        sound = _evened(steps[source], levels[source], floor)[_EARLY:]
        sought = _spectra(sound, sounding, _BLOCK).conj()
        for target, other in enumerate(by_block):
            if target == source:
                continue
            scores = _correlate(sought, _spectra(evened[target], sounding, _SIZE))
            is_no_quieter = (own**2).sum(axis=1) < 2 * (other**2).sum(axis=1)
            _ignore_shared(scores, is_no_quieter[sounding])
            evidence = np.maximum(scores**2 - _CHANCE**2, 0).sum(axis=0)
            lag = int(evidence.argmax())
            delay = max(lag + _LAGS.start - _EARLY, 0) * _STEP
            starts = sounding[scores[:, lag] > _CHANCE] * _BLOCK * _STEP
            # Rounding errors in the padding can match too, but no echo lies beyond the audio.
            starts = starts[starts + delay < tracks.shape[1]]
            if evidence[lag] > _EVIDENCE**2 and len(starts):
                spans = [(start, start + _BLOCK * _STEP) for start in starts.tolist()]
                echoes.append(Echo(source, target, delay, spans))
    return echoes


def _ignore_shared(scores: Samples, is_no_quieter: NDArray[np.bool_]) -> None:
    """Clear the scores of sound that the target has at the same time, and about as loud.

    That is no echo of the source. A tone or a jingle on both sides also matches its own repeats.
    """
    at_once, later = np.split(scores, [_EARLY - _LAGS.start + SHORTEST_DELAY // _STEP], axis=1)
    later[is_no_quieter & (at_once.max(axis=1) > 2 * later.max(axis=1))] = 0
    at_once[is_no_quieter] = 0


def _evened(steps: Samples, levels: Samples, floor: float) -> Samples:
    """Bring all that is louder than `floor` to one level."""
    around = np.pad(levels, 1, mode="edge")
    gain = 1 / np.maximum(np.maximum(around[1:], around[:-1]), np.float32(floor))
    evened = steps * (gain[:-1, None] + np.diff(gain)[:, None] * _RAMP)
    return evened.astype(np.float32, copy=False).ravel()


def _spectra(samples: Samples, blocks: NDArray[np.intp], length: int) -> NDArray[np.complex64]:
    stretches = np.zeros((len(blocks), _SIZE), np.float32)
    for stretch, start in zip(stretches, blocks * _BLOCK, strict=True):
        stretch[:length] = samples[start : start + length]
    # NumPy computes in single precision only if it has a scale to apply.
    return np.fft.rfft(stretches, norm="ortho")[:, _BAND].astype(np.complex64, copy=False)


def _correlate(sought: NDArray[np.complex64], heard: NDArray[np.complex64]) -> Samples:
    """Return how far each block's correlation stands out at each lag, in standard deviations."""
    cross = sought * heard
    whitened = np.zeros((len(cross), _SIZE // 2 + 1), np.complex64)
    whitened[:, _BAND] = cross * (1 / (np.abs(cross) + np.float32(1e-12)))
    correlation = np.abs(np.fft.irfft(whitened)[:, _LAGS])
    # Two short sounds match by chance at all the lags at which they overlap, and at no others.
    parts = correlation.reshape(len(cross), _PARTS, -1).mean(axis=2)
    parts = np.pad(parts, ((0, 0), (1, 1)), mode="edge")
    usual = np.maximum(parts[:, 1:-1], np.maximum(parts[:, :-2], parts[:, 2:]))
    deviation = np.repeat(1.25 * usual + 1e-12, correlation.shape[1] // _PARTS, axis=1)
    scores: Samples = correlation / deviation
    return scores
