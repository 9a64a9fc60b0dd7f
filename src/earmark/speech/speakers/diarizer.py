"""Finding who spoke, from a recording's audio and its transcript."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.audio.resample import SAMPLE_RATE, Samples
from earmark.domain.transcript import Segment, speaker_label
from earmark.speech.speakers.announcements import announcers
from earmark.speech.speakers.clips import Clips
from earmark.speech.speakers.clustering import Clustering, Numbers
from earmark.speech.speakers.encoder import Encoder
from earmark.speech.speakers.evidence import Evidence
from earmark.speech.speakers.pieces import Piece, joined, pieces
from earmark.speech.speakers.segmentation import Heard, Segmentation, windows

State = Mapping[str, Any]

_WINDOWS_PER_STEP = 12
_NOBODY = -1
# A segment this long, in which the segmentation model hears so little of anybody, is not speech.
_MUSIC_SECONDS, _MUSIC_PERCENT = 1.0, 10


class Diarizer:
    def __init__(self, folder: Path, threads: int) -> None:
        self._segment = Segmentation(folder, threads)
        self._encode = Encoder(folder, threads)

    def listen(
        self, audio: Iterable[Samples], segments: Sequence[Segment], state: State | None = None
    ) -> Iterator[dict[str, Any]]:
        """Yield a state after every two minutes of speech, and at the end.

        `audio` is mono. To resume, give a state and the audio from its "sample" on.
        """
        evidence = Evidence.from_json(state, segments) if state else Evidence()
        clips = Clips(audio, state["sample"] if state else 0)
        todo = windows(pieces(segments))[evidence.windows_done :]
        while todo:
            step, todo = todo[:_WINDOWS_PER_STEP], todo[_WINDOWS_PER_STEP:]
            heard = [self._hear(clips, segments, window) for window in step]
            evidence.add(heard, self._encode([each.clip for window in heard for each in window]))
            yield {"sample": _first_sample(step[-1][-1]), **evidence.to_json()}

    def label(
        self, segments: Sequence[Segment], state: State | None, count: int | None = None
    ) -> list[Segment]:
        """Return the segments with speakers, given the last state of `listen`.

        `count` is the number of people. Announcements and music are not counted, and get None.
        """
        if not state:
            return list(segments)
        evidence = Evidence.from_json(state, segments)
        owners = _speakers(evidence, _is_speech(evidence), None)
        is_party = ~np.isin(owners, [_NOBODY, *announcers(_said(segments, evidence, owners))])
        owners[~is_party] = _NOBODY
        if count and count != len(set(owners[is_party])):
            owners = _speakers(evidence, is_party, count)
        order = dict.fromkeys(owners[is_party])
        names = {owner: speaker_label(number) for number, owner in enumerate(order)}
        labels = dict(zip(evidence.pieces, map(names.get, owners), strict=True))
        return sorted(joined(segments, labels), key=lambda segment: segment.start)

    def _hear(
        self, clips: Clips, segments: Sequence[Segment], window: Sequence[Piece]
    ) -> list[Heard]:
        taken = [clips.take(_first_sample(p), round(p.seconds * SAMPLE_RATE)) for p in window]
        return list(self._segment(segments, window, taken))


def _first_sample(piece: Piece) -> int:
    return max(round(piece.start * SAMPLE_RATE), 0)


def _speakers(evidence: Evidence, chosen: NDArray[np.bool_], count: int | None) -> Numbers:
    owners = np.full(len(chosen), _NOBODY)
    if chosen.any():
        owners[chosen] = Clustering(evidence, chosen).speakers(count)
    return owners


def _is_speech(evidence: Evidence) -> NDArray[np.bool_]:
    segments = np.array([piece.segment for piece in evidence.pieces])
    seconds = np.array([piece.seconds for piece in evidence.pieces])
    lengths = np.bincount(segments, seconds)
    talk = np.bincount(segments, seconds * np.sum(evidence.activity, axis=1))
    return np.asarray(((lengths < _MUSIC_SECONDS) | (talk >= _MUSIC_PERCENT * lengths))[segments])


def _said(segments: Sequence[Segment], evidence: Evidence, owners: Numbers) -> dict[int, list[str]]:
    labels = dict(zip(evidence.pieces, map(str, owners), strict=True))
    said = defaultdict(list)
    for segment in joined(segments, labels):
        if (owner := int(segment.speaker or _NOBODY)) != _NOBODY:
            said[owner].append(segment.text)
    return said
