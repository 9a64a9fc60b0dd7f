"""Grouping a recording's pieces by speaker.

Two kinds of evidence are added up: how alike the embeddings are, and whether the segmentation model
heard the same local speaker or another, where pieces share a window.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from earmark.speech.speakers.evidence import Evidence
from earmark.speech.speakers.segmentation import LOCAL_SPEAKERS

Matrix = NDArray[np.float64]
Numbers = NDArray[np.intp]

# Merging stops early, since it cannot be undone. Whole clusters are a surer guide than pieces, so
# they are merged further once every piece has had the chance to move.
_SAME_CLUSTER, _SAME_SPEAKER = 0.64, 0.6
# The model often misses a change between similar voices, but seldom invents one.
_HEARD_SAME, _HEARD_OTHER = 0.03, -0.1
_NEIGHBOURS = 0.2
# The embedding of a shorter piece is too noisy to found a cluster.
_FOUNDING_SECONDS = 1.0
# A smaller cluster is no speaker. Stray clusters grow with the recording, and so does the bound.
_LEAST_SECONDS, _LEAST_SHARE = 1.5, 0.015
_ROUNDS = 2


class Clustering:
    """Clusters the pieces for which `chosen` is true. There must be at least one."""

    def __init__(self, evidence: Evidence, chosen: NDArray[np.bool_]) -> None:
        used, self._rows = np.unique(np.array(evidence.rows)[chosen], return_inverse=True)
        self._embeddings = evidence.embeddings[used].astype(float)
        self._weights = evidence.weights()[chosen].astype(float)
        self._seconds = np.array([piece.seconds for piece in evidence.pieces])[chosen]
        self._windows = np.array(evidence.windows)[chosen]
        activity = np.array(evidence.activity)[chosen] / 100
        self._shares = activity / np.maximum(activity.sum(axis=1, keepdims=True), 1)

    def speakers(self, count: int | None) -> Numbers:
        """Return each piece's speaker. There are fewer than `count` only for lack of pieces."""
        if count:
            return self._settled(self._founders(count)[self._rows], keep_all=True)
        stages = self._merges(_FOUNDING_SECONDS)
        clusters = next(clusters for clusters, _, score in stages if score < _SAME_CLUSTER)
        clusters = self._settled(self._large(clusters[self._rows]))
        return self._settled(self._large(self._joined(clusters)))

    def _large(self, owners: Numbers) -> Numbers:
        sizes = np.bincount(owners[owners >= 0], self._seconds[owners >= 0])
        return _only(owners, np.flatnonzero(sizes >= min(self._least(), sizes.max())))

    def _joined(self, owners: Numbers) -> Numbers:
        """Merge the clusters whose embeddings are alike on average."""
        while True:
            speakers = np.unique(owners)
            means = np.stack([self._mean(owners == speaker) for speaker in speakers])
            alike = np.triu(means @ means.T, 1)
            if alike.max() < _SAME_SPEAKER:
                return owners
            kept, gone = speakers[list(np.unravel_index(alike.argmax(), alike.shape))]
            owners = np.where(owners == gone, kept, owners)

    def _settled(self, owners: Numbers, *, keep_all: bool = False) -> Numbers:
        for _ in range(_ROUNDS):
            better = self._reassigned(owners)
            if keep_all and len(set(better)) < len(set(owners) - {-1}):
                return np.where(owners < 0, better, owners)
            owners = better
        return owners

    def _founders(self, count: int) -> Numbers:
        """Take the last stage of merging that has `count` clusters large enough for speakers."""
        best, merit = np.zeros(0, np.intp), -1.0
        for founding_seconds in (_FOUNDING_SECONDS, 0):
            for clusters, sizes, _ in self._merges(founding_seconds):
                largest = np.argsort(-sizes, kind="stable")[:count]
                smallest = min(sizes[largest].min(), self._least())
                if smallest >= merit:
                    best, merit = _only(clusters, largest), smallest
            if merit > 0 and len(set(best) - {-1}) == count:
                break
        return best

    def _least(self) -> float:
        return max(_LEAST_SECONDS, _LEAST_SHARE * float(self._seconds.sum()))

    def _merges(self, founding_seconds: float) -> Iterator[tuple[Numbers, Matrix, float]]:
        """Merge by average linkage. Yield each row's cluster, their sizes, and the next score."""
        # Many short pieces may share a row, and are no less noisy for it.
        founds = self._seconds >= min(founding_seconds, self._seconds.max())
        sizes = np.bincount(self._rows, self._seconds * founds).astype(float)
        clusters = np.where(sizes > 0, np.arange(len(sizes)), -1)
        weights = np.bincount(self._rows, self._weights)
        sums = self._embeddings * weights[:, None]
        alike, (heard, compared) = sums @ sums.T, self._heard_together()
        while True:
            [live] = np.nonzero(sizes)
            pairs = np.ix_(live, live)
            scores = alike[pairs] / np.outer(weights[live], weights[live])
            scores += heard[pairs] / (compared[pairs] + 1)
            np.fill_diagonal(scores, -np.inf)
            yield clusters, sizes, float(scores.max())
            if len(live) == 1:
                return
            kept, gone = live[list(np.unravel_index(scores.argmax(), scores.shape))]
            for totals in (alike, alike.T, heard, heard.T, compared, compared.T, weights, sizes):
                totals[kept] += totals[gone]
            sizes[gone] = 0
            clusters = np.where(clusters == gone, kept, clusters)

    def _heard_together(self) -> tuple[Matrix, Matrix]:
        """Sum the segmentation model's verdicts, and their weights, for each pair of rows."""
        same, compared = np.zeros((2, len(self._embeddings), len(self._embeddings)))
        edges = np.flatnonzero(np.diff(self._windows)) + 1
        weighted = self._shares * self._weights[:, None]
        for rows, talk in zip(np.split(self._rows, edges), np.split(weighted, edges), strict=True):
            np.add.at(same, np.ix_(rows, rows), talk @ talk.T)
            np.add.at(compared, np.ix_(rows, rows), np.outer(talk.sum(axis=1), talk.sum(axis=1)))
        return _HEARD_SAME * same + _HEARD_OTHER * (compared - same), compared

    def _reassigned(self, owners: Numbers) -> Numbers:
        """Give every piece to the speaker that fits it best. An owner of -1 is nobody."""
        speakers = np.unique(owners[owners >= 0])
        fits = np.stack([self._fit(owners == speaker) for speaker in speakers])
        return np.asarray(speakers[fits.argmax(axis=0)])

    def _mean(self, members: NDArray[np.bool_]) -> Matrix:
        weights = np.bincount(self._rows, self._weights * members)
        return np.asarray(weights @ self._embeddings / weights.sum())

    def _fit(self, members: NDArray[np.bool_]) -> Matrix:
        centre = self._mean(members)
        cosines = self._embeddings @ centre / max(np.linalg.norm(centre), 1e-9)
        theirs, anyones = self._beside(members), self._beside(np.ones_like(members))
        talking = self._shares.sum(axis=1)
        verdicts = 2 * (self._shares * theirs).sum(axis=1) - talking * theirs.sum(axis=1)
        agreement = verdicts / (talking * anyones.sum(axis=1) + 1)
        return np.asarray(cosines[self._rows] + _NEIGHBOURS * agreement)

    def _beside(self, members: NDArray[np.bool_]) -> Matrix:
        """Sum the other members in each piece's window, in seconds for each local speaker."""
        talk = self._shares * (self._weights * members)[:, None]
        totals = np.zeros((self._windows.max() + 1, LOCAL_SPEAKERS))
        np.add.at(totals, self._windows, talk)
        return np.asarray(totals[self._windows] - talk)


def _only(clusters: Numbers, kept: Numbers) -> Numbers:
    return np.where(np.isin(clusters, kept), clusters, -1)
