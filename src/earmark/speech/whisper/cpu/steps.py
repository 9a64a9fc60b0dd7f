"""Runs the decoder's graph step by step. Each window of the batch has one batch slot."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession, OrtValue

from earmark.speech.vad import Floats
from earmark.speech.whisper.cpu.tree import NewNodes

_NOTHING = np.zeros((0, 0), np.float32)


class Decoder:
    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        inputs = {each.name: each for each in session.get_inputs()}
        [self.slots] = inputs["rows"].shape
        self.outputs = [each.name for each in session.get_outputs()]
        caches = [name for name in inputs if name.startswith("past_")]
        self.caches = [[c for c in caches if c.endswith(f"@{slot}")] for slot in range(self.slots)]
        _, heads, _, width = inputs[caches[0]].shape
        self.width: int = heads * width
        self.no_past = _value(np.zeros((1, heads, 0, width), np.float32))


class Steps:
    def __init__(self, decoder: Decoder, windows: Sequence[Mapping[str, OrtValue]]) -> None:
        self._decoder = decoder
        self._scales = np.stack([window["scales"].numpy().ravel() for window in windows])
        self._attention: list[list[Floats]] = [[] for _ in windows]
        self._kv_caches: dict[int, dict[str, OrtValue]] = {}
        self._encoded: dict[str, OrtValue] = {}
        for slot in range(decoder.slots):
            outputs = windows[slot % len(windows)]  # An empty slot needs inputs, but reads none.
            self._encoded |= {f"{key}@{slot}": outputs[key] for key in outputs if key != "scales"}

    def take(self, new_nodes: Mapping[int, NewNodes]) -> dict[int, Floats]:
        """Run one step, and return each given slot's logits. Other slots lose their KV cache."""
        decoder = self._decoder
        inputs = self._encoded | self._row_inputs(new_nodes)
        for slot, caches in enumerate(decoder.caches):
            visible = new_nodes[slot].visible if slot in new_nodes else _NOTHING
            inputs[f"visible@{slot}"] = _value(visible[np.newaxis, np.newaxis])
            past = self._kv_caches.pop(slot, None)
            inputs |= past if past and slot in new_nodes else dict.fromkeys(caches, decoder.no_past)
        values = decoder.session.run_with_ort_values(decoder.outputs, inputs)
        outputs = dict(zip(decoder.outputs, values, strict=True))
        for slot in new_nodes:
            self._kv_caches[slot] = {name: outputs[f"next_{name}"] for name in decoder.caches[slot]}
            self._attention[slot].extend(outputs[f"attention@{slot}"].numpy().swapaxes(0, 1))
        *cuts, _ = accumulate(len(new.wanted) for new in new_nodes.values())
        logits = outputs["unscaled_logits"].numpy() * outputs["logit_scales"].numpy()
        return dict(zip(new_nodes, np.split(logits, cuts), strict=True))

    def attention(self, slot: int, nodes: Sequence[int]) -> Floats:
        """Return the alignment heads' cross-attention at these nodes: (head, node, position)."""
        return np.stack([self._attention[slot][node] for node in nodes], axis=1)

    def _row_inputs(self, new_nodes: Mapping[int, NewNodes]) -> dict[str, OrtValue]:
        """Build the inputs in which the rows of all slots are concatenated."""
        rows = [
            len(new_nodes[s].tokens) if s in new_nodes else 0 for s in range(self._decoder.slots)
        ]
        firsts = list(accumulate(rows, initial=0))
        numbers = {
            "rows": rows,
            "tokens": [token for new in new_nodes.values() for token in new.tokens],
            "places": [place for new in new_nodes.values() for place in new.places],
            "wanted": [firsts[slot] + row for slot in new_nodes for row in new_nodes[slot].wanted],
        }
        scales = np.repeat(self._scales, rows[: len(self._scales)], axis=0)
        inputs = {name: _value(np.array(each, np.int64)) for name, each in numbers.items()}
        return inputs | {"scales": _value(scales)}


def _value(array: NDArray[Any]) -> OrtValue:
    return OrtValue.ortvalue_from_numpy(array)
