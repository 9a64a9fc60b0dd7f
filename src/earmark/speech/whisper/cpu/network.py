"""Runs the graphs that `earmark.models.whisper.graphs` wrote."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.vad import Floats
from earmark.speech.whisper.cpu.alignment import token_starts
from earmark.speech.whisper.cpu.search import Beam, Rules, Search, log_softmax
from earmark.speech.whisper.cpu.steps import Decoder, Steps
from earmark.speech.whisper.cpu.tree import TokenTree
from earmark.speech.whisper.features import Features
from earmark.speech.whisper.network import POSITION_SECONDS, Alignment, Encoded, Hypothesis, Span
from earmark.speech.whisper.vocabulary import Prompt, Vocabulary

# A lane is a thread with its own batch. Lanes beat sharing one batch, but each needs memory.
_MOST_LANES = 2
# These are base and small. tiny loops on a short input, and wider models are unmeasured.
_WIDTHS_FOR_SHORT_INPUT = (512, 768)

_Outputs = dict[str, onnxruntime.OrtValue]


class CpuNetwork:
    device = "cpu"
    precision = "int8"

    def __init__(self, folder: Path, threads: int, *, vnni: bool) -> None:
        form = "vnni" if vnni else "portable"
        self.lanes = min(threads, _MOST_LANES)
        self._encoder = _session(folder / f"encoder.{form}.onnx", threads - self.lanes + 1)
        self._decoder = Decoder(_session(folder / f"decoder.{form}.onnx", threads - self.lanes + 1))
        self.batch: int = self._decoder.slots
        self.takes_short_input = self._decoder.width in _WIDTHS_FOR_SHORT_INPUT
        self._encoder_outputs = [output.name for output in self._encoder.get_outputs()]
        self._features = Features(folder)
        self.vocabulary = Vocabulary(folder)

    def encode(self, samples: Floats, seconds: int) -> Encoded:
        features = self._features(samples, seconds)[np.newaxis]
        outputs = self._encoder.run_with_ort_values(
            self._encoder_outputs, {"features": onnxruntime.OrtValue.ortvalue_from_numpy(features)}
        )
        by_name = dict(zip(self._encoder_outputs, outputs, strict=True))
        return Encoded(by_name, len(samples) / SAMPLE_RATE, seconds)

    def languages(self, encoded: Encoded) -> dict[str, float]:
        return self._languages([encoded.output])[0]

    def languages_in(self, encoded: Encoded, spans: Sequence[Span]) -> list[dict[str, float]]:
        rated = []
        for first in range(0, len(spans), self.batch):
            rated += self._languages([_part(encoded, s) for s in spans[first : first + self.batch]])
        return rated

    def _languages(self, outputs: Sequence[_Outputs]) -> list[dict[str, float]]:
        start = TokenTree().add_prompt([self.vocabulary.start], [0])
        rows = Steps(self._decoder, outputs).take(dict.fromkeys(range(len(outputs)), start))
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
        steps = Steps(self._decoder, [window.output for window in windows])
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


def _part(encoded: Encoded, span: Span) -> _Outputs:
    """Keep only a span's positions of the cross-attention keys and values."""
    part = dict(encoded.output)
    for name in part.keys() - {"scales"}:
        whole = part[name].numpy()
        axis = 2 if name.startswith("k") else 1  # Keys are stored transposed.
        kept = [whole[:, :, at] if axis == 2 else whole[:, at] for at in encoded.positions(span)]
        part[name] = onnxruntime.OrtValue.ortvalue_from_numpy(np.concatenate(kept, axis))
    return part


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


def _session(graph: Path, threads: int) -> onnxruntime.InferenceSession:
    """Load a graph. `threads` includes the calling thread, and all lanes share the others."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Looking for graph optimizations only slows the start, but portable graphs need folding.
    levels = onnxruntime.GraphOptimizationLevel
    folds = "portable" in graph.name
    options.graph_optimization_level = levels.ORT_ENABLE_BASIC if folds else levels.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # It would keep a plan for each shape, and they all differ.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
