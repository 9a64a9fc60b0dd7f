"""The spectrogram that Whisper's encoder takes."""

import json
from pathlib import Path

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.vad import Floats, audible


class Features:
    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "preprocessor_config.json").read_bytes())
        self._extract = FeatureExtractor(feature_size=settings["feature_size"])

    def __call__(self, samples: Floats, seconds: int) -> Floats:
        """Compute the (mel bin, frame) spectrogram of the audio, padded to `seconds`."""
        padded = np.pad(audible(samples), (0, seconds * SAMPLE_RATE - len(samples)))
        return np.ascontiguousarray(self._extract(padded, padding=0))
