"""A loaded Whisper model: the four things that CTranslate2 can do with one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens

from earmark.audio.resample import SAMPLE_RATE
from earmark.domain.errors import Unusable
from earmark.speech.vad import Floats, audible

FULL_SECONDS = 30
MAX_TOKENS = 224

_HOP = 160
_POSITION_SECONDS = 0.02
_GLOSSARY_TOKENS = 150


@dataclass(frozen=True)
class Encoded:
    """The encoder's output for `audio_seconds` of audio, followed by silence up to `seconds`."""

    output: ctranslate2.StorageView
    audio_seconds: float
    seconds: int


@dataclass(frozen=True)
class Prompt:
    """What the decoder is told before each window of a recording."""

    tokenizer: Tokenizer
    tokens: list[int]
    suppressed: list[int]


@dataclass(frozen=True)
class Hypothesis:
    """`complete` is false when the token limit, not the model, ended the text."""

    tokens: list[int]
    text: str
    log_probability: float
    no_speech_probability: float
    complete: bool


@dataclass(frozen=True)
class Alignment:
    """Token `i` lasts from `times[i]` to `times[i + 1]`, in seconds of the window."""

    times: list[float]
    probabilities: list[float]


class Network:
    def __init__(self, folder: Path, device: str, threads: int) -> None:
        self._model = ctranslate2.models.Whisper(
            str(folder),
            device=device,
            compute_type="float16" if device == "cuda" else "int8",
            intra_threads=threads,
        )
        self._features = FeatureExtractor(feature_size=self._model.n_mels)
        self._vocabulary = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.device = device
        self.precision: str = self._model.compute_type
        self.multilingual: bool = self._model.is_multilingual
        if device == "cuda":
            # CUDA's libraries load on first use. If one is missing, fail now and not in a job.
            self.encode(np.zeros(SAMPLE_RATE, np.float32), FULL_SECONDS)

    def prompt(self, language: str, glossary: Sequence[str]) -> Prompt:
        known = self._vocabulary.token_to_id(f"<|{language}|>") is not None
        if not (known if self.multilingual else language == "en"):
            message = f"The model does not know the language {language!r}."
            raise Unusable(message, code="unsupported_language")
        tokenizer = Tokenizer(self._vocabulary, self.multilingual, "transcribe", language)
        terms = _glossary_tokens(tokenizer, glossary)
        context = [tokenizer.sot_prev, *terms] if terms else []
        return Prompt(
            tokenizer,
            tokens=[*context, *tokenizer.sot_sequence, tokenizer.no_timestamps],
            suppressed=list(get_suppressed_tokens(tokenizer, [-1])),
        )

    def encode(self, samples: Floats, seconds: int) -> Encoded:
        padded = np.pad(audible(samples), (0, seconds * SAMPLE_RATE - len(samples)))
        features = np.ascontiguousarray(self._features(padded, padding=0)[np.newaxis])
        output = self._model.encode(ctranslate2.StorageView.from_array(features))
        return Encoded(output, len(samples) / SAMPLE_RATE, seconds)

    def languages(self, encoded: Encoded) -> dict[str, float]:
        [ranked] = self._model.detect_language(encoded.output)
        return {token.strip("<|>"): probability for token, probability in ranked}

    def decode(
        self, encoded: Encoded, prompt: Prompt, *, beams: int, limit: int, no_repeat: int = 0
    ) -> Hypothesis:
        """`no_repeat` forbids any run of that many tokens to occur twice."""
        [result] = self._model.generate(
            encoded.output,
            [prompt.tokens],
            beam_size=beams,
            # CTranslate2 writes at most half of this, and counts the prompt against the whole.
            max_length=max(2 * limit, limit + len(prompt.tokens)),
            no_repeat_ngram_size=no_repeat,
            suppress_tokens=prompt.suppressed,
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = [token for token in result.sequences_ids[0] if token < prompt.tokenizer.eot]
        return Hypothesis(
            tokens,
            prompt.tokenizer.decode(tokens),
            log_probability=result.scores[0],
            no_speech_probability=result.no_speech_prob,
            complete=len(result.sequences_ids[0]) < limit,
        )

    def align(self, encoded: Encoded, prompt: Prompt, tokens: list[int]) -> Alignment:
        mel_frames = round(encoded.audio_seconds * SAMPLE_RATE / _HOP)
        start = prompt.tokenizer.sot_sequence
        [result] = self._model.align(encoded.output, start, [tokens], mel_frames)
        rows, positions = np.array(result.alignments).T
        firsts = np.searchsorted(rows, np.arange(len(tokens) + 1)).clip(max=len(rows) - 1)
        return Alignment((positions[firsts] * _POSITION_SECONDS).tolist(), result.text_token_probs)


def _glossary_tokens(tokenizer: Tokenizer, glossary: Sequence[str]) -> list[int]:
    """As many whole terms as fit, in order, written as a list."""
    tokens: list[int] = []
    for term in glossary:
        # With its bars gone, no term can spell a control token such as <|translate|>.
        if words := term.replace("|", " ").split():
            more = tokenizer.encode(f"{',' if tokens else ''} {' '.join(words)}")
            if len(tokens) + len(more) < _GLOSSARY_TOKENS:
                tokens += more
    return tokens + tokenizer.encode(".") if tokens else []
