"""Synthesize four support calls by two agents, and the call list that a phone system would export.

python examples/make_calls.py FOLDER
"""

import csv
import sys
from pathlib import Path

from huggingface_hub.utils import logging
from make_call import AGENT, CUSTOMER, SCRIPT, VOICES, Script, make_call, write_wav

NOTICE = "Thank you for calling. This call may be recorded. How can I help you?"

PAYMENT: Script = [
    (AGENT, 0.5, NOTICE),
    (CUSTOMER, 0.6, "Hello. I would like to pay my bill."),
    (AGENT, 0.5, "Of course. What is your card number?"),
    (CUSTOMER, 0.7, "It is four five three two, zero one five one, one two eight three, "
                    "zero three six six."),
    (AGENT, 0.8, "Thank you. Your payment went through. I will send you a receipt today."),
    (CUSTOMER, 0.4, "Great. Thanks for your help."),
]  # fmt: skip
CANCELLATION: Script = [
    (AGENT, 0.5, "Customer support. How can I help you?"),
    (CUSTOMER, 0.6, "I want to cancel my subscription, because the price has gone up again."),
    (AGENT, -1.6, "I can offer you three months at half the price, if you stay with us."),
    (CUSTOMER, 0.7, "No, thank you. I have already found another provider."),
    (AGENT, -1.4, "Let me check your account. Please hold."),
    (AGENT, 22.0, "Thank you for holding. I have cancelled your subscription."),
    (CUSTOMER, 0.5, "Thank you. Goodbye."),
]
DELIVERY: Script = [
    (AGENT, 0.5, NOTICE),
    (CUSTOMER, 0.6, "I am calling because my order has not arrived."),
    (AGENT, 0.8, "I am sorry about that. I will call you back tomorrow with a new date."),
    (CUSTOMER, 0.5, "All right. Thank you for your help."),
]

AGENTS = {"Linda": VOICES, "John": {AGENT: VOICES[CUSTOMER], CUSTOMER: VOICES[AGENT]}}
# The file, its date, the agent and the script. The first is recorded in one channel.
CALLS = [
    ("payment.wav", "2026-03-02 09:14", "Linda", PAYMENT),
    ("cancellation.wav", "2026-03-02 11:40", "John", CANCELLATION),
    ("delivery.wav", "2026-03-03 10:05", "Linda", DELIVERY),
    ("replacement.wav", "2026-03-04 15:22", "John", SCRIPT),
]


def make_calls(folder: Path) -> None:
    for number, (name, _, agent, script) in enumerate(CALLS):
        call = make_call(script, AGENTS[agent])
        write_wav(folder / name, call if number else call.sum(axis=1, keepdims=True))
    # Written last, so that a folder with a list has all its calls.
    with (folder / "calls.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("File", "Recorded at", "Agent"), *(c[:3] for c in CALLS)])


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    logging.set_verbosity_error()
    print(f"Synthesizing {len(CALLS)} calls with two Piper voices.", file=sys.stderr)
    try:
        make_calls(Path(sys.argv[1]))
    except OSError as error:
        sys.exit(f"The calls could not be made: {error}")
