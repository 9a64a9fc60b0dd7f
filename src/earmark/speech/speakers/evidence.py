"""What has been learnt about each piece of a recording so far, in a form that can be saved."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from earmark.domain.transcript import Segment
from earmark.speech.speakers.encoder import CLIP_SECONDS, WIDTH
from earmark.speech.speakers.pieces import Piece
from earmark.speech.speakers.segmentation import Heard
from earmark.speech.vad import Floats

MAX_EMBEDDINGS = 512


@dataclass
class Evidence:
    """`rows`, `windows` and `activity` have one entry for each piece.

    A piece's embedding is `embeddings[row]`. In a long recording similar pieces share their mean,
    which bounds the size of a checkpoint and the cost of clustering. `activity` is in percent.
    """

    pieces: list[Piece] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    windows: list[int] = field(default_factory=list)
    activity: list[list[int]] = field(default_factory=list)
    embeddings: Floats = field(default_factory=lambda: np.zeros((0, WIDTH), np.float32))

    @property
    def windows_done(self) -> int:
        return self.windows[-1] + 1 if self.windows else 0

    def weights(self) -> Floats:
        """Return the seconds of speech behind each piece's embedding."""
        return np.array([min(piece.seconds, CLIP_SECONDS) for piece in self.pieces], np.float32)

    def add(self, windows: Sequence[Sequence[Heard]], embeddings: Floats) -> None:
        for number, window in enumerate(windows, self.windows_done):
            self.pieces += [heard.piece for heard in window]
            self.windows += [number] * len(window)
            self.activity += [
                np.rint(100 * heard.activity).astype(int).tolist() for heard in window
            ]
        self.rows += range(len(self.embeddings), len(self.embeddings) + len(embeddings))
        self.embeddings = np.concatenate([self.embeddings, embeddings])
        if len(self.embeddings) > MAX_EMBEDDINGS:
            self._compact(MAX_EMBEDDINGS // 2)
        # Rounded as when they are saved, so that a resumed run has the same numbers.
        self.embeddings = self.embeddings.astype(np.float16).astype(np.float32)

    def _compact(self, count: int) -> None:
        """Merge embeddings by Ward's linkage, which absorbs stray pieces before joining voices."""
        means, weights = self.embeddings.copy(), np.bincount(self.rows, self.weights())
        owners = np.arange(len(means))
        merged = np.zeros(len(means), bool)

        def costs_of(row: int) -> Floats:
            distances = np.square(means - means[row]).sum(axis=1)
            costs: Floats = distances * weights * weights[row] / (weights + weights[row])
            costs[merged] = costs[row] = np.inf
            return costs

        costs = np.stack([costs_of(row) for row in range(len(means))])
        for _ in range(len(means) - count):
            kept, gone = map(int, np.unravel_index(costs.argmin(), costs.shape))
            means[kept] = np.average(means[[kept, gone]], axis=0, weights=weights[[kept, gone]])
            weights[kept] += weights[gone]
            owners[owners == gone], merged[gone] = kept, True
            costs[gone] = costs[:, gone] = np.inf
            costs[kept] = costs[:, kept] = costs_of(kept)
        self.embeddings = means[~merged]
        self.rows = np.unique(owners, return_inverse=True)[1][self.rows].tolist()

    def to_json(self) -> dict[str, Any]:
        return {
            "pieces": [[piece.segment, piece.first, piece.last] for piece in self.pieces],
            "rows": self.rows.copy(),
            "windows": self.windows.copy(),
            "activity": self.activity.copy(),
            "embeddings": base64.b64encode(self.embeddings.astype("<f2").tobytes()).decode(),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], segments: Sequence[Segment]) -> Self:
        embeddings = np.frombuffer(base64.b64decode(stored["embeddings"]), "<f2")
        return cls(
            pieces=[Piece.of(segments, *place) for place in stored["pieces"]],
            rows=list(stored["rows"]),
            windows=list(stored["windows"]),
            activity=list(stored["activity"]),
            embeddings=embeddings.reshape(-1, WIDTH).astype(np.float32),
        )
