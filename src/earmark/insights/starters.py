"""Rules to start from, in English.

None names a role, so each gives an answer on a mono call whose speakers are not known. Their
phrases are worded as only one side would say them.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from earmark.domain.rules import Condition


@dataclass(frozen=True)
class Starter:
    description: str
    condition: Condition


def _phrases(listed: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in listed.split(","))


def _each(beginnings: str, endings: str) -> tuple[str, ...]:
    return tuple(f"{one} {other}" for one in _phrases(beginnings) for other in _phrases(endings))


def _unless(lookalikes: tuple[str, ...], certain: tuple[str, ...]) -> Condition:
    """Find a call with a lookalike, unless it also has words that leave no doubt."""
    return Condition(lookalikes, not_=Condition(certain))


_GREETING = _phrases("""
    thank you for calling, thank you for contacting, thank you for choosing, thank you for phoning,
    welcome to, you have reached, you are through to,
    you are speaking with, how can I help, how may I help, how can I assist, how may I assist,
    be of assistance, what can I do for you, what can I help you with, how may I direct your call
""")
_RECORDING_NOTICE = _phrases("""
    call is recorded, calls are recorded, call is being recorded, call is now being recorded,
    call may be recorded, call will be recorded, call is going to be recorded, call is monitored,
    call is being monitored, call may be monitored, call is taped, conversation is recorded,
    conversation is being recorded, conversation may be recorded, line is recorded,
    on a recorded line, we record calls, we record all calls, record all of our calls,
    we are recording this call, I am recording this call, recording our conversation,
    recorded for quality, recorded for training, for quality and training purposes,
    for training and quality purposes
""")
_IDENTITY_CHECK = (
    *_each("verify your, confirm your", "identity, details, name, address, email, phone number"),
    *_phrases("""
        verify your account, your full name, your first and last name, your date of birth,
        can I have your name, can I take your name, can I get your name, may I have your name,
        first line of your address, your postcode, your zip code, your account number,
        last four digits, last four of your social, security question, for security purposes,
        for security reasons, for verification, take you through security, mother's maiden name
    """),
)
_SERVICES = "account, subscription, membership, contract, service, plan, policy"
_CANCELLATION = (
    *_each("cancel my", f"{_SERVICES}, order"),
    *_each("I want, I would like, I need, I wish, I am calling, I am looking", "to cancel"),
    *_phrases("""
        I decided to cancel, we want to cancel, how do I cancel, can I cancel my, please cancel,
        I am thinking of cancelling, I am thinking about cancelling, close my account,
        close my savings account, close my checking account, end my contract, end my subscription,
        terminate my contract, stop my subscription, take my business elsewhere
    """),
)
_NO_CANCELLATION = _unless(
    (
        *_each("not want, not wish, not going, not trying, not calling", "to cancel, to close"),
        *_each("cancel my", "card, debit card, credit card, appointment, payment, direct debit"),
        *_phrases("""
            don't cancel my, don't close my, never cancel, not thinking of cancelling,
            why did you cancel, why did you close, they cancelled my, they closed my
        """),
    ),
    (*_each("I want to cancel my", _SERVICES), "I want to close my account"),
)
_MANAGERS = "manager, supervisor"
# One small word may differ, so these also find "speak to your" and "talk with the".
_MANAGER_REQUEST = (
    *_each("speak to a, speak with your, talk to a, talk with your", f"{_MANAGERS}, team leader"),
    *_each("get me a, I want a, I would like a, I need a, can I have a, is there a", _MANAGERS),
    *_each("put me through to a, transfer me to a", _MANAGERS),
    *_each("put your, is your", "manager on, manager there, supervisor on, supervisor there"),
    *_phrases("""
        speak to your boss, talk to your boss, speak to someone in charge,
        talk to someone in charge, speak to the person in charge, talk to the person in charge,
        someone higher up, someone more senior, I want this escalated, I want to escalate
    """),
)
_NO_MANAGER_REQUEST = _unless(
    (
        *_each(
            "not need to, not want to, would you like to, I will have to",
            "speak to a manager, talk to a manager, speak to a supervisor, talk to a supervisor",
        ),
        *_each(_MANAGERS, "approval, to approve, about that for you"),
    ),
    _each("I want to speak to a, I want to talk to a", _MANAGERS),
)

STARTERS: Mapping[str, Starter] = {
    "greeting": Starter(
        "The caller is greeted in the first 30 seconds.", Condition(_GREETING, within=30)
    ),
    "recording-notice": Starter(
        "The caller is told in the first minute that the call is recorded.",
        Condition(_RECORDING_NOTICE, within=60),
    ),
    "identity-check": Starter(
        "The caller is asked to confirm who they are.", Condition(_IDENTITY_CHECK)
    ),
    "cancellation": Starter(
        "The customer wants to cancel.",
        Condition(_CANCELLATION, not_=_NO_CANCELLATION),
    ),
    "manager-request": Starter(
        "The customer asks for a manager.", Condition(_MANAGER_REQUEST, not_=_NO_MANAGER_REQUEST)
    ),
}
