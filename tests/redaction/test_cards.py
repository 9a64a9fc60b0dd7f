import re

import pytest

from earmark.domain.transcript import Segment, Word
from earmark.redaction.cards import mask_cards


def masked(text):
    return mask_cards([Segment(0, 5, text)])[0].text


def call(*turns):
    """Turns are (channel, text), three seconds apart."""
    said = [Segment(3 * n, 3 * n + 2, text, None, who) for n, (who, text) in enumerate(turns)]
    return [segment.text for segment in mask_cards(said)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is 4111 1111 1111 1111.", "It is **** **** **** ****."),
        ("4111-1111-1111-1112", "****-****-****-****"),
        ("4,111,111,111,111,111", "*,***,***,***,***,***"),
        ("3782 822463 10005", "**** ****** *****"),
        ("4222222222222", "*************"),
        ("453-201-5112 830366", "***-***-**** ******"),
        ("4111 1111 111 1111", "**** **** *** ****"),
        ("my card is 41111 11111 11", "my card is ***** ***** **"),
        ("٤١١١ ١١١١ ١١١١ ١١١١", "**** **** **** ****"),
        ("卡号是四一一一一一一一一一一一一一一一。", f"卡号是{'*' * 16}。"),
        ("4111, um, 1111, let me see, 1111 and 1111", "****, um, ****, let me see, **** and ****"),
        ("forty-two " * 8 + "is it", "*-* " * 8 + "is it"),
        ("Four triple oh, double five double six, 1234 sixty hundred", "* * *, * * * *, **** * *"),
        ("4111111111111111 12 28 123", "**************** ** ** ***"),
    ],
)
def test_a_card_number_is_masked_however_it_is_written_or_misheard(text, expected):
    assert masked(text) == expected
    assert masked(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Call 555-123-4567 or (555) 765-4321.",
        "It is +44 20 7946 0958, or so.",
        "five five five one two three four five six seven, okay, 555 123 4567",
        "555, 555, 123, 123, 4567, 4567",
        "The card ending 1234 paid $1,045.50 on 12/05/2024 at 10:30.",
        "Born 1984, married in 2010, moved in 2015 and left in 2020.",
        "Your card paid twelve thousand three hundred forty-five dollars and sixty seven cents.",
        "555-123-4567, 90210",
        "Oh, one more thing, what the f***.",
    ],
)
def test_phone_numbers_dates_and_amounts_stay(text):
    assert masked(text) == text


def test_groups_are_joined_across_whatever_the_other_party_says():
    reply = "Thank you very much, please carry on when you are ready."
    turns = [(0, "4111"), (1, "4111."), (0, "1111"), (1, reply), (0, "1111"), (0, "1234")]
    texts = call(*turns, (1, "Ending 1234, good."), (0, "I would like to order 2 tickets."))
    assert texts[:6] == ["****", "****.", "****", reply, "****", "****"]
    assert texts[6:] == ["Ending ****, good.", "I would like to order 2 tickets."]


def test_a_read_back_on_the_same_channel_is_masked():
    groups = ["4532", "4532, okay", "0151", "0151, yes", "1283", "1283", "0367"]
    assert not re.search(r"\d", "".join(call(*((None, group) for group in groups))))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["Use", "41111111", "-1111", "1111."], ["Use", "********", "-****", "****."]),
        (["use", "four", "1111111", "11111111"], ["use", "*", "*******", "********"]),
    ],
)
def test_words_are_masked_whether_or_not_they_spell_the_text(words, expected):
    timed = tuple(Word(n, n + 1, word, 0.9) for n, word in enumerate(words))
    [segment] = mask_cards([Segment(0, 4, "Use 41111111-1111 1111.", words=timed)])
    assert [(word.start, word.text) for word in segment.words] == list(enumerate(expected))
