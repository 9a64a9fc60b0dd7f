import numpy as np
import pytest

from earmark.speech.tones import without_tones
from earmark.speech.vad import FRAME, speech_probabilities
from tests.support.voices import RATE, speak

SENTENCE = "Good morning, how can I help you?"
# The frequencies, and the seconds on and off.
TONES = {
    "North American ringback": ((440, 480), [2]),
    "British ringback": ((400, 450), [0.4, 0.2, 0.4]),
    "Japanese ringback": ((384, 400, 416), [1]),
    "dial tone": ((350, 440), [1]),
    "fast busy": ((480, 620), [0.25] * 5),
    "European busy": ((425,), [0.5] * 3),
    "beep": ((1000,), [0.3]),
    "held key": ((770, 1336), [1]),
    "quick keys": ((941, 1209), [0.08] * 7),
}


def signal(hertz, cadence, amplitude=0.2):
    parts = [np.arange(round(seconds * RATE)) / RATE for seconds in cadence]
    sounds = [sum(np.sin(2 * np.pi * each * time) for each in hertz) for time in parts]
    on = [sound * (index % 2 == 0) for index, sound in enumerate(sounds)]
    return (amplitude * np.concatenate(on)).astype(np.float32)


def mu_law(samples):
    code = np.rint(127 * np.log1p(255 * np.abs(samples)) / np.log(256))
    return (np.sign(samples) * (256 ** (code / 127) - 1) / 255).astype(np.float32)


def decibels(part, whole):
    return 10 * np.log10(np.sum(part**2) / np.sum(whole**2) + 1e-12)


def whole_frames(samples):
    return np.pad(samples, (0, -len(samples) % FRAME))


@pytest.mark.parametrize("amplitude", [0.3, 0.01])
@pytest.mark.parametrize("name", TONES)
def test_a_tone_alone_is_removed_and_is_not_speech(name, amplitude):
    samples = whole_frames(mu_law(np.pad(signal(*TONES[name], amplitude), 3001)))

    assert decibels(without_tones(samples), samples) < -25
    assert speech_probabilities(samples).max() < 0.25


@pytest.mark.parametrize("name", TONES)
def test_speech_between_two_tones_is_kept(name):
    speech, tone = speak(SENTENCE), signal(*TONES[name])

    cleaned = without_tones(np.concatenate([tone, speech, tone]))

    assert decibels(cleaned[: len(tone)], tone) < -15
    assert decibels(cleaned[-len(tone) :], tone) < -15
    assert np.array_equal(
        cleaned[len(tone) :][FRAME * 2 : len(speech) - FRAME * 2], speech[FRAME * 2 : -FRAME * 2]
    )


def test_speech_under_a_loud_beep_is_kept():
    speech = speak(SENTENCE) / 10
    beep = signal((1400,), [len(speech) / RATE], 0.15)

    assert decibels(without_tones(speech + beep) - speech, speech) < -6


def test_tones_with_no_gap_between_them_are_all_removed():
    samples = np.concatenate([signal((hertz,), [0.33]) for hertz in (950, 1400, 1800)])

    assert decibels(without_tones(samples), samples) < -15


@pytest.mark.parametrize("voice", [0, 1])
def test_speech_is_not_touched(voice):
    speech = speak(f"{SENTENCE} Hmm, no, I knew you would phone soon.", voice)

    assert np.array_equal(without_tones(speech), speech)


def test_a_sung_note_and_a_plucked_one_are_not_touched():
    time = np.arange(2 * RATE) / RATE
    sung = np.sin(2 * np.pi * 440 * time + np.sin(2 * np.pi * 5.3 * time) * 2 + 9 * time**2)
    plucked = np.sin(2 * np.pi * 523 * time) * np.exp(-3 * time)

    for note in (sung.astype(np.float32), plucked.astype(np.float32)):
        assert np.array_equal(without_tones(note), note)


@pytest.mark.parametrize("length", [0, 1, FRAME, RATE])
def test_silence_of_any_length_stays_silence(length):
    assert np.array_equal(without_tones(np.zeros(length, np.float32)), np.zeros(length))
