"""Speech for tests, synthesized by Piper. The same words always give the same samples."""

import functools
import hashlib
import uuid
import wave

import numpy as np
import platformdirs

from tests.support import needs, unavailable

RATE = 16000
VOICES = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
)
CACHE = platformdirs.user_cache_path("earmark") / "test-speech"


def speak(text, voice=0):
    """`text` as float32 mono at 16 kHz. Voice 0 is a woman's, and voice 1 a man's."""
    needs("models")
    key = hashlib.sha256(f"{VOICES[voice]} {text}".encode()).hexdigest()[:24]
    cached = CACHE / f"{key}.npy"
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = CACHE / f"{uuid.uuid4().hex}.npy"
        np.save(partial, _synthesize(text, _load(VOICES[voice])))
        partial.replace(cached)
    return np.load(cached)


def write_wav(path, *channels, rate=RATE):
    """Write 16-bit PCM, with shorter channels padded by silence. Returns `path`."""
    frames = np.zeros((max(map(len, channels)), len(channels)), np.float32)
    for number, samples in enumerate(channels):
        frames[: len(samples), number] = samples
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, rate, 0, "NONE", ""))
        file.writeframes(np.rint(frames.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return path


@functools.cache
def _load(file):
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from piper import PiperVoice

    repository = "rhasspy/piper-voices"
    try:
        model, config = (
            try_to_load_from_cache(repository, name) or hf_hub_download(repository, name)
            for name in (file, f"{file}.json")
        )
    except OSError as error:
        unavailable(f"Piper's voices cannot be downloaded: {error}")
    return PiperVoice.load(model, config)


def _synthesize(text, voice):
    from piper import SynthesisConfig

    # Without noise the voice is a pure function of the text.
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.7)
    rate = voice.config.sample_rate
    pause = np.zeros(rate // 4)
    parts = [
        part
        for chunk in voice.synthesize(text, config)
        for part in (pause, chunk.audio_float_array)
    ]
    samples = np.concatenate(parts[1:])
    length = round(len(samples) * RATE / rate)
    resampled = np.fft.irfft(np.fft.rfft(samples), length) * length / len(samples)
    return resampled.astype(np.float32)
