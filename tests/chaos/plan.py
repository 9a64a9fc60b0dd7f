"""The tenants, and what their clients set out to do. All of it follows from the seed."""

import hashlib
import io
import wave
from dataclasses import dataclass
from functools import cached_property
from random import Random

from tests.chaos.engine import Nature, noise

MAX_RUNNING = 4
SPARE_TENANT = "spare"  # It has no errands, and sends the bad jobs.
_NATURES = {Nature.QUICK: 975, Nature.SLOW: 10, Nature.FLAKY: 5, Nature.BROKEN: 10}
_SENTENCES = {
    "morning": "Good morning, thank you for calling. How can I help you today?",
    "order": "I would like to check on the order that I placed last week.",
    "address": "Could you please tell me your name and your address?",
}


@dataclass(frozen=True)
class Recording:
    """`word` is one that is spoken in it, if it is speech."""

    content: bytes
    seconds: float
    nature: Nature
    word: str | None = None

    @cached_property
    def sha256(self):
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class Errand:
    """`kind` is a method of `Client`. Each recording is submitted under `revisions` revisions."""

    kind: str
    tenant: str
    recordings: tuple[Recording, ...]
    revisions: int = 1


def tenants(count, jobs):
    """Each tenant's limits. The last has a quota for about half of what it will send."""
    limits = {f"tenant-{number:02}": {"weight": 1 + number % 3} for number in range(count)}
    *others, last = limits.values()
    for number, limit in enumerate(others):
        limit |= {
            "max_running": (1, 2, None)[number % 3],
            "max_queued": (None, 15)[number % 6 == 1],
        }
    last["monthly_minutes"] = max(1, jobs // count // 2 // 60)
    return limits


def errands(random, limits, jobs, record, has_s3):
    """Enough for `jobs` jobs, besides those that a quota may refuse."""
    size = min(10, max(2, jobs // 40))
    shared = record(random, Nature.QUICK)  # Every tenant sends this one, in every batch.
    kinds = {"batch": 12, "twins": 3, "cancel": 1, "cancel_and_resubmit": 1, "direct": 2 * has_s3}
    found, planned = [], 0
    while planned < jobs:
        tenant = list(limits)[len(found) % len(limits)]
        [kind] = random.choices(list(kinds), list(kinds.values()))
        if kind == "batch":
            natures = random.choices(list(_NATURES), list(_NATURES.values()), k=size)
            own = [record(random, nature) for nature in natures]
            errand = Errand(kind, tenant, (*own, shared), random.randint(1, max(2, size // 2)))
        else:
            own = [record(random, Nature.SLOW if "cancel" in kind else Nature.QUICK)]
            errand = Errand(kind, tenant, tuple(own))
        found.append(errand)
        if "monthly_minutes" not in limits[tenant]:
            planned += len(own) * errand.revisions
    return found


def record_noise(random: Random, nature):
    seconds = 6 if nature is Nature.SLOW else 1
    return Recording(noise(random, nature, seconds), seconds, nature)


def record_speech(random: Random, _nature):
    from tests.support import voices

    word = random.choice(list(_SENTENCES))
    samples = (voices.speak(_SENTENCES[word]).clip(-1, 1) * 32767).astype("<i2")
    samples[:16] = [random.randrange(-8, 8) for _ in range(16)]  # Unheard, but another file.
    with wave.open(raw := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, voices.RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return Recording(raw.getvalue(), len(samples) / voices.RATE, Nature.QUICK, word)
