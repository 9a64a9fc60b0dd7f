"""A large archive for timing rules and reports: a few stored calls, and copies made in SQL."""

import random
from datetime import timedelta

from sqlalchemy import text

from benchmarks.search_archive import (
    FIRST_DAY,
    ORIGINALS,
    SECONDS_A_WORD,
    TAGGED,
    TENANT,
    copy_rows,
    sentences,
)
from earmark.db import Store
from earmark.db.database import LONG_WAITS
from earmark.domain.engine import Finished
from earmark.domain.transcript import Segment
from tests.support.queue import claim, submit

RARE_WORD = "xylophone"

_YEAR = timedelta(days=365)
_WORDS_A_BREATH = 6
_COPY = "COPY"


def segments(number: int) -> list[Segment]:
    """Make a stereo call of three or four minutes, with pauses, overlaps and a few holds."""
    chance, made, second = random.Random(number), [], 0.0
    for speaker, sentence in sentences(number):
        second = max(0, second + chance.choices([0.3, 1.0, -0.6, 30], [60, 30, 9, 1])[0])
        speech = []
        for _ in range(-(-len(sentence.split()) // _WORDS_A_BREATH)):
            end = second + SECONDS_A_WORD * _WORDS_A_BREATH * chance.uniform(0.5, 0.9)
            speech.append((round(second, 3), round(end, 3)))
            second = end + 0.2
        start, end, channel = speech[0][0], speech[-1][1], int(speaker != "Agent")
        made.append(Segment(start, end, sentence, speaker, channel, speech=tuple(speech)))
    return made


def add_call(store: Store, tenant: str, said: list[Segment], **details: object) -> None:
    seconds = max(segment.end for segment in said)
    submit(store, tenant, seconds=seconds, **details)
    store.leases.complete(claim(store), said, Finished("en", seconds, seconds))


def add_originals(store: Store) -> None:
    """They spread over a year, and have 50 agents and 5 queues. Each copy gets its own ticket."""
    for number in range(ORIGINALS):
        metadata = {"agent": f"Agent {number % 50}", "queue": number % 5}
        metadata |= {"ticket": f"{number}-{_COPY}", "phone": f"+44 20 7946 {number:04}"}
        day = FIRST_DAY + _YEAR * number / ORIGINALS
        add_call(store, TENANT, segments(number), recorded_at=day, metadata=metadata)
    store.outbox.publish()


def multiply(store: Store, calls: int) -> None:
    """Copy the calls, with their transcripts and their results."""
    if (times := calls // ORIGINALS) < 2:
        return
    with store.database.write(LONG_WAITS) as tx:
        later = f"(n * {int((_YEAR / ORIGINALS / times).total_seconds())}) || ' seconds'"
        numbered = f"replace(CAST(metadata AS text), '{_COPY}', '' || n)"
        if tx.embedded:
            date = f"datetime(recorded_at, {later}) || '.000000'"
        else:
            date = f"recorded_at + CAST({later} AS interval)"
            numbered = f"CAST({numbered} AS jsonb)"
        changes = TAGGED | {"recorded_at": date, "metadata": numbered}
        of_text = "transcripts", "call_insights"
        for table in ("jobs", "calls", "call_labels", "submissions", *of_text):
            copy_rows(tx, table, times, changes)
    vacuum(store)


def add_rare_call(store: Store) -> None:
    """It is the oldest, so a list that is filtered for it passes every other call."""
    said = [Segment(0, 2, f"The parcel held a {RARE_WORD}.", "Caller", 1)]
    add_call(store, TENANT, said, recorded_at=FIRST_DAY - timedelta(days=1))


def vacuum(store: Store) -> None:
    if not store.database.file:
        with store.database.read() as tx:
            tx.execute(text("VACUUM ANALYZE"))  # As autovacuum would have.
