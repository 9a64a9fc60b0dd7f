"""The spectrogram that Whisper's encoder takes."""

import json
from pathlib import Path

import numpy as np

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.mel import HOP, WINDOW, mel_powers
from earmark.speech.vad import Floats, audible

_LEAST_POWER = np.float32(1e-10)
# In powers of ten below the loudest value.
_RANGE = 8


class Features:
    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "preprocessor_config.json").read_bytes())
        self._bands: int = settings["feature_size"]

    def __call__(self, samples: Floats, seconds: int) -> Floats:
        """Compute the (mel bin, frame) spectrogram of the audio, padded to `seconds`."""
        length = seconds * SAMPLE_RATE
        # Only the frames that overlap the audio are computed. All the others lie at the floor.
        sound = np.pad(audible(samples), (0, min(length - len(samples), WINDOW)))
        centred = np.pad(sound, WINDOW // 2, mode="reflect")
        logs = np.log10(mel_powers(centred, self._bands)[: length // HOP].clip(_LEAST_POWER))
        floor = max(logs.max() - _RANGE, np.log10(_LEAST_POWER))
        features = np.full((self._bands, length // HOP), (floor + 4) / 4, np.float32)
        features[:, : len(logs)] = ((logs.clip(floor) + 4) / 4).T
        return features
