"""Calls in several languages. A stand-in for the model tells them by the audio's level."""

import json

import numpy as np
import pytest

from earmark.audio.channels import Track
from earmark.domain.errors import Unusable
from earmark.domain.options import Options
from earmark.models import locate
from earmark.speech import audio_buffer
from earmark.speech.languages import language_code
from earmark.speech.position import Position
from earmark.speech.vad import FRAME, levels
from earmark.speech.whisper import checks
from earmark.speech.whisper.cpu.network import CpuNetwork
from earmark.speech.whisper.ctranslate import CTranslateNetwork
from earmark.speech.whisper.lead_ins import LEAD_INS
from earmark.speech.whisper.network import Alignment, Encoded, Hypothesis
from earmark.speech.whisper.transcription import Transcription
from earmark.speech.whisper.vocabulary import Vocabulary
from tests.support.voices import RATE, speak

ENGLISH, SPANISH, ACCENTED, MUMBLED, PORTUGUESE, HINDI, URDU = (n / 16 for n in range(1, 8))
RATINGS = {
    ENGLISH: {"en": 0.98, "es": 0.002},
    SPANISH: {"es": 0.97, "en": 0.005},
    ACCENTED: {"cy": 0.6, "en": 0.2},
    MUMBLED: {"en": 0.3, "es": 0.3},
    PORTUGUESE: {"pt": 0.7, "es": 0.28, "en": 0.002},
    HINDI: {"hi": 0.98, "ur": 0.01},
    URDU: {"ur": 0.98, "hi": 0.01},
}
# After this much silence, speech has a window of its own.
FAR = (0, 190)


class Polyglot:
    """Rates a whole window by its first speech, and writes the language that it is told."""

    takes_short_input = False

    def __init__(self, vocabulary, lanes=1, batch=4):
        self.vocabulary, self.lanes, self.batch = vocabulary, lanes, batch
        self.encodings = 0

    def encode(self, samples, seconds):
        self.encodings += 1
        return Encoded(samples, len(samples) / RATE, 30)

    def languages(self, encoded):
        return self.rated(encoded.output[encoded.output > 0][:1])

    def languages_in(self, encoded, spans):
        return [self.rated(encoded.output[int(a * RATE) : int(b * RATE)]) for a, b in spans]

    def rated(self, samples):
        found = dict.fromkeys(self.vocabulary.languages, 0.0)
        for level, rating in RATINGS.items():
            share = np.count_nonzero(samples == level) / max(1, np.count_nonzero(samples))
            for code, probability in rating.items():
                found[code] += probability * share
        return found

    def decode(self, windows, prompt, limits, no_repeat=0):
        text = f" {prompt.tokenizer.language_code}"
        tokens = prompt.tokenizer.encode(text)
        alignment = Alignment(np.linspace(0.5, 1, len(tokens) + 1).tolist(), [1.0] * len(tokens))
        return [Hypothesis(tokens, text, 0, 0, True, alignment)] * len(windows)


@pytest.fixture(scope="module")
def tiny(models_dir):
    return locate("tiny", models_dir)


@pytest.fixture(scope="module")
def vocabulary(tiny):
    return Vocabulary(tiny.path)


@pytest.fixture(autouse=True)
def any_sound_is_speech(monkeypatch):
    monkeypatch.setattr(audio_buffer, "speech_probabilities", lambda s: (levels(s) > 0).astype("f"))
    monkeypatch.setattr(checks, "skips_speech", lambda *_: False)


def run(network, *sides, state=None, **given):
    """Each side is turns of (level, seconds), a second apart. Returns the steps and the end."""
    audio = [
        np.concatenate([np.repeat([level, 0], [int(s * RATE), RATE]) for level, s in side])
        for side in sides
    ]
    block = np.array([np.pad(a, (0, max(map(len, audio)) - len(a))) for a in audio], np.float32)
    tracks = tuple(Track(n, tuple(row)) for n, row in enumerate(np.eye(len(sides)).tolist()))
    options = Options("tiny", **given)
    start = Position(tracks, (0,) * len(tracks), options.language)
    buffer = audio_buffer.AudioBuffer(iter([block]), tracks)
    work = Transcription(network, buffer, options, Position.from_json(state) if state else start)
    return list(work.steps()), work.position


def said(steps):
    found = [segment for step in steps for segment in step.segments]
    assert all(segment.text == segment.language for segment in found)
    return " ".join(segment.text for segment in sorted(found, key=lambda each: each.start))


@pytest.mark.parametrize(
    ("turns", "languages", "main"),
    [
        pytest.param([(ENGLISH, 9), (SPANISH, 12)], "en es", "es", id="inside a window"),
        pytest.param([(SPANISH, 9), (ENGLISH, 12)], "es en", "en", id="the other way"),
        pytest.param([(ENGLISH, 2), (SPANISH, 20)], "en es", "es", id="after a greeting"),
        pytest.param([(ENGLISH, 6), (SPANISH, 7), (ENGLISH, 6)], "en es en", "en", id="and back"),
        pytest.param([(ENGLISH, 9), FAR, (SPANISH, 8)], "en es", "en", id="after minutes"),
        pytest.param([(ENGLISH, 9), (SPANISH, 1), (ENGLISH, 9)], "en", "en", id="for a word"),
        pytest.param([(ENGLISH, 9), FAR, (SPANISH, 1)], "en en", "en", id="for a lone word"),
        pytest.param([(ENGLISH, 9), FAR, (SPANISH, 2)], "en en", "en", id="for a lone phrase"),
        pytest.param([(ENGLISH, 9), FAR, (ACCENTED, 20)], "en en", "en", id="an accent"),
        pytest.param([(ENGLISH, 12), (ACCENTED, 8)], "en", "en", id="an accent in the window"),
        pytest.param([(HINDI, 9), FAR, (URDU, 8)], "hi hi", "hi", id="alike"),
    ],
)
def test_the_language_changes_only_where_that_is_clear(vocabulary, turns, languages, main):
    steps, end = run(Polyglot(vocabulary), turns)

    assert (said(steps), end.main_language) == (languages, main)


def test_doubtful_speech_has_the_language_of_its_own_side(vocabulary):
    agent = [(ENGLISH, 20), FAR, (MUMBLED, 3)]
    customer = [(0, 25), (SPANISH, 8), FAR, (MUMBLED, 3)]

    assert said(run(Polyglot(vocabulary), agent, customer)[0]) == "en es en es"


@pytest.mark.parametrize(
    ("given", "languages"),
    [({}, "en pt"), ({"languages": ("en", "es")}, "en es"), ({"language": "de"}, "de")],
)
def test_a_list_restricts_the_choice_and_one_language_is_forced(vocabulary, given, languages):
    steps, _ = run(Polyglot(vocabulary), [(ENGLISH, 12), (PORTUGUESE, 12)], **given)

    assert said(steps) == languages


def test_languages_that_are_alike_are_told_apart_when_both_are_listed(vocabulary):
    steps, _ = run(Polyglot(vocabulary), [(HINDI, 9), (URDU, 8)], languages=("hi", "ur"))

    assert said(steps) == "hi ur"


def test_a_listed_language_that_the_model_lacks_is_refused(vocabulary):
    with pytest.raises(Unusable, match="yue"):
        run(Polyglot(vocabulary), [(ENGLISH, 3)], languages=("en", "yue"))


def test_one_language_is_encoded_once_for_each_window(vocabulary):
    network = Polyglot(vocabulary)

    steps, _ = run(network, [(ENGLISH, 8)] * 9)

    assert network.encodings == len(said(steps).split()) > 2


@pytest.mark.slow
@pytest.mark.parametrize(("lanes", "batch"), [(1, 1), (1, 4), (2, 4)])
def test_neither_batching_nor_resuming_changes_a_language(vocabulary, lanes, batch):
    turns = [(level, 25) for level in (ENGLISH, MUMBLED, SPANISH, MUMBLED, ENGLISH, MUMBLED)]

    steps, end = run(Polyglot(vocabulary, lanes, batch), turns)

    assert said(steps) == "en en es es en en"
    for done, step in enumerate(steps, start=1):
        state = json.loads(json.dumps(step.state))
        rest, resumed_end = run(Polyglot(vocabulary, 2, 2), turns, state=state)
        assert (said(rest), resumed_end) == (said(steps[done:]), end)


def test_a_checkpoint_from_before_languages_were_counted_resumes(vocabulary):
    turns = [(ENGLISH, 25), (MUMBLED, 25), (SPANISH, 25)]
    steps, _ = run(Polyglot(vocabulary, batch=1), turns)
    old = {key: value for key, value in steps[0].state.items() if key not in ("sides", "spoken")}

    rest, end = run(Polyglot(vocabulary), turns, state=old)

    assert (said(rest), end.main_language) == ("en es", "en")


def test_a_glossary_is_followed_by_words_in_the_language_of_the_speech(vocabulary):
    def context(language, glossary):
        prompt = vocabulary.prompt(language, glossary)
        return prompt.tokenizer.decode(prompt.tokens)

    assert context("es", ["Acme", "debit card"]) == f" Acme, debit card. {LEAD_INS['es']}"
    assert context("en", ["Acme"]) == " Acme."
    assert context("es", []) == ""
    assert all(language_code(code) == code for code in LEAD_INS)


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["onnx", "ctranslate"])
def test_the_model_rates_each_part_of_one_encoding_by_its_own_audio(tiny, runtime):
    if runtime == "onnx":
        network = CpuNetwork(tiny.path, 1, vnni=False)
    else:
        network = CTranslateNetwork(tiny.ctranslate_path, "cpu", threads=1)
    speech = speak("Thank you for calling the garden center this morning.")
    speech = speech[: len(speech) // FRAME * FRAME]
    seconds = len(speech) / RATE
    # Speech played backwards is in no language.
    encoded = network.encode(np.concatenate([speech, speech[::-1]]), 15)
    spans = [(0, seconds), (seconds, 2 * seconds)]

    forwards, backwards, *again = network.languages_in(encoded, spans * 3)

    assert forwards["en"] > 0.9 > backwards["en"]
    assert again == [forwards, backwards] * 2


def test_one_listed_language_is_used_for_all_speech(vocabulary):
    steps, end = run(Polyglot(vocabulary), [(ENGLISH, 6)], languages=("es",))

    assert (said(steps), end.main_language) == ("es", "es")
