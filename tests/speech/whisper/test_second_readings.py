"""Digits and spelled letters, with scripted readings in place of the model's."""

import numpy as np
import pytest

from earmark.domain.transcript import Segment, Word
from earmark.redaction.cards import mask_cards
from earmark.speech.vad import FRAME, FRAME_SECONDS
from earmark.speech.whisper.digits import recounted
from earmark.speech.whisper.spelling import respelled
from earmark.speech.whisper.windows import SpeechRegion, Window
from earmark.speech.whisper.words import AlignedWord

# One region of 4.8 s, far into the recording, with two groups of 2.2 s.
REGION = SpeechRegion(1000, 1000, 1150, 1150)
WINDOW = Window((REGION,), np.repeat(np.float32([1] * 70 + [0] * 10 + [1] * 70), FRAME))


def words(text, region=REGION, share=1.0):
    """Spread the words over a share of the region. One that ends in `~` is doubted."""
    texts = text.split()
    start = region.speech_start * FRAME_SECONDS
    times = np.linspace(start, start + share * region.speech_seconds, len(texts) + 1)
    return [
        AlignedWord(Word(a, b, t.rstrip("~"), 0.3 if "~" in t else 0.9), region, region, True)
        for t, a, b in zip(texts, times, times[1:], strict=False)
    ]


def text(aligned):
    return " ".join(each.word.text for each in aligned)


def hearing(*groups):
    """Each group is `plain|shown`, or one text for both readings."""
    unheard = list(groups)

    def listen(group):
        readings = unheard.pop(0).split("|")
        return [words(each, group.regions[0]) for each in (readings[0], readings[-1])]

    return listen


@pytest.mark.parametrize(
    ("first", "groups", "expected"),
    [
        ("200000008.", ["2-0-0-0", "0, 0, 0, 8"], "2000 0008."),
        ("2-0-0-0-0-0-8?", ["2-0-0-0", "0-0-0-8"], "2000 0008?"),
        ("It's 5 5 5 5 5 0 1 9 2", ["It's 5-5-5-5", "0-1-9-2"], "It's 5555 0192"),
        ("555550192", ["five five five five|5, 5, 5, 5", "0-1-9-2"], "5555 0192"),
        ("4242424242", ["4-2-4-2", "4-2-4-2"], "4242 4242"),
    ],
)
def test_a_run_takes_the_length_that_both_readings_give(first, groups, expected):
    result = recounted(WINDOW, words(first), hearing(*groups))

    assert text(result) == expected
    assert {each.region for each in result} == {REGION}
    assert result[-2].word.end <= 1075 * FRAME_SECONDS + 1e-6 <= result[-1].word.start + 2e-6


@pytest.mark.parametrize(
    "groups",
    [
        ["2-0-0-0", "0-0-0-0-8"],
        ["2-0-0-0", "0-0-0-8|0, 0, 8"],
        ["2-0-0-0", "0-0-0-9"],
        ["2-0-0-0", "triple 0 8"],
        ["2-0-0-0-0-0", "0-0-0-8"],
        ["2-0-0-0", "oh oh oh eight|0, 0, 8"],
    ],
    ids=["same", "disagreement", "other digit", "new word", "long run", "other count of words"],
)
def test_a_number_stays_as_it_was_written_unless_its_count_is_surely_wrong(groups):
    first = words("2000-00008.")

    assert recounted(WINDOW, first, hearing(*groups)) == first


@pytest.mark.parametrize(
    "first",
    [
        words("4729-1835"),
        words("10000"),
        words("$2000000"),
        words("2,000,000"),
        words("10000.50."),
        words("0,000005"),
        words("2000000", share=0.15),
        words("11111111 or 1"),
        words("no no no no no no"),
        [],
    ],
    ids=text,
)
def test_other_numbers_and_words_cost_no_second_reading(first):
    assert recounted(WINDOW, first, lambda _: pytest.fail("It was read again.")) == first


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("spelled as~ CH-M-I-D-T.", "Spelt S-C-H-M-I-D-T.", "spelled S CH-M-I-D-T."),
        ("It is L-O-P-E as.~", "It is L-O-P-E-S.", "It is L-O-P-E S."),
        ("I see L-O-P-E as~", "I-C-L-O-P-E-S", "I see L-O-P-E S"),
        ("spelled as~ C-H-E-N", "spelled as C-H-E-M", "spelled as C-H-E-N"),
        ("spelled as~ C-H-E-N", "spelled A-S-C-H-E-N", "spelled as C-H-E-N"),
    ],
)
def test_only_a_doubted_word_beside_letters_becomes_a_letter(first, second, expected):
    assert text(respelled(words(first), lambda: words(second))) == expected


@pytest.mark.parametrize("first", ["spelled as C-H-E-N", "you~ are~ OK", "Yuen~ Y-U-E-N", ""])
def test_letters_with_no_suspect_beside_them_cost_no_second_reading(first):
    assert text(respelled(words(first), lambda: pytest.fail("It was read again."))) == text(
        words(first)
    )


@pytest.mark.parametrize(
    "first", ["OK, I see~", "OK. I am~ here", "at the~ ATM", "are~ PIN, ID", "you~ OK? I"]
)
def test_a_doubted_word_beside_ordinary_capitals_stays_a_word(first):
    aligned = words(first)

    assert respelled(aligned, lambda: pytest.fail("It was read again.")) == aligned


def test_a_recount_does_not_shorten_a_card_number_until_it_escapes_masking():
    heard = hearing("4-0-0-0-5-6-6", "5-5-6-6-5-5-6")
    written = text(recounted(WINDOW, words("4000 0566 5566 5556"), heard))

    [masked] = mask_cards([Segment(0, 5, written)])
    assert "566" not in masked.text
