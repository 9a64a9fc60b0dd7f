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


_GREETING = _phrases("""
    thank you for calling, thank you for contacting, welcome to, you have reached,
    you are through to, you are speaking with, how can I help, how may I help, how can I assist,
    how may I assist, what can I do for you, what can I help you with, how may I direct your call
""")
_RECORDING_NOTICE = _phrases("""
    call is recorded, calls are recorded, call is being recorded, call may be recorded,
    call will be recorded, call is monitored, call is being monitored, call may be monitored,
    conversation is recorded, conversation is being recorded, conversation may be recorded,
    on a recorded line, we record calls, we record all calls, we are recording this call,
    I am recording this call
""")
_IDENTITY_CHECK = _phrases("""
    verify your identity, confirm your identity, verify your account, verify your details,
    confirm your details, verify your name, confirm your name, your full name,
    your first and last name, your date of birth, verify your address, confirm your address,
    confirm your postcode, confirm your zip code, your account number, last four digits,
    last four of your social, security question, for security purposes, for security reasons,
    for verification, take you through security, mother's maiden name
""")
_CANCELLATION = _phrases("""
    I want to cancel, I would like to cancel, I need to cancel, I have to cancel,
    I am going to cancel, I am calling to cancel, I am cancelling, I decided to cancel,
    we want to cancel, how do I cancel, can I cancel, please cancel, thinking of cancelling,
    thinking about cancelling, cancel my account, cancel my subscription, cancel my membership,
    cancel my contract, cancel my service, cancel my plan, cancel my policy, cancel my order,
    close my account, end my contract, end my subscription, terminate my contract,
    stop my subscription, take my business elsewhere
""")
_NO_CANCELLATION = _phrases("""
    I don't want to cancel, I don't want to close, I am not going to cancel, don't cancel my,
    don't close my
""")
_MANAGER_REQUEST = tuple(
    f"{asking} {person}"
    for person in ("manager", "supervisor")
    for asking in _phrases("""
        speak to a, speak to your, speak with a, speak with your, talk to a, talk to your,
        talk with a, talk with your, get me a, get me your, I want a, I need a,
        put me through to a, transfer me to a, is there a
    """)
) + _phrases("""
    speak to your boss, talk to your boss, someone in charge, the person in charge,
    someone higher up, someone more senior, I want this escalated, I want to escalate
""")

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
        Condition(_CANCELLATION, not_=Condition(_NO_CANCELLATION)),
    ),
    "manager-request": Starter("The customer asks for a manager.", Condition(_MANAGER_REQUEST)),
}
