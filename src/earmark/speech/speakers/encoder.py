"""Voice embeddings, by Resemblyzer's encoder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.speakers import sessions
from earmark.speech.vad import Floats

WIDTH = 256
_WINDOW, _HOP, _BANDS = 400, 160, 40
_HANN = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)
# The encoder was trained on this much speech at a time.
CLIP_SECONDS = 1.6
_FRAMES = round(CLIP_SECONDS * SAMPLE_RATE / _HOP)
_BATCH = 32
_LEVEL = 10 ** (-26 / 20)


class Encoder:
    def __init__(self, folder: Path, threads: int) -> None:
        self._session = sessions.load(folder / "embedding.onnx", threads)
        filters = FeatureExtractor.get_mel_filters(SAMPLE_RATE, _WINDOW, _BANDS)
        self._filters = filters.T.astype(np.float32)

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        """Return an embedding of length one for each clip. A short clip is repeated."""
        mels = np.stack([np.resize(self._mels(clip), (_FRAMES, _BANDS)) for clip in clips])
        batches = np.array_split(mels, -(-len(mels) // _BATCH))
        found = [self._session.run(None, {"mels": batch})[0] for batch in batches]
        return np.asarray(np.nan_to_num(np.concatenate(found)))

    def _mels(self, clip: Floats) -> Floats:
        """Compute the spectrogram of the clip's middle. Its bands are not log-scaled."""
        clip = clip[max(len(clip) - _FRAMES * _HOP, 0) // 2 :][: _FRAMES * _HOP]
        level = max(float(np.sqrt(np.mean(clip**2))), 1e-6)
        frames = sliding_window_view(np.pad(clip * (_LEVEL / level), _WINDOW // 2), _WINDOW)
        power = np.abs(np.fft.rfft(frames[::_HOP] * _HANN)) ** 2
        return np.asarray(power @ self._filters, np.float32)
