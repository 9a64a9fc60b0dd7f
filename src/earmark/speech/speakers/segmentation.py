"""Telling speakers apart within one window of speech, by pyannote's segmentation model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from earmark.audio.resample import SAMPLE_RATE
from earmark.domain.transcript import Segment
from earmark.speech.speakers import sessions
from earmark.speech.speakers.pieces import Piece
from earmark.speech.vad import Floats

LOCAL_SPEAKERS = 3
_WINDOW_SECONDS = 10.0
_GAP = SAMPLE_RATE // 10
# In samples: the middle of the first frame, and the distance between frames.
_FIRST_FRAME, _HOP = 495, 270
# The model's classes are nobody, each of three speakers, and each pair of them.
_CLASSES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]])
# A change of speaker inside a phrase needs this many seconds of evidence.
_CHANGE_SECONDS = 0.2


@dataclass(frozen=True)
class Heard:
    """`activity` is how much of the piece each of its window's local speakers is talking."""

    piece: Piece
    clip: Floats
    activity: Floats


def windows(cut: Sequence[Piece]) -> list[list[Piece]]:
    """Group the pieces into windows with about equal amounts of speech."""
    ends = np.cumsum([0, *(piece.seconds for piece in cut)])
    length = ends[-1] / max(round(ends[-1] / _WINDOW_SECONDS), 1)
    numbers = (ends[:-1] + ends[1:]) / 2 // length
    runs = groupby(zip(numbers, cut, strict=True), lambda pair: pair[0])
    return [[piece for _, piece in run] for _, run in runs]


class Segmentation:
    def __init__(self, folder: Path, threads: int) -> None:
        self._session = sessions.load(folder / "segmentation.onnx", threads)

    def __call__(
        self, segments: Sequence[Segment], window: Sequence[Piece], clips: Sequence[Floats]
    ) -> Iterator[Heard]:
        """Yield the window's pieces, cut again at the words where the speaker changes.

        The model hears the clips without the long pauses between them. That costs less, and
        puts more turns side by side.
        """
        starts, parts, at = [], [], 0
        for index, (piece, clip) in enumerate(zip(window, clips, strict=True)):
            pause = piece.start - window[index - 1].end if index else 1
            gap = int(np.clip(pause * SAMPLE_RATE, 0, _GAP))
            parts.append(np.pad(clip, (gap, 0)))
            starts.append(at + gap)
            at += gap + len(clip)
        samples = np.concatenate([*parts, np.zeros(2 * _GAP, np.float32)])
        [[scores]] = self._session.run(None, {"input_values": samples[None, None]})
        activity = np.exp(scores) @ _CLASSES
        for piece, clip, start in zip(window, clips, starts, strict=True):
            frames = (start + np.arange(0, len(clip), _HOP) - _FIRST_FRAME) / _HOP
            own = activity[frames.round().astype(int).clip(0, len(activity) - 1)]
            yield from _cut(segments, Heard(piece, clip, own))


def _cut(segments: Sequence[Segment], whole: Heard) -> Iterator[Heard]:
    """Cut at the word after which another local speaker most clearly takes over, if one does.

    `whole.activity` has a row for each frame.
    """
    piece, clip, frames = whole.piece, whole.clip, whole.activity
    words = segments[piece.segment].words or ()
    totals = frames.cumsum(axis=0) * _HOP / SAMPLE_RATE
    best = (_CHANGE_SECONDS, 0, 0)
    for index in range(piece.first + 1, piece.last):
        frame = round((words[index].start - piece.start) * SAMPLE_RATE / _HOP)
        if 0 < frame < len(frames):
            before = totals[frame - 1]
            gain = before.max() + (totals[-1] - before).max() - totals[-1].max()
            best = max(best, (gain, index, frame))
    _, index, frame = best
    if not index:
        yield Heard(piece, clip, frames.mean(axis=0))
        return
    head = Piece.of(segments, piece.segment, piece.first, index)
    tail = Piece.of(segments, piece.segment, index, piece.last)
    yield from _cut(segments, Heard(head, clip[: frame * _HOP], frames[:frame]))
    yield from _cut(segments, Heard(tail, clip[frame * _HOP :], frames[frame:]))
