"""The tokens that the decoder has seen for one window, as a tree.

All beams share one KV cache, and an attention mask lets each token see only its ancestors.
So a beam can fork or end without any cache being reordered.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.speech.vad import Floats

HIDDEN = -1e9


@dataclass(frozen=True)
class NewNodes:
    """`visible` is their additive attention mask, and `wanted` picks those that get logits."""

    tokens: Sequence[int]
    places: Sequence[int]
    visible: Floats
    wanted: Sequence[int]


class TokenTree:
    """Nodes are numbered in the order in which they were added."""

    def __init__(self) -> None:
        self._paths: list[NDArray[np.intp]] = []

    def __len__(self) -> int:
        return len(self._paths)

    def add_prompt(self, prompt: Sequence[int], wanted: Sequence[int]) -> NewNodes:
        self._paths = [np.arange(node + 1) for node in range(len(prompt))]
        return self._new_nodes(prompt, wanted)

    def add(self, tokens: Sequence[int], parents: Sequence[int]) -> NewNodes:
        for parent in parents:
            self._paths.append(np.append(self._paths[parent], len(self)))
        return self._new_nodes(tokens, range(len(tokens)))

    def _new_nodes(self, tokens: Sequence[int], wanted: Sequence[int]) -> NewNodes:
        paths = self._paths[-len(tokens) :]
        visible = np.full((len(tokens), len(self)), HIDDEN, np.float32)
        for row, path in enumerate(paths):
            visible[row, path] = 0
        return NewNodes(tokens, [len(path) - 1 for path in paths], visible, wanted)
