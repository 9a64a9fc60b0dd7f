"""Voice embeddings, by Resemblyzer's encoder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.vad import Floats

WIDTH = 256
_WINDOW, _HOP, _BANDS = 400, 160, 40
_FRAMES = 160
_LEVEL = 10 ** (-26 / 20)


class Encoder:
    def __init__(self, folder: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # It would keep a plan for each size of batch.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        graph = folder / "embedding.onnx"
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._filters = FeatureExtractor.get_mel_filters(SAMPLE_RATE, _WINDOW, _BANDS).T

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        """Return an embedding of length one for each clip."""
        mels = np.stack([np.resize(self._mels(clip), (_FRAMES, _BANDS)) for clip in clips])
        embeddings: Floats = self._session.run(None, {"mels": mels})[0]
        return np.nan_to_num(embeddings)

    def _mels(self, clip: Floats) -> Floats:
        level = max(float(np.sqrt(clip @ clip / max(len(clip), 1))), 1e-6)
        frames = sliding_window_view(np.pad(clip * (_LEVEL / level), _WINDOW // 2), _WINDOW)
        power = np.abs(np.fft.rfft(frames[::_HOP] * np.hanning(_WINDOW + 1)[:-1])) ** 2
        return np.asarray(power @ self._filters, np.float32)
