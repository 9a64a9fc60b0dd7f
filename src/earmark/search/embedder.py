"""A converted model, which loads when it is first needed."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.models import hardware

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from earmark.search.encoder import Encoder


@dataclass(frozen=True)
class Description:
    name: str
    """Ends in a digest of the model's files, so that other weights never share a name."""
    dimensions: int
    max_tokens: int


class SentenceModel:
    """An `Embedder` that threads may share."""

    def __init__(self, path: Path, description: Description) -> None:
        self.path, self.name, self.dimensions = path, description.name, description.dimensions
        self._description = description
        self._loading = threading.Lock()
        self._encoder: Encoder | None = None

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        from earmark.search.encoder import Encoder

        with self._loading:
            if self._encoder is None:
                self._encoder = Encoder(self.path, self._description, vnni=hardware.has_vnni())
        return self._encoder.embed(texts)
