"""Whisper on CTranslate2: for CUDA, and for models that were published in its format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.vad import Floats
from earmark.speech.whisper.features import Features
from earmark.speech.whisper.network import (
    BEAMS,
    FULL_SECONDS,
    POSITION_SECONDS,
    Alignment,
    Encoded,
    Hypothesis,
    Span,
)
from earmark.speech.whisper.vocabulary import Prompt, Vocabulary

_CUDA_BATCH = 8


class CTranslateNetwork:
    """A batch must be encoded as one, so `encode` only keeps the samples."""

    lanes = 1
    takes_short_input = False

    def __init__(self, folder: Path, device: str, threads: int) -> None:
        self._model = ctranslate2.models.Whisper(
            str(folder),
            device=device,
            compute_type="float16" if device == "cuda" else "int8",
            intra_threads=threads,
        )
        self._features = Features(folder)
        self._latest: tuple[Encoded, Any] | None = None
        self.vocabulary = Vocabulary(folder)
        self.device = device
        self.precision: str = self._model.compute_type
        self.batch = _CUDA_BATCH if device == "cuda" else 1
        if device == "cuda":
            # CUDA's libraries load on first use. If one is missing, fail now and not in a job.
            self._run_encoder([self.encode(np.zeros(SAMPLE_RATE, np.float32), FULL_SECONDS)])

    def encode(self, samples: Floats, seconds: int) -> Encoded:
        # One length for all, so that a window's words do not depend on the rest of its batch.
        seconds = FULL_SECONDS if self.batch > 1 else seconds
        return Encoded(self._features(samples, seconds), len(samples) / SAMPLE_RATE, seconds)

    def languages(self, encoded: Encoded) -> dict[str, float]:
        [ranked] = self._model.detect_language(self._run_encoder([encoded]))
        return {token.strip("<|>"): probability for token, probability in ranked}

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

    def decode(
        self, windows: Sequence[Encoded], prompt: Prompt, limits: Sequence[int], no_repeat: int = 0
    ) -> list[Hypothesis]:
        encoded, tokenizer = self._run_encoder(windows), prompt.tokenizer
        results = self._model.generate(
            encoded,
            [prompt.tokens] * len(windows),
            beam_size=BEAMS,
            # CTranslate2 writes at most half of this, and counts the prompt against the whole.
            max_length=max(limits) + max(*limits, len(prompt.tokens)),
            no_repeat_ngram_size=no_repeat,
            suppress_tokens=prompt.suppressed,
            return_scores=True,
            return_no_speech_prob=True,
        )
        texts = [[t for t in each.sequences_ids[0] if t < tokenizer.eot] for each in results]
        frames = [2 * window.audio_positions for window in windows]
        # It cannot align an empty text.
        filled = [tokens or tokenizer.encode(".") for tokens in texts]
        aligned = self._model.align(encoded, tokenizer.sot_sequence, filled, frames)
        return [
            Hypothesis(
                tokens,
                tokenizer.decode(tokens),
                log_probability=result.scores[0],
                no_speech_probability=result.no_speech_prob,
                complete=len(result.sequences_ids[0]) < limit,
                alignment=_alignment(path, len(tokens)),
            )
            for tokens, result, path, limit in zip(texts, results, aligned, limits, strict=True)
        ]

    def _run_encoder(self, windows: Sequence[Encoded]) -> Any:
        """Run the encoder. The last output is cached, as language detection precedes decoding."""
        if self._latest and len(windows) == 1 and self._latest[0] is windows[0]:
            return self._latest[1]
        features = np.stack([window.output for window in windows])
        encoded = self._model.encode(ctranslate2.StorageView.from_array(features))
        self._latest = (windows[0], encoded) if len(windows) == 1 else None
        return encoded


def _alignment(path: Any, tokens: int) -> Alignment:
    rows, positions = np.array(path.alignments).T
    firsts = np.searchsorted(rows, np.arange(tokens + 1)).clip(max=len(rows) - 1)
    return Alignment((positions[firsts] * POSITION_SECONDS).tolist(), path.text_token_probs)
