"""Speech, tones and telephone lines for benchmarks. Samples are float32 mono at 8 kHz.

The same arguments always give the same samples. Speech is synthesized once, and then cached.
"""

import functools
import hashlib
import uuid
from pathlib import Path

import av
import numpy as np
import platformdirs
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from piper import PiperVoice, SynthesisConfig

RATE = 8000
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
CACHE = platformdirs.user_cache_path("earmark") / "benchmark-speech"


def speak(text: str, voice: str) -> np.ndarray:
    """Say the text, with no silence before or after it."""
    cached = CACHE / f"{hashlib.sha256(f'{VOICES[voice]} {text}'.encode()).hexdigest()[:24]}.npy"
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = CACHE / f"{uuid.uuid4().hex}.npy"
        np.save(partial, _synthesize(text, _load(VOICES[voice])))
        partial.replace(cached)
    return np.load(cached)


def silence(seconds: float) -> np.ndarray:
    return np.zeros(round(seconds * RATE), np.float32)


def tone(hertz: tuple[float, ...], seconds: float, decibels: float) -> np.ndarray:
    """Add sine waves of these frequencies. Their RMS level is `decibels` of full scale."""
    time = np.arange(round(seconds * RATE)) / RATE
    return at_level(sum(np.sin(2 * np.pi * each * time) for each in hertz), decibels)


def at_level(samples: np.ndarray, decibels: float) -> np.ndarray:
    return (samples * 10 ** (decibels / 20) / np.sqrt(np.mean(samples**2))).astype(np.float32)


def over_the_phone(samples: np.ndarray, noise: float = -60) -> np.ndarray:
    """Keep 200 to 3,600 Hz, and add a line's hiss at `noise` decibels of full scale."""
    spectrum, hertz = np.fft.rfft(samples), np.fft.rfftfreq(len(samples), 1 / RATE)
    passed = np.fft.irfft(spectrum * np.interp(hertz, [100, 300, 3400, 3800], [0, 1, 1, 0]))
    hiss = np.random.default_rng(len(samples)).normal(size=len(passed))
    return passed.astype(np.float32) + at_level(hiss, noise)


def write_ulaw(path: Path, *channels: np.ndarray) -> Path:
    """Write channels of equal length as G.711 μ-law in a WAV file."""
    layout = "mono" if len(channels) == 1 else "stereo"
    pcm = np.rint(np.stack(channels, axis=1).clip(-1, 1) * 32767).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(pcm.reshape(1, -1), format="s16", layout=layout)
    frame.sample_rate = RATE
    with av.open(path, "w", format="wav") as output:
        stream = output.add_stream("pcm_mulaw", rate=RATE, layout=layout)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@functools.cache
def _load(file: str) -> PiperVoice:
    repository = "rhasspy/piper-voices"
    model, config = (
        try_to_load_from_cache(repository, name) or hf_hub_download(repository, name)
        for name in (file, f"{file}.json")
    )
    return PiperVoice.load(model, config)


def _synthesize(text: str, voice: PiperVoice) -> np.ndarray:
    # Without noise the voice is a pure function of the text.
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.7)
    rate = voice.config.sample_rate
    sentences = [chunk.audio_float_array for chunk in voice.synthesize(text, config)]
    samples = np.concatenate([np.pad(sentence, (0, rate // 4)) for sentence in sentences])
    [loud] = np.nonzero(np.abs(samples) > 0.01)
    samples = samples[loud[0] : loud[-1] + 1]
    length = round(len(samples) * RATE / rate)
    resampled = np.fft.irfft(np.fft.rfft(samples), length) * length / len(samples)
    return resampled.astype(np.float32)
