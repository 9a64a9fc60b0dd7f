"""Finding sentences that mean the same as a phrase, by their embeddings."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import regex

from earmark.domain.embedding import Embedder
from earmark.domain.redaction import LABEL
from earmark.insights.phrases.turns import Turn
from earmark.insights.phrases.words import read

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

LEAST_SIMILARITY = 0.55
"""Chosen for the default model with benchmarks/meaning.py."""

_SENTENCE = regex.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", regex.DOTALL)


class Meanings:
    """Compares the sentences of one call with phrases, and embeds each sentence once."""

    def __init__(self, embedder: Embedder) -> None:
        self._embed = embedder.embed
        self._vectors: dict[str, NDArray[np.float32]] = {}

    def similarity(self, sentence: str, phrases: Sequence[str]) -> float:
        """Return that of the closest phrase that is negated if and only if the sentence is."""
        text = " ".join(LABEL.sub(" ", sentence).split())
        is_negative = _is_negative(text)
        alike = [phrase for phrase in phrases if _is_negative(phrase) == is_negative]
        if not alike or not any(map(str.isalpha, text)):
            return 0.0
        if text not in self._vectors:
            self._vectors[text] = self._embed([text])[0]
        return max(float(_vector(self._embed, each) @ self._vectors[text]) for each in alike)


def sentences(turn: Turn) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each sentence. The end of a segment ends one too."""
    for offset, segment in zip(turn.offsets, turn.segments, strict=True):
        for found in _SENTENCE.finditer(segment.text):
            yield offset + found.start(), offset + found.end()


@lru_cache(maxsize=4096)
def _vector(
    embed: Callable[[list[str]], "NDArray[np.float32]"], phrase: str
) -> "NDArray[np.float32]":
    vector: NDArray[np.float32] = embed([phrase])[0]
    return vector


@lru_cache(maxsize=1024)
def _is_negative(text: str) -> bool:
    """A "No," that answers a question negates no word."""
    return any(word.is_negated for word in read(text))
