"""Token timestamps, from the decoder's cross-attention weights."""

import numpy as np
from numpy.typing import NDArray

from earmark.speech.vad import Floats

_SMOOTHING = 7
_TINY = 1e-12


def token_starts(attention: Floats) -> NDArray[np.intp]:
    """Return the first position of each token. `attention` is (head, token, position)."""
    weights = attention / (attention.sum(axis=2, keepdims=True) + _TINY)
    # Some positions draw attention from every token, so compare the tokens at each position.
    weights -= weights.mean(axis=1, keepdims=True)
    weights /= weights.std(axis=1, keepdims=True) + _TINY
    return warp(-running_medians(weights.mean(axis=0)))


def running_medians(rows: Floats) -> Floats:
    """Smooth each row. Half a bubble sort of shifted rows beats sorting each neighbourhood."""
    middle = _SMOOTHING // 2
    padded = np.pad(rows, ((0, 0), (middle, middle)), mode="edge")
    shifted = [padded[:, shift : shift + rows.shape[1]] for shift in range(_SMOOTHING)]
    for _ in range(middle + 1):
        largest = shifted.pop()
        for index, other in enumerate(shifted):
            shifted[index], largest = np.minimum(other, largest), np.maximum(other, largest)
    return largest


def warp(costs: Floats) -> NDArray[np.intp]:
    """Find the column at which the cheapest path enters each row (dynamic time warping)."""
    along = np.cumsum(costs, axis=1, dtype=np.float64)
    totals = along[0]
    steps = []
    for row, running in zip(costs[1:], along[1:], strict=True):
        diagonal = np.concatenate([[np.inf], totals[:-1]])
        # The cost of entering at a column, less the part of the row that this skips.
        entering = np.minimum(totals, diagonal) + row - running
        steps.append((entering, diagonal < totals))
        totals = np.minimum.accumulate(entering) + running
    starts = np.zeros(len(costs), np.intp)
    column = costs.shape[1] - 1
    for number, (entering, diagonally) in reversed(list(enumerate(steps, start=1))):
        starts[number] = column = int(np.argmin(entering[: column + 1]))
        column -= int(diagonally[column])
    return starts
