"""Which spoken words a phrase matches."""

import pytest

from earmark.domain.rules import Condition
from earmark.domain.transcript import Segment, Transcript
from earmark.insights.matching import Matcher, Subject
from earmark.insights.starters import STARTERS


def outcome(condition, text):
    transcript = Transcript("t", "j", "p", "u", "en", 10, (Segment(0, 5, text),))
    return Matcher(condition).evaluate(Subject(transcript, {}))


def quoted(phrase, text):
    return [each.text for each in outcome(Condition.from_json({"phrases": phrase}), text).evidence]


@pytest.mark.parametrize(
    ("phrase", "said"),
    [
        ("thank you for calling", "THANK YOU, for calling"),
        ("thank you for calling", "Thanks for calling"),
        ("thank you for calling", "Thank you so much for calling"),
        ("thank you for calling", "thank you, uh, um, for for calling"),
        ("speak to a manager", "speak to manager"),
        ("speak to a manager", "speak with a manager"),
        ("speak to a manager", "speak to a manger"),
        ("cancel my card", "cancel that, my card"),
        ("how can I help you", "how may I help you"),
        ("I lost my debit card", "I lost my debit cart"),
        ("order a cheque book", "order a check book"),
        ("the right address", "the write address"),
        ("cancel", "cancelled"),
        ("cancelled", "canceled"),
        ("refund", "refunds"),
        ("policy", "policies"),
        ("apologize", "apologise"),
        ("apologise", "apologized"),
        ("color", "colour"),
        ("cancellation fee", "cancelation fee"),
        ("terms & conditions", "terms and conditions"),
        ("alright", "all right"),
        ("Dr. Smith", "Doctor Smith"),
        ("May 5", "May fifth"),
        ("June 21st", "June 21"),
        ("wifi", "Wi-Fi"),
        ("Wi-Fi password", "wifi password"),
        ("ATM", "A.T.M"),
        ("log in", "login"),
        ("I am sorry", "I’m sorry"),
        ("I'd like to cancel", "I would like to cancel"),
        ("does not work", "doesn't work"),
        ("can't", "cannot"),
        ("want to", "wanna"),
        ("mothers maiden name", "mother's maiden name"),
        ("cafe", "Café"),
        ("thirty days", "30 days"),
        ("30 days", "thirty-day"),
        ("9:30", "9.30"),
        ("911", "nine one one"),
        ("okay", "OK"),
        ("due in May", "due in May"),
        ("want to opt in", "wanna opt in"),
        ("$20", "twenty dollars"),
        ("twenty dollars", "$20"),
        ("5%", "five percent"),
        ("1,500", "one thousand five hundred"),
        ("2.5", "two point five"),
        ("24/7", "twenty-four seven"),
        ("9:30 a.m.", "nine thirty am"),
        ("F22", "F-22"),
        ("uh huh", "Uh-huh"),
        ("llamada está siendo grabada", "llamada esta siendo grabada"),
        ("отменить заказ", "Отменить заказ"),
    ],
)
def test_a_phrase_is_found_despite_small_differences(phrase, said):
    assert quoted(phrase, f"Right: {said} then.") == [said]


@pytest.mark.parametrize(
    ("phrase", "said"),
    [
        ("cancel", "the council"),
        ("cancel", "cancer"),
        ("manager", "I can manage"),
        ("manager", "I managed"),
        ("card", "my cart"),
        ("card", "discard the cardboard"),
        ("my card", "my cart"),
        ("my card", "the card"),
        ("lost my card", "lost my cart"),
        ("recorded", "for the record"),
        ("how are you", "how do you"),
        ("refund within 30 days of purchase", "refund within 13 days of purchase"),
        ("refund within 30 days of purchase", "refund within days of purchase"),
        ("refund within 30 days of purchase", "refund within thirty one days of purchase"),
        ("$20", "a hundred and twenty dollars"),
        ("$20", "$20.50"),
        ("$20", "€20"),
        ("5 percent", "2.5%"),
        ("25", "2.5"),
        ("we open at 9 am", "we open at 9 pm"),
        ("it is due in May", "it is due in June"),
        ("I want to opt in", "I want to opt out"),
        ("payment to you", "payment from you"),
        ("one", "the first"),
        ("four", "for"),
        ("filled", "filed"),
        ("turn it on", "turn it off"),
        ("delivered to you on Tuesday morning", "delivered to you on Thursday morning"),
        ("this call is recorded", "this call is not recorded"),
        ("this call is recorded", "this call isn't recorded"),
        ("this call is not recorded", "this call is recorded"),
        ("this call is now being recorded", "this call is not being recorded"),
        ("I want to cancel", "I don't want to cancel"),
        ("I want to cancel my account", "I never want to cancel my account"),
        ("I want to cancel my account", "I don't really want to cancel my account"),
        ("I want to cancel", "do you want to cancel"),
        ("I would like to cancel", "would you like to cancel"),
        ("cancel my account", "cancel your account"),
        ("yes I can", "yes I can't"),
        ("the payment was authorized by me", "the payment was unauthorized by me"),
        ("please activate my new card", "please deactivate my new card"),
        ("notable", "not able"),
        ("name", "I am [NAME]."),
        ("date of birth", "It is [DATE_OF_BIRTH]."),
        ("pay by card today", "pay by [CARD] today"),
        ("quiero cancelar mi cuenta", "quiero no cancelar mi cuenta"),
        ("通话将被录音", "通话将不被录音"),
    ],
)
def test_other_words_are_not_taken_for_a_phrase(phrase, said):
    assert quoted(phrase, said) == []


@pytest.mark.parametrize(
    ("phrase", "said"),
    [
        ("通话将被录音", "您好，本次通话将被录音，谢谢。"),
        ("解約したい", "すみません、解約したいのですが。"),
        ("ยกเลิก", "ผมต้องการยกเลิกบัตร"),
        ("해지하고 싶어요", "카드를 해지하고 싶어요."),
        ("रद्द करना", "मुझे कार्ड रद्द करना है"),
    ],
)
def test_a_phrase_is_found_in_any_script(phrase, said):
    assert quoted(phrase, said) == [phrase]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Thanks for calling Acme, how may I help?", "greeting"),
        ("Just so you know, this call may be monitored or recorded.", "recording-notice"),
        ("Calls are being recorded for training.", "recording-notice"),
        ("Could you confirm your date of birth for me?", "identity-check"),
        ("What are the last 4 digits?", "identity-check"),
        ("I wanna cancel, please.", "cancellation"),
        ("I'm calling to close my account.", "cancellation"),
        ("Let me speak to the manager.", "manager-request"),
        ("Can I talk to your supervisor?", "manager-request"),
        ("This call is not being recorded.", None),
        ("I don't want to cancel my account.", None),
        ("Would you like to cancel your subscription?", None),
        ("Thank you for choosing Acme.", "greeting"),
        ("Calls are monitored and recorded.", "recording-notice"),
        ("This call is now being recorded.", "recording-notice"),
        ("This line is recorded.", "recording-notice"),
        ("We do record all of our calls.", "recording-notice"),
        ("This call is reported for quality and training purposes.", "recording-notice"),
        ("Can I take your name?", "identity-check"),
        ("And your postcode?", "identity-check"),
        ("Could you verify the email address?", "identity-check"),
        ("I don't want to cancel my card, I want to cancel my plan.", "cancellation"),
        ("I wish to cancel.", "cancellation"),
        ("Can you cancel my subscription?", "cancellation"),
        ("Put your manager on.", "manager-request"),
        ("Can I speak to your team leader?", "manager-request"),
        ("Can I speak with the manager?", "manager-request"),
        ("I want to speak to a manager. You need manager approval?", "manager-request"),
        ("I want to cancel my card.", None),
        ("Please cancel my appointment.", None),
        ("I can cancel that for you.", None),
        ("I'm going to cancel your card.", None),
        ("Why did you cancel my order?", None),
        ("I'm not trying to cancel my subscription.", None),
        ("I do not wish to close my account.", None),
        ("Are you thinking of cancelling?", None),
        ("I'll ask my manager.", None),
        ("I'll have to talk to a manager.", None),
        ("Let me speak to a supervisor about that for you.", None),
        ("I don't need to speak to a manager.", None),
        ("Would you like to speak to a manager?", None),
        ("I am the person in charge.", None),
        ("Why was there a rise in charges?", None),
        ("I need a manager's approval.", None),
        ("I managed to pay the council.", None),
        ("Let me talk to my manager.", None),
        ("I am a manager at the shop.", None),
    ],
)
def test_each_starter_matches_its_own_kind_of_sentence(said, expected):
    matched = [name for name, each in STARTERS.items() if outcome(each.condition, said).matched]
    assert matched == ([expected] if expected else [])


@pytest.mark.parametrize("name", STARTERS)
def test_a_starter_can_be_saved_as_it_is(name):
    condition = STARTERS[name].condition
    assert Condition.from_json(condition.to_json()) == condition
