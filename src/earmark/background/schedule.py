"""What runs in the background, and how often. Any number of processes may run all of it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from earmark.background.backfilling import backfill_routines
from earmark.background.loop import Routine, Stopping, running
from earmark.background.sweeping import sweep_storage
from earmark.background.tasks import TaskRunner
from earmark.background.webhooks.dispatcher import Dispatcher
from earmark.billing.publisher import publish
from earmark.calls.erasure import Eraser
from earmark.db import Store
from earmark.domain.embedding import Embedder
from earmark.domain.errors import Unavailable
from earmark.domain.jobs import Failure
from earmark.insights.evaluating import Evaluator
from earmark.search.indexing import MeaningIndexer, WordIndexer
from earmark.worker.pool import Pool

if TYPE_CHECKING:
    from earmark.broker.link import Link

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
_MINUTE = 60.0
_ERASURE_POLL_SECONDS = 2.0
_WEBHOOK_DRAIN_SECONDS = 2.0


@contextmanager
def upkeep(
    pool: Pool, eraser: Eraser, broker: "Link | None", on_trouble: Callable[[Exception], None]
) -> Iterator[Pool]:
    """Run a pool of workers with the routines of every process, `earmark transcribe` included."""
    store, storage = eraser.store, eraser.storage

    def sweep(stopping: Stopping) -> None:
        store.reserve.run(sweep_storage, store.objects, storage, stopping)

    routines = (
        Routine("recover", lambda _: pool.recover(), POLL_SECONDS, POLL_SECONDS, on_trouble),
        Routine("publish", lambda _: publish(store), POLL_SECONDS, on_error=on_trouble),
        Routine("sweep", sweep, _MINUTE),
        Routine("retention", eraser.apply_retention, _MINUTE),
        Routine("erasures", eraser.finish_erasures, _ERASURE_POLL_SECONDS),
        # For an erasure that was killed, met a long reader, or left a large index to merge.
        Routine("scrub", lambda _: store.scrub(), _MINUTE, first_after=_MINUTE),
    )

    def publish_last() -> None:
        try:
            publish(store)
        except Unavailable as error:
            on_trouble(error)

    with ExitStack() as stack:
        if broker:  # Its upkeep runs in the thread of its connection, which pika cannot share.
            broker.start()
            stack.callback(broker.close)
        stack.enter_context(pool)
        stack.callback(publish_last)
        stack.enter_context(running(*routines))
        stack.callback(pool.drain)
        yield pool


@contextmanager
def services(
    webhooks: Dispatcher,
    meaning: MeaningIndexer,
    playback: TaskRunner | None,
    redaction: TaskRunner | None,
    lease_time: timedelta,
    pull: Callable[[], object],
    is_transcribing: Callable[[], bool] = lambda: False,
) -> Iterator[None]:
    """Run the routines that only `earmark serve` and `earmark worker` have."""
    store = meaning.store
    evaluator = Evaluator(store, meaning.embedder)
    handlers = WordIndexer(store), meaning, evaluator
    runners = [TaskRunner(store.tasks, each, lease_time) for each in handlers]
    if playback:  # A tenant gets one of the two threads, so it keeps no other tenant waiting.
        runners += [playback, playback]
    if redaction:
        runners.append(redaction)

    def pull_models(_: object) -> None:
        try:
            pull()
        except Exception as error:
            log.warning("a text model is missing", extra={"error": Failure.of(error).message})

    try:
        with running(
            Routine("webhooks", lambda _: webhooks.dispatch(), 1.0, wake=webhooks.has_room),
            Routine("pull", pull_models, every=None),
            Routine("outdated passages", lambda _: store.passages.queue_outdated(), 5.0),
            Routine("outdated vectors", lambda _: meaning.queue_outdated(), _MINUTE),
            Routine("idempotency keys", lambda _: store.idempotency.drop_expired(), 60 * _MINUTE),
            *(Routine(runner.kind, runner.run_next, POLL_SECONDS) for runner in runners),
            *backfill_routines(evaluator, lease_time, is_transcribing),
        ):
            yield
    finally:  # A request that is still under way is repeated once its lease has run out.
        webhooks.drain(_WEBHOOK_DRAIN_SECONDS)


def index_now(store: Store, embedder: Embedder | None, tenant: str | None = None) -> None:
    """Publish and index all that waits, for a command that may run without a service."""
    publish(store)
    meaning = MeaningIndexer(store, lambda: embedder)
    meaning.queue_outdated(tenant)
    store.passages.queue_outdated(tenant)
    for handler in (WordIndexer(store), meaning):
        TaskRunner(store.tasks, handler, timedelta(seconds=30)).run_all(tenant)
    store.passages.scrub()
