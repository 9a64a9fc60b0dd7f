import numpy as np
import pytest

from earmark.models import locate
from earmark.speech.vad import FRAME
from earmark.speech.whisper.checks import skips_speech
from earmark.speech.whisper.network import Alignment
from earmark.speech.whisper.segments import segments
from earmark.speech.whisper.vocabulary import Vocabulary
from earmark.speech.whisper.windows import SpeechRegion, Window
from earmark.speech.whisper.words import aligned_words


@pytest.fixture(scope="module")
def vocabulary(models_dir):
    return Vocabulary(locate("tiny", models_dir).path)


def evenly_spoken(vocabulary, text, language):
    tokenizer = vocabulary.prompt(language, ()).tokenizer
    tokens = tokenizer.encode(text)
    window = Window((SpeechRegion(0, 0, 250, 250),), np.zeros(250 * FRAME, np.float32))
    alignment = Alignment(np.linspace(0, 8, len(tokens) + 1).tolist(), [0.9] * len(tokens))
    return aligned_words(window, tokenizer, tokens, alignment)


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("en", ["It's", "$4.50,", '"tax-free".']),
        ("fr", ["« Ça", "va ? »", "Oui."]),
        ("es", ["¿Qué", "tal?"]),
        ("hi", ["नमस्ते", "दुनिया।"]),
    ],
)
def test_punctuation_stays_with_its_word(vocabulary, language, words):
    spoken = evenly_spoken(vocabulary, " " + " ".join(words), language)
    assert [each.word.text for each in spoken] == words


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("zh", ["我想查询余额。", "谢谢你。"]),
        ("ja", ["新しいiPhoneが届きました。", "ありがとう。"]),
    ],
)
def test_text_without_spaces_has_short_words_and_gains_no_spaces(vocabulary, language, sentences):
    spoken = evenly_spoken(vocabulary, "".join(sentences), language)
    found = list(segments(spoken, None, duration=8, words=True))
    assert [segment.text for segment in found] == sentences
    assert len(found[0].words) >= 4
    assert "".join(word.text for word in found[0].words) == sentences[0]


def test_a_title_ends_no_sentence(vocabulary):
    spoken = evenly_spoken(vocabulary, " Ask Dr. Lee today. She knows.", "en")
    found = segments(spoken, None, duration=8, words=False)
    assert [segment.text for segment in found] == ["Ask Dr. Lee today.", "She knows."]


def test_a_glossary_is_bounded_and_stays_text(vocabulary):
    plain = vocabulary.prompt("en", ())
    prompt = vocabulary.prompt("en", ["<|translate|>", "<|endoftext|>", *["Quillon"] * 1000])
    first, *terms = prompt.tokens[: -len(plain.tokens)]
    assert first == prompt.tokenizer.sot_prev
    assert max(terms) < prompt.tokenizer.eot
    assert len(terms) <= 150
    assert prompt.tokenizer.decode(terms).endswith(", Quillon.")


def test_a_prompt_that_is_longer_than_the_whole_glossary_keeps_its_end(vocabulary):
    plain = vocabulary.prompt("en", ())
    prompt = vocabulary.prompt("en", ["Acme", "talk " * 390 + "about Zenith"])
    _, *terms = prompt.tokens[: -len(plain.tokens)]
    text = prompt.tokenizer.decode(terms)
    assert (len(terms), text[:11], text[-18:]) == (150, " Acme, talk", "talk about Zenith.")


def test_a_number_said_in_groups_is_one_word_and_skips_nothing(vocabulary):
    tokenizer = vocabulary.prompt("en", ()).tokenizer
    tokens = tokenizer.encode(" 555-301-9921")
    regions = tuple(SpeechRegion(at, at, at + 50, at + 50) for at in (0, 90, 180))
    window = Window(regions, np.zeros(150 * FRAME, np.float32))
    alignment = Alignment(np.linspace(0, 4.8, len(tokens) + 1).tolist(), [0.9] * len(tokens))

    spoken = aligned_words(window, tokenizer, tokens, alignment)

    [segment] = segments(spoken, None, duration=8, words=False)
    assert (segment.start, segment.end, segment.text) == (0, 7.36, "555-301-9921")
    assert not skips_speech(window, spoken)
