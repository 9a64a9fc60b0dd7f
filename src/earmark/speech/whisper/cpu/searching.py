"""The search for a window's language and text, whatever computes the layers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Generic, Protocol, TypeVar

import numpy as np

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.vad import Floats
from earmark.speech.whisper.cpu.alignment import token_starts
from earmark.speech.whisper.cpu.search import Beam, Rules, Search, log_softmax
from earmark.speech.whisper.cpu.tree import NewNodes, TokenTree
from earmark.speech.whisper.features import Features
from earmark.speech.whisper.network import POSITION_SECONDS, Alignment, Encoded, Hypothesis, Span
from earmark.speech.whisper.vocabulary import Prompt, Vocabulary

# These are base and small. tiny loops on a short input, and wider models are unmeasured.
_WIDTHS_FOR_SHORT_INPUT = (512, 768)

Output = TypeVar("Output")


class DecoderSteps(Protocol):
    """The decoder's state for a batch. Each window has one batch slot."""

    def take(self, new_nodes: Mapping[int, NewNodes]) -> dict[int, Floats]:
        """Run one step, and return each given slot's logits. Other slots may not come back."""

    def attention(self, slot: int, nodes: Sequence[int]) -> Floats:
        """Return the alignment heads' cross-attention at these nodes: (head, node, position)."""


class SearchingNetwork(ABC, Generic[Output]):
    device = "cpu"
    precision = "int8"

    def __init__(self, folder: Path, *, width: int, lanes: int, batch: int) -> None:
        self.lanes, self.batch = lanes, batch
        self.takes_short_input = width in _WIDTHS_FOR_SHORT_INPUT
        self.vocabulary = Vocabulary(folder)
        self._features = Features(folder)

    @abstractmethod
    def _encode(self, features: Floats) -> Output:
        """Turn a (mel bin, frame) spectrogram into the cross-attention keys and values."""

    @abstractmethod
    def _only(self, output: Output, positions: Sequence[slice]) -> Output:
        """Hide all other positions from the decoder."""

    @abstractmethod
    def _steps(self, outputs: Sequence[Output]) -> DecoderSteps: ...

    def encode(self, samples: Floats, seconds: int) -> Encoded:
        output = self._encode(self._features(samples, seconds))
        return Encoded(output, len(samples) / SAMPLE_RATE, seconds)

    def languages(self, encoded: Encoded) -> dict[str, float]:
        return self._languages([encoded.output])[0]

    def languages_in(self, encoded: Encoded, spans: Sequence[Span]) -> list[dict[str, float]]:
        rated = []
        for first in range(0, len(spans), self.batch):
            positions = map(encoded.positions, spans[first : first + self.batch])
            rated += self._languages([self._only(encoded.output, each) for each in positions])
        return rated

    def _languages(self, outputs: Sequence[Output]) -> list[dict[str, float]]:
        start = TokenTree().add_prompt([self.vocabulary.start], [0])
        rows = self._steps(outputs).take(dict.fromkeys(range(len(outputs)), start))
        known = self.vocabulary.languages
        return [
            dict(zip(known, np.exp(log_softmax(row[list(known.values())])).tolist(), strict=True))
            for [row] in rows.values()
        ]

    def decode(
        self, windows: Sequence[Encoded], prompt: Prompt, limits: Sequence[int], no_repeat: int = 0
    ) -> list[Hypothesis]:
        rules = Rules(
            prompt.tokenizer.eot, prompt.suppressed, self.vocabulary.never_first, no_repeat
        )
        steps = self._steps([window.output for window in windows])
        trees = [TokenTree() for _ in windows]
        wanted = [prompt.tokens.index(self.vocabulary.start), len(prompt.tokens) - 1]
        prompted = steps.take(
            {s: tree.add_prompt(prompt.tokens, wanted) for s, tree in enumerate(trees)}
        )
        searches = [Search(tree, rules, limit) for tree, limit in zip(trees, limits, strict=True)]
        logits = {slot: rows[1:] for slot, rows in prompted.items()}
        while added := {s: g for s, rows in logits.items() if (g := searches[s].advance(rows))}:
            logits = steps.take(added)
        return [
            _hypothesis(window, prompt, beam, steps.attention(slot, beam.nodes), prompted[slot][0])
            for slot, window in enumerate(windows)
            for beam in [searches[slot].best]
        ]


def _hypothesis(
    window: Encoded, prompt: Prompt, beam: Beam, attention: Floats, logits_at_start: Floats
) -> Hypothesis:
    times = token_starts(attention[..., : window.audio_positions]) * POSITION_SECONDS
    return Hypothesis(
        list(beam.tokens),
        prompt.tokenizer.decode(list(beam.tokens)),
        log_probability=beam.mean_score,
        no_speech_probability=math.exp(log_softmax(logits_at_start)[prompt.tokenizer.no_speech]),
        complete=beam.ended,
        alignment=Alignment(times.tolist(), [math.exp(score) for score in beam.scores]),
    )
