"""Rate the language of a window's parts on CTranslate2."""

from collections.abc import Sequence

import ctranslate2
import numpy as np

from earmark.speech.whisper.ctranslate import CTranslateNetwork
from earmark.speech.whisper.network import Encoded, Span


class PartRatingNetwork(CTranslateNetwork):
    def languages_in(self, encoded: Encoded, spans: Sequence[Span]) -> list[dict[str, float]]:
        output = self._run_encoder([encoded])
        if self.device != "cpu":
            output = output.to_device(ctranslate2.Device.cpu)
        whole, rated = np.asarray(output), []
        for span in spans:
            # CTranslate2 knows an encoding by its shape, and does not encode it again.
            part = np.concatenate([whole[:, at] for at in encoded.positions(span)], axis=1)
            [ranked] = self._model.detect_language(ctranslate2.StorageView.from_array(part))
            rated.append({token.strip("<|>"): probability for token, probability in ranked})
        return rated
