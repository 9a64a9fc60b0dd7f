"""Feeds the decoder's graph, step after step, for the windows of one batch."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession, OrtValue

from earmark.speech.vad import Floats
from earmark.speech.whisper.cpu.tree import Growth

Heard = Mapping[str, OrtValue]
"""The encoder's outputs for one window."""

_NOTHING = np.zeros((0, 0), np.float32)


class Decoder:
    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        inputs = {each.name: each for each in session.get_inputs()}
        [self.seats] = inputs["rows"].shape
        self.outputs = [each.name for each in session.get_outputs()]
        caches = [name for name in inputs if name.startswith("past_")]
        self.caches = [[c for c in caches if c.endswith(f"@{seat}")] for seat in range(self.seats)]
        _, heads, _, width = inputs[caches[0]].shape
        self.width: int = heads * width
        self.no_past = _value(np.zeros((1, heads, 0, width), np.float32))


class Steps:
    def __init__(self, decoder: Decoder, windows: Sequence[Heard]) -> None:
        self._decoder = decoder
        self._scales = np.stack([window["scales"].numpy().ravel() for window in windows])
        self._attention: list[list[Floats]] = [[] for _ in windows]
        self._pasts: dict[int, dict[str, OrtValue]] = {}
        self._heard: dict[str, OrtValue] = {}
        for seat in range(decoder.seats):
            heard = windows[seat % len(windows)]  # An empty seat needs inputs, but reads none.
            self._heard |= {f"{name}@{seat}": heard[name] for name in heard if name != "scales"}

    def take(self, growths: Mapping[int, Growth]) -> dict[int, Floats]:
        """The wanted logits of each seat that grows. A seat that sits out a step has left."""
        decoder = self._decoder
        inputs = self._heard | self._of_rows(growths)
        for seat, caches in enumerate(decoder.caches):
            visible = growths[seat].visible if seat in growths else _NOTHING
            inputs[f"visible@{seat}"] = _value(visible[np.newaxis, np.newaxis])
            past = self._pasts.pop(seat, None)
            inputs |= past if past and seat in growths else dict.fromkeys(caches, decoder.no_past)
        values = decoder.session.run_with_ort_values(decoder.outputs, inputs)
        outputs = dict(zip(decoder.outputs, values, strict=True))
        for seat in growths:
            self._pasts[seat] = {name: outputs[f"next_{name}"] for name in decoder.caches[seat]}
            self._attention[seat].extend(outputs[f"attention@{seat}"].numpy().swapaxes(0, 1))
        *cuts, _ = accumulate(len(growth.wanted) for growth in growths.values())
        logits = outputs["unscaled_logits"].numpy() * outputs["logit_scales"].numpy()
        return dict(zip(growths, np.split(logits, cuts), strict=True))

    def attention(self, seat: int, nodes: Sequence[int]) -> Floats:
        """Where the alignment heads listened at these nodes: (head, node, position)."""
        return np.stack([self._attention[seat][node] for node in nodes], axis=1)

    def _of_rows(self, growths: Mapping[int, Growth]) -> dict[str, OrtValue]:
        """The inputs that have all seats' rows end to end."""
        rows = [len(growths[s].tokens) if s in growths else 0 for s in range(self._decoder.seats)]
        firsts = list(accumulate(rows, initial=0))
        numbers = {
            "rows": rows,
            "tokens": [token for growth in growths.values() for token in growth.tokens],
            "places": [place for growth in growths.values() for place in growth.places],
            "wanted": [firsts[seat] + row for seat in growths for row in growths[seat].wanted],
        }
        scales = np.repeat(self._scales, rows[: len(self._scales)], axis=0)
        inputs = {name: _value(np.array(each, np.int64)) for name, each in numbers.items()}
        return inputs | {"scales": _value(scales)}


def _value(array: NDArray[Any]) -> OrtValue:
    return OrtValue.ortvalue_from_numpy(array)
