"""The real model, with its first answers replaced by the mistakes that Whisper makes."""

import re
from dataclasses import replace

import numpy as np
import pytest

from earmark.audio.channels import Track
from earmark.models import locate
from earmark.models.hardware import has_vnni
from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.whisper.cpu.network import CpuNetwork
from earmark.speech.whisper.decoding import Recognizer, encode
from earmark.speech.whisper.network import Alignment
from earmark.speech.whisper.windows import next_window
from tests.support.voices import RATE, speak

FIRST = "Thank you for calling the garden center this morning."
SECOND = "Your order will arrive before the end of the week."


class Faulty(CpuNetwork):
    def __init__(self, folder, mistakes):
        super().__init__(folder, threads=1, vnni=has_vnni())
        self.mistakes = list(mistakes)

    def decode(self, windows, prompt, limits, no_repeat=0):
        hypotheses = super().decode(windows, prompt, limits, no_repeat)
        return [self.spoil(each, prompt.tokenizer) for each in hypotheses]

    def spoil(self, hypothesis, tokenizer):
        if not self.mistakes:
            return hypothesis
        text = " " + self.mistakes.pop(0)
        tokens = tokenizer.encode(text)
        # What was said keeps its times. What was made up has no audio, and piles up at the end.
        true = hypothesis.alignment.times
        first = max(hypothesis.text.find(text), 0)
        times = true[len(tokenizer.encode(hypothesis.text[:first])) :] + true[-1:] * len(tokens)
        alignment = Alignment(times[: len(tokens) + 1], [0.9] * len(tokens))
        return replace(hypothesis, text=text, tokens=tokens, alignment=alignment)


def plain(text):
    return re.findall(r"\w+", text.lower())


LOOP = "Thank you. " * 40


@pytest.mark.parametrize("pause", [0, 2])
@pytest.mark.parametrize(
    "mistakes",
    [[LOOP], [LOOP, LOOP], [FIRST], [SECOND], [f"{FIRST} {SECOND} {SECOND}"]],
    ids=["loop", "loop again", "early stop", "late start", "repeat"],
)
def test_a_mistake_is_put_right(models_dir, mistakes, pause):
    samples = np.concatenate([speak(FIRST), np.zeros(pause * RATE, np.float32), speak(SECOND)])
    window, _ = next_window(AudioBuffer([samples[np.newaxis]], [Track(None, (1.0,))]), 0, 0)
    network = Faulty(locate("tiny", models_dir).path, mistakes)

    recognizer = Recognizer(network, network.vocabulary.prompt("en", ()))
    [spoken] = recognizer.recognize([(window, encode(network, window))])

    assert plain(" ".join(each.word.text for each in spoken)) == plain(f"{FIRST} {SECOND}")
