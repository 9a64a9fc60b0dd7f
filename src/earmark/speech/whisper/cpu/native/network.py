"""Runs a converted model on the C code."""

import ctypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.models.whisper.contents import Contents
from earmark.speech.vad import Floats
from earmark.speech.whisper.cpu.native.builds import FOLDER
from earmark.speech.whisper.cpu.native.library import (
    MOST_POSITIONS,
    Slot,
    address,
    aligned_bytes,
    installed_build,
    load,
)
from earmark.speech.whisper.cpu.native.weights import Weights, fits
from earmark.speech.whisper.cpu.searching import SearchingNetwork
from earmark.speech.whisper.cpu.tree import HIDDEN, NewNodes

# One thread finds the speech for all lanes, and could not keep more of them busy.
_MOST_LANES = 8
# A worker can stop only between batches, and a batch for a wider model would take a minute.
_SLOTS, _WIDEST_TO_BATCH = 4, 768


@dataclass(frozen=True)
class _Heads:
    """Every decoder head's keys and values. `mask` is added to each position's score."""

    memory: NDArray[np.uint8]
    positions: int
    mask: Floats | None = None


def open_native(folder: Path, threads: int) -> "NativeNetwork | None":
    """Load the model, unless there is no build for this processor or for the model's shape."""
    if (build := installed_build()) and fits(contents := Contents.of(folder)):
        return NativeNetwork(FOLDER / build.file_name, folder, contents, threads)
    return None


class NativeNetwork(SearchingNetwork[_Heads]):
    def __init__(self, library: Path, folder: Path, contents: Contents, threads: int) -> None:
        self._library = load(library)
        self._weights = Weights(self._library, folder, contents)
        self._threads = threads
        width = self._weights.model.width
        batch = _SLOTS if width <= _WIDEST_TO_BATCH else 1
        super().__init__(folder, width=width, lanes=min(threads, _MOST_LANES), batch=batch)

    def _encode(self, features: Floats) -> _Heads:
        model, positions = self._weights.model, features.shape[1] // 2
        most = min(MOST_POSITIONS, self._weights.most_positions)
        if len(features) != model.mel_bins or not 0 < positions <= most:
            raise ValueError(f"The model takes no spectrogram of the shape {features.shape}.")
        frames = np.zeros((features.shape[1] + 3, model.mel_bins), np.float32)
        frames[1:-2] = features.T
        memory = aligned_bytes(self._library.encoding_size(model, positions))
        # Every lane's encoder takes all threads, so that those of an idle lane are not wasted.
        arguments = address(frames), positions, address(memory), self._threads
        if not self._library.encode(model, *arguments):
            raise MemoryError
        return _Heads(memory, positions)

    def _only(self, output: _Heads, positions: Sequence[slice]) -> _Heads:
        mask = np.full(output.positions, HIDDEN, np.float32)
        for each in positions:
            mask[each] = 0
        return replace(output, mask=mask)

    def _steps(self, outputs: Sequence[_Heads]) -> "NativeSteps":
        return NativeSteps(self._library, self._weights, outputs)


class NativeSteps:
    def __init__(self, library: ctypes.CDLL, weights: Weights, windows: Sequence[_Heads]) -> None:
        self._library, self._weights, self._windows = library, weights, windows
        model = weights.model
        self._caches = [np.empty((0, model.decoder_depth, 2, model.width), np.float16)] * len(
            windows
        )
        self._attention: list[list[Floats]] = [[] for _ in windows]

    def take(self, new_nodes: Mapping[int, NewNodes]) -> dict[int, Floats]:
        added = new_nodes.values()
        slots = (Slot * len(added))(*(self._slot(*each) for each in new_nodes.items()))
        tokens = [token for new in added for token in new.tokens]
        states = self._weights.embed(tokens, [place for new in added for place in new.places])
        if not self._library.step(self._weights.model, slots, len(slots), address(states)):
            raise MemoryError
        firsts = accumulate((len(new.tokens) for new in added), initial=0)
        wanted = [
            first + row for new, first in zip(added, firsts, strict=False) for row in new.wanted
        ]
        logits = self._weights.logits(states[wanted])
        ends = accumulate(len(new.wanted) for new in added)
        return {
            slot: logits[end - len(new.wanted) : end]
            for (slot, new), end in zip(new_nodes.items(), ends, strict=True)
        }

    def attention(self, slot: int, nodes: Sequence[int]) -> Floats:
        return np.stack([self._attention[slot][node] for node in nodes], axis=1)

    def _slot(self, slot: int, new: NewNodes) -> Slot:
        """Make room for the new nodes, and describe the slot to the C code."""
        window, cache, (rows, nodes) = self._windows[slot], self._caches[slot], new.visible.shape
        if nodes > len(cache):
            self._caches[slot] = np.empty_like(cache, shape=(2 * nodes + 32, *cache.shape[1:]))
            self._caches[slot][: len(cache)] = cache
        shape = rows, self._weights.model.aligning_heads, window.positions
        self._attention[slot].extend(attention := np.empty(shape, np.float32))
        mask = None if window.mask is None else address(window.mask)
        arrays = map(address, (new.visible, self._caches[slot], attention))
        return Slot(window.positions, rows, nodes, address(window.memory), mask, *arrays)
