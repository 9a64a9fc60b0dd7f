"""The extracted summary, on text as recognizers write it."""

from dataclasses import replace

import pytest

from earmark.domain.summaries import MAX_PROMISES, Point, Summary
from earmark.domain.transcript import Segment, Speaker
from earmark.insights.summary import Draft
from tests.support.talk import ROLES, call_of

OPENING = "A: Thanks for calling Acme, how can I help?", "C: Hi, I'd like to cancel my order."
LABELS = {"A": "Agent", "C": "Customer", "-": None}


def summarize(*lines, speakers=ROLES, language="en"):
    """Each line takes four seconds, and a second passes before the next."""
    segments = [
        Segment(5 * n, 5 * n + 4, line[3:], LABELS[line[0]]) for n, line in enumerate(lines)
    ]
    call = call_of(*segments, speakers=speakers)
    return Draft.of(replace(call, language=language)).summary()


def texts(summary):
    points = summary.reason, summary.outcome
    return *(point and point.text for point in points), [each.text for each in summary.promises]


def test_each_point_leads_to_its_line():
    summary = summarize(
        *OPENING,
        "A: I'll be happy to help with that. Let me look it up.",
        "A: Okay, I've cancelled the order.",
        "A: You will receive a refund within five days.",
        "C: Thanks, I'll send you a postcard. Bye.",
        "A: Thank you for calling. Have a nice day.",
    )

    refund = "You will receive a refund within five days."
    assert summary == Summary(
        Point("I'd like to cancel my order.", 5, 9, "Customer", "Hi, I'd like to cancel my order."),
        Point("I've cancelled the order.", 15, 19, "Agent", "Okay, I've cancelled the order."),
        (Point(refund, 20, 24, "Agent", refund),),
    )


@pytest.mark.parametrize(
    "line",
    [
        "I'll send you a new one today.",
        "I’ll send you a new one today.",
        "We will call you back tomorrow.",
        "You will receive it within three days.",
        "I'm going to go ahead and refund the fee.",
        "An engineer will be in touch.",
        "The money will be refunded to your card.",
        "I'll check with the depot and call you back.",
        "I'll email the label, if that's all right.",
        "when the part arrives we'll ring you",
        "we'll post it today is there anything else",
    ],
)
@pytest.mark.parametrize("who", "A-")
def test_a_commitment_is_a_promise(line, who):
    [promise] = summarize(*OPENING, f"{who}: {line}").promises
    assert promise.quote == line


@pytest.mark.parametrize(
    "line",
    [
        "I'll be happy to help you with that.",
        "I'll just check your account.",
        "I'll put you on hold for a moment.",
        "I'll need your date of birth.",
        "You'll have to send it back within a week.",
        "Shall I send you a new one?",
        "So you will receive it on Monday?",
        "will the parcel be delivered on monday",
        "I won't send another one.",
        "We will not refund the postage.",
        "It will not be delivered on Monday.",
        "If it breaks again, we'll replace it.",
        "We'll replace it if it breaks again.",
        "I can't promise that we'll deliver it today.",
        "Maybe we'll send an engineer.",
        "I'll see if we can send one.",
        "Nobody will call you.",
        "Your call is important to us and someone will be with you shortly.",
    ],
)
@pytest.mark.parametrize("who", "A-")
def test_courtesy_questions_denials_and_conditions_are_no_promises(line, who):
    assert summarize(*OPENING, f"{who}: {line}").promises == ()


@pytest.mark.parametrize(
    "line",
    [
        "Your order has been cancelled.",
        "That's all done for you.",
        "I'm afraid I can't cancel an order that has left.",
        "That item is not refundable.",
        "I'm transferring you to the returns team.",
    ],
)
def test_the_outcome_is_what_was_done_or_refused_and_not_the_farewell(line):
    lines = "A: I've pulled up your account.", f"A: {line}", "A: Thanks for calling, goodbye."
    assert summarize(*OPENING, *lines).outcome.quote == line


@pytest.mark.parametrize(
    "lines",
    [
        ["A: Has the order been cancelled before?"],
        ["A: The order has not been cancelled."],
        ["A: I can't hear you very well."],
        ["A: We have limited stock at the moment."],
        ["A: I can send you a voucher instead.", "C: No, I'd rather not."],
        ["C: Your colleague has been transferred, I've cancelled it myself."],
    ],
)
def test_a_call_that_does_not_say_how_it_ended_has_no_outcome(lines):
    assert summarize(*OPENING, *lines, "A: Thank you for calling. Goodbye.").outcome is None


def test_a_remedy_after_a_refusal_is_the_outcome():
    lines = "A: I can't refund the postage.", "A: But I'll send you a voucher."
    assert summarize(*OPENING, *lines).outcome.start == 15


def test_the_outcome_of_a_question_is_its_answer():
    summary = summarize(
        OPENING[0],
        "C: Could you tell me what the delivery charge is?",
        "A: The delivery charge is something I can look up.",
        "A: The delivery charge is four pounds.",
        "A: Is there anything else I can help with?",
    )
    assert texts(summary) == (
        "Could you tell me what the delivery charge is?",
        "The delivery charge is four pounds.",
        [],
    )


def test_a_sentence_is_joined_across_segments_and_a_backchannel():
    summary = summarize(*OPENING, "A: Right, so we will", "A: send you a label by Friday.")
    assert [(p.text, p.start, p.end) for p in summary.promises] == [
        ("We will send you a label by Friday.", 10, 19)
    ]

    call = call_of(
        Segment(0, 2, "If it breaks again,", "Agent"),
        Segment(2, 2.4, "Mm-hmm.", "Customer"),
        Segment(2.5, 4, "we'll replace it.", "Agent"),
    )
    assert Draft.of(call).summary().promises == ()


def test_a_call_without_speakers_or_punctuation():
    summary = summarize(
        "-: acme travel this is ines how may i help you",
        "-: hello my name is tom okafor i need to move my flight to sunday",
        "-: can i have your booking number",
        "-: i'll just get my wallet",
        "-: your flight has been changed",
        "-: and we will",
        "-: email the ticket tonight",
        "-: thanks bye",
    )
    assert texts(summary) == (
        "I need to move my flight to sunday",
        "Your flight has been changed",
        ["We will email the ticket tonight"],
    )


def test_without_roles_the_speaker_who_asks_promises_nothing():
    lines = *OPENING, "C: I'll send you the receipt.", "A: We'll refund it today."
    summary = summarize(*lines, speakers=(Speaker("Agent"), Speaker("Customer")))
    assert [promise.speaker for promise in summary.promises] == ["Agent"]


@pytest.mark.parametrize("speakers", [ROLES, (Speaker("Agent"), Speaker("Customer"))])
def test_on_an_outbound_call_the_agent_gives_the_reason(speakers):
    summary = summarize(
        "C: Hello?",
        "A: Good morning, this is Ines calling from Acme. Is this a good time?",
        "C: Well, my lunch break ends in five minutes.",
        "A: I'm calling about your overdue invoice.",
        "C: I am really not interested.",
        speakers=speakers,
    )
    assert texts(summary) == (
        "I'm calling about your overdue invoice.",
        "I am really not interested.",
        [],
    )


@pytest.mark.parametrize(
    "lines",
    [
        ["-: The committee met in March, and we discussed the budget at length."],
        ["A: Thanks for calling Acme.", "C: Hello? Hello? Sorry, I have a question."],
        ["A: Thanks for calling Acme.", "C: My name is tom okafor."],
        ["-: Mm-hmm."],
        ["-: "],
        ["-: ..."],
    ],
)
def test_no_line_is_better_than_a_wrong_one(lines):
    assert summarize(*lines) == Summary()


def test_another_language_gets_only_a_reason_that_is_stated_outright():
    lines = "A: Gracias por llamar.", "C: Llamo porque mi pedido no llega.", "A: Le envío otro."
    assert texts(summarize(*lines, language="es")) == ("Llamo porque mi pedido no llega.", None, [])
    assert summarize("C: 荷物が届きません。", "A: 再送します。", language="ja") == Summary()


def test_a_long_call_keeps_its_last_promises_once_each_and_short():
    lines = [f"A: I'll send you form {n} {'and its notes ' * 15}today." for n in range(100)]
    promises = summarize(*OPENING, *lines, lines[-1]).promises

    assert [int(each.text.split()[4]) for each in promises] == list(range(100 - MAX_PROMISES, 100))
    assert all(len(each.text) <= 160 and each.text.endswith("…") for each in promises)
    assert all(each.quote.endswith("today.") for each in promises)


@pytest.mark.parametrize(
    "line",
    [
        "Once it has been cancelled you lose the discount.",
        "When the order has been shipped you get an email.",
        "Let me check that it has been cancelled.",
        "I will miss you as a customer.",
        "I'll give you my name.",
        "I'll give you a reference number.",
        "I'll get that.",
    ],
)
def test_what_is_awaited_or_done_on_the_spot_is_neither_outcome_nor_promise(line):
    assert texts(summarize(*OPENING, f"A: {line}"))[1:] == (None, [])
