import json

import numpy as np
import pytest
from faster_whisper.feature_extractor import FeatureExtractor

from earmark.speech.vad import FRAME, audible
from earmark.speech.whisper.features import Features
from tests.support.voices import RATE, speak


@pytest.mark.parametrize("bands", [80, 128])
@pytest.mark.parametrize("gain", [1, 1e-6, 0])
# The padding is long, longer than a transform's window, shorter than half of one, and absent.
@pytest.mark.parametrize(("frames", "seconds"), [(1, 1), (70, 30), (124, 4), (31, 1), (125, 4)])
def test_the_spectrogram_is_that_of_faster_whisper(tmp_path, bands, gain, frames, seconds):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"feature_size": bands}))
    samples = np.resize(speak("How can I help you?")[RATE // 4 :], frames * FRAME) * gain
    padded = np.pad(audible(samples), (0, seconds * RATE - len(samples)))

    features = Features(tmp_path)(samples, seconds)

    assert features.dtype == np.float32
    assert features.flags.c_contiguous
    np.testing.assert_allclose(features, FeatureExtractor(bands)(padded, padding=0), atol=2e-4)
