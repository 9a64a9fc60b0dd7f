"""Finding who spoke, from a recording's audio and its transcript."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.resample import SAMPLE_RATE, Samples
from earmark.domain.transcript import Segment, speaker_label
from earmark.speech.speakers.encoder import Encoder
from earmark.speech.speakers.pieces import joined, pieces

State = Mapping[str, Any]

_STEP_SECONDS = 60
_CLIP_SECONDS = 3


class Diarizer:
    def __init__(self, folder: Path, threads: int) -> None:
        self._encode = Encoder(folder, threads)

    def listen(
        self, audio: Iterable[Samples], segments: Sequence[Segment], state: State | None = None
    ) -> Iterator[dict[str, Any]]:
        """Yield states from which to resume. `audio` is mono, and begins at `state["sample"]`."""
        sample, voices = (state["sample"], state["voices"]) if state else (0, [])
        blocks, held = iter(audio), np.zeros(0, np.float32)
        todo = sorted(pieces(segments), key=lambda piece: piece.start)[len(voices) :]
        for step, batch in groupby(todo, lambda piece: int(piece.start // _STEP_SECONDS)):
            end = (step + 1) * _STEP_SECONDS * SAMPLE_RATE
            while sample + len(held) < end + _CLIP_SECONDS * SAMPLE_RATE:
                if (block := next(blocks, None)) is None:
                    break
                held = np.concatenate([held, block])
            spans = [(p.start, min(p.end, p.start + _CLIP_SECONDS)) for p in batch]
            edges = (np.array(spans) * SAMPLE_RATE).astype(int) - sample
            voices = [*voices, *self._encode([held[a:b] for a, b in edges]).round(3).tolist()]
            held, sample = held[end - sample :], end
            yield {"sample": sample, "voices": voices}

    def label(
        self, segments: Sequence[Segment], state: State | None, count: int | None = None
    ) -> list[Segment]:
        """Return the segments with speakers, given the last state of `listen`."""
        cut = pieces(segments)
        if not state or not cut:
            return list(segments)
        order = np.argsort([piece.start for piece in cut], kind="stable")
        voices = np.array(state["voices"])[np.argsort(order)]
        seconds = np.array([max(piece.seconds, 0.01) for piece in cut])
        groups = [[i] for i in np.flatnonzero(seconds >= min(0.8, seconds.max()))]
        while True:
            means = np.array([np.average(voices[g], 0, seconds[g]) for g in groups])
            alike = np.triu(means @ means.T, 1)
            a, b = np.unravel_index(alike.argmax(), alike.shape)
            if a == b or (len(groups) <= count if count else alike[a, b] < 0.66):
                break
            groups[a] += groups.pop(b)
        sizes = np.array([seconds[group].sum() for group in groups])
        means = means[sizes >= (0 if count else min(2.5, sizes.max()))]
        owners = (voices @ means.T / np.linalg.norm(means, axis=1)).argmax(axis=1).tolist()
        labels = {owner: speaker_label(n) for n, owner in enumerate(dict.fromkeys(owners))}
        return list(joined(segments, cut, [labels[owner] for owner in owners]))
