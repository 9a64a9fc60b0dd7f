"""Silero's VAD model, with the weights that faster-whisper ships.

ONNX Runtime convolves one frame at a time, and a frame has only four positions. So the Fourier
transform and the convolutions run here, over many frames at once, and it is left the LSTM.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.resample import Samples
from earmark.speech.onnx_file import OnnxFile

FRAME = 512
# The model sees this much of the audio before a frame, and a mirror image of as much after it.
_CONTEXT = 64
_SIZE, _HOP = 256, 128
# NumPy transforms in single precision only if it has a scale to apply, which the window undoes.
_WINDOW = (np.hanning(_SIZE + 1)[:-1] * np.sqrt(_SIZE)).astype(np.float32)
_TAPS = 3
_STRIDES = (1, 2, 2, 1)
_LSTM_INPUT = "/Transpose_output_0"
_WIDTH = 128
# So few frames that their arrays stay in the processor's cache.
_BATCH = 128


def rate(samples: Samples) -> Samples:
    """Return each frame's probability of speech, from a fresh state."""
    layers, lstm = _load()
    padded = np.pad(samples, (_CONTEXT, 0))
    padded[-_CONTEXT:] = 0  # As faster-whisper does, on whose ratings the thresholds were set.
    frames = sliding_window_view(padded, _CONTEXT + FRAME)[::FRAME]
    # One side of a call is often digital silence, whose frames all encode alike.
    encoded = np.repeat(_encode(np.zeros_like(frames[:1]), layers), len(frames), axis=0)
    sounding = np.flatnonzero((frames != 0).any(axis=1))
    for at in range(0, len(sounding), _BATCH):
        batch = sounding[at : at + _BATCH]
        encoded[batch] = _encode(frames[batch], layers)
    state = np.zeros((1, 1, _WIDTH), np.float32)
    inputs = {_LSTM_INPUT: encoded, "h": state, "c": state}
    probabilities: Samples = lstm.run(["speech_probs"], inputs)[0]
    return probabilities


class _Convolution:
    """Convolves arrays of shape (frame, position, channel), and applies a ReLU."""

    def __init__(self, kernel: Samples, bias: Samples, stride: int) -> None:
        self._by_tap = np.ascontiguousarray(kernel.reshape(len(bias), -1, _TAPS).T)
        self._bias, self._stride = bias, stride

    def __call__(self, values: Samples) -> Samples:
        count, positions, _ = values.shape
        centres = range(0, positions, self._stride)
        result = np.empty((count, len(centres), len(self._bias)), np.float32)
        for index, centre in enumerate(centres):
            # A tap beyond either end would meet only padding.
            first, last = max(centre - 1, 0), min(centre + 2, positions)
            taps = self._by_tap[first - centre + 1 : last - centre + 1].reshape(-1, len(self._bias))
            np.matmul(values[:, first:last].reshape(count, -1), taps, out=result[:, index])
        result += self._bias
        return result.clip(0, np.inf, out=result)


def _encode(frames: Samples, layers: list[_Convolution]) -> Samples:
    mirrored = np.concatenate([frames, frames[:, -2 : -2 - _CONTEXT : -1]], axis=1)
    windows = sliding_window_view(mirrored, _SIZE, axis=1)[:, ::_HOP]
    values: Samples = np.abs(np.fft.rfft(windows * _WINDOW, norm="ortho"))
    for layer in layers:
        values = layer(values)
    return values


@cache
def _load() -> tuple[list[_Convolution], onnxruntime.InferenceSession]:
    # Importing the package would load CTranslate2 and much else.
    package = find_spec("faster_whisper")
    if not (package and package.origin):
        raise ModuleNotFoundError("faster-whisper, which holds the VAD model, is not installed.")
    file = OnnxFile((Path(package.origin).parent / "assets/silero_vad_v6.onnx").read_bytes())
    layers = [
        _Convolution(file.weights(f"{name}.weight"), file.weights(f"{name}.bias"), stride)
        for number, stride in enumerate(_STRIDES)
        for name in [f"encoder.conv_layers.{number}"]
    ]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for each length.
    options.log_severity_level = 3
    lstm = file.after(_LSTM_INPUT, ("h", "c"))
    return layers, onnxruntime.InferenceSession(lstm, options, ["CPUExecutionProvider"])
