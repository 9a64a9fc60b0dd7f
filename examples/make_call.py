"""Synthesize a support call as a phone system records it: 8 kHz stereo, one party on each side.

python examples/make_call.py call.wav
python examples/make_call.py call.wav --mono    both parties in one channel
"""

import sys
import wave
from functools import cache
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import logging
from piper import PiperVoice, SynthesisConfig

RATE = 8000
AGENT, CUSTOMER = 0, 1
VOICES = {
    AGENT: "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    CUSTOMER: "en/en_US/john/medium/en_US-john-medium.onnx",
}

# Who speaks, the seconds since the last line ended (below zero, they overlap), and the words.
Script = list[tuple[int, float, str]]
SCRIPT: Script = [
    (AGENT, 0.5, "Thank you for calling customer support. How can I help you today?"),
    (CUSTOMER, 0.6, "Hello. I ordered a coffee machine last week, and it arrived broken."),
    (AGENT, 0.5, "I am sorry to hear that. Would you like a replacement, or your money back?"),
    (CUSTOMER, -0.6, "A replacement, please. How long will that take?"),
    (AGENT, 0.9, "It will leave our warehouse tomorrow, and should reach you on Friday."),
    (CUSTOMER, 0.5, "Do I need to send the old one back?"),
    (AGENT, 0.5, "No, there is no need. Is there anything else I can do for you?"),
    (CUSTOMER, 0.4, "That is all. Thank you very much for your help."),
]


@cache
def load_voice(file: str) -> PiperVoice:
    repository = "rhasspy/piper-voices"
    model, config = (
        try_to_load_from_cache(repository, name) or hf_hub_download(repository, name)
        for name in (file, f"{file}.json")
    )
    return PiperVoice.load(model, config)


def speak(voice: PiperVoice, text: str) -> np.ndarray:
    # Without noise, every run writes the same call.
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.7)
    rate = voice.config.sample_rate
    sentences = [chunk.audio_float_array for chunk in voice.synthesize(text, config)]
    samples = np.concatenate([np.pad(sentence, (0, rate // 5)) for sentence in sentences])
    length = round(len(samples) * RATE / rate)
    return np.fft.irfft(np.fft.rfft(samples), length) * length / len(samples)


def make_call(script: Script = SCRIPT, voices: dict[int, str] = VOICES) -> np.ndarray:
    call = np.zeros((0, 2))
    for party, pause, text in script:
        speech = speak(load_voice(voices[party]), text)
        added = round(pause * RATE) + len(speech)
        call = np.pad(call, ((0, added), (0, 0)))
        call[-len(speech) :, party] += speech
    return call


def write_wav(path: Path, call: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((call.shape[1], 2, RATE, 0, "NONE", ""))
        file.writeframes(np.rint(call.clip(-1, 1) * 32767).astype("<i2").tobytes())


if __name__ == "__main__":
    paths = [Path(argument) for argument in sys.argv[1:] if argument != "--mono"]
    if len(paths) != 1:
        sys.exit(__doc__)
    logging.set_verbosity_error()
    print("Synthesizing a call with two Piper voices.", file=sys.stderr)
    try:
        call = make_call()
        write_wav(paths[0], call.sum(axis=1, keepdims=True) if "--mono" in sys.argv else call)
    except OSError as error:
        sys.exit(f"The call could not be made: {error}")
