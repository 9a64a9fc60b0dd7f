"""Voice embeddings, by Resemblyzer's encoder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.mel import HOP, WINDOW, mel_powers
from earmark.speech.speakers import sessions
from earmark.speech.vad import Floats

WIDTH = 256
_BANDS = 40
# The encoder was trained on this much speech at a time.
CLIP_SECONDS = 1.6
_FRAMES = round(CLIP_SECONDS * SAMPLE_RATE / HOP)
_BATCH = 32
_LEVEL = 10 ** (-26 / 20)


class Encoder:
    def __init__(self, folder: Path, threads: int) -> None:
        self._session = sessions.load(folder / "embedding.onnx", threads)

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        """Return an embedding of length one for each clip. A short clip is repeated."""
        mels = np.stack([np.resize(self._mels(clip), (_FRAMES, _BANDS)) for clip in clips])
        batches = np.array_split(mels, -(-len(mels) // _BATCH))
        found = [self._session.run(None, {"mels": batch})[0] for batch in batches]
        return np.asarray(np.nan_to_num(np.concatenate(found)))

    def _mels(self, clip: Floats) -> Floats:
        """Compute the spectrogram of the clip's middle. Its bands are not log-scaled."""
        clip = clip[max(len(clip) - _FRAMES * HOP, 0) // 2 :][: _FRAMES * HOP]
        level = max(float(np.sqrt(np.mean(clip**2))), 1e-6)
        return mel_powers(np.pad(clip * (_LEVEL / level), WINDOW // 2), _BANDS)
