"""The tokens that the decoder has seen for one window, as a tree.

All beams share one cache of keys and values, and a mask lets each token see only its ancestors.
So a beam can fork or end without any cache being reordered.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.speech.vad import Floats

_HIDDEN = -1e9


@dataclass(frozen=True)
class Growth:
    """New nodes. `visible` is added to their attention, and `wanted` picks those to get logits."""

    tokens: Sequence[int]
    places: Sequence[int]
    visible: Floats
    wanted: Sequence[int]


class Tree:
    """Nodes are numbered in the order in which they were added."""

    def __init__(self) -> None:
        self._lineages: list[NDArray[np.intp]] = []

    def __len__(self) -> int:
        return len(self._lineages)

    def plant(self, prompt: Sequence[int], wanted: Sequence[int]) -> Growth:
        self._lineages = [np.arange(node + 1) for node in range(len(prompt))]
        return self._growth(prompt, wanted)

    def grow(self, tokens: Sequence[int], parents: Sequence[int]) -> Growth:
        for parent in parents:
            self._lineages.append(np.append(self._lineages[parent], len(self)))
        return self._growth(tokens, range(len(tokens)))

    def _growth(self, tokens: Sequence[int], wanted: Sequence[int]) -> Growth:
        lineages = self._lineages[-len(tokens) :]
        visible = np.full((len(tokens), len(self)), _HIDDEN, np.float32)
        for row, lineage in enumerate(lineages):
            visible[row, lineage] = 0
        return Growth(tokens, [len(lineage) - 1 for lineage in lineages], visible, wanted)
