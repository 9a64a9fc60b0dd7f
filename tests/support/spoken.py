"""Calls on a running API whose transcripts say what a test needs."""

import json

from earmark.billing.publisher import publish
from earmark.domain.engine import Finished
from earmark.domain.transcript import Segment
from tests.support.queue import claim

# Each line has its start, its end, its channel and its words.
CANCELLING = [
    (0, 4, 0, "Thank you for calling. This call may be recorded."),
    (5, 9, 1, "I want to cancel my subscription, said Zanzibar."),
    (10, 14, 0, "I have cancelled it. I will send you an email today."),
]
ORDERING = [(0, 2, 0, "Hello."), (3, 9, 1, "I would like to order a kettle.")]


def spoken_call(api, client, name, lines, **metadata):
    """Submit a call between Agent and Customer, transcribe it, and return its job's id and its."""
    fields = {"speakers": "Agent,Customer", "metadata": json.dumps(metadata)}
    job = api.submit(client, name, **fields).json()
    segments = [
        Segment(start, end, text, f"Speaker {side + 1}", side, speech=((start, end),))
        for start, end, side, text in lines
    ]
    seconds = lines[-1][1]
    api.store.leases.complete(claim(api.store), segments, Finished("en", seconds, seconds))
    publish(api.store)
    return job["id"], job["submission"]["call"]
