"""Ids that sort by age, so that one index serves both the queue's order and paging."""

import secrets
import threading
import time

_lock = threading.Lock()
_last_tick = 0


def new_id(prefix: str) -> str:
    global _last_tick
    with _lock:
        # A coarse or stepped clock must not reorder the ids of one process.
        _last_tick = tick = max(_last_tick + 1, time.time_ns() // 1000)
    return f"{prefix}_{tick:013x}{secrets.token_hex(5)}"


def random_id(prefix: str) -> str:
    """Make an id that does not show its age, which would tell an uploader that it was not first."""
    return f"{prefix}_{secrets.randbits(92):023x}"
