"""Working off the index's queue. Any number of indexers may run, and any may die at any point."""

import logging
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from earmark.billing.publisher import publish
from earmark.calls.reading import named_transcript
from earmark.db import Store
from earmark.db.search.passages import Work
from earmark.domain.embedding import Embedder
from earmark.domain.errors import Conflict, EarmarkError, NotFound, Unavailable
from earmark.search.cutting import cut, said

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_SCRUB_SECONDS = 60.0
_PAUSE_SECONDS = 10.0
_STOP_SECONDS = 2.0
_NEVER = threading.Event()


def catch_up(store: Store, embedder: Embedder | None, tenant: str | None = None) -> None:
    """Index all that waits, of one tenant or of all. Without an embedder, vectors come later."""
    publish(store)
    index_words(store, tenant)
    store.passages.scrub()
    index_meaning(store, embedder, tenant)


def index_words(store: Store, tenant: str | None, stopping: threading.Event = _NEVER) -> None:
    while waiting := store.passages.waiting(tenant):
        for work in waiting:
            if stopping.is_set():
                return
            try:
                _index(store, work)
            except Unavailable:
                raise
            except Exception as error:  # One job must not hold up those behind it.
                log.error("indexing failed", extra={"job": work.job, "error": _wordless(error)})
                store.passages.postpone(work)


def index_meaning(
    store: Store, embedder: Embedder | None, tenant: str | None, stopping: threading.Event = _NEVER
) -> None:
    if embedder is None or not store.vectors.available():
        return
    import numpy as np

    while not stopping.is_set() and (missing := store.vectors.missing(tenant, embedder.name)):
        work = random.choice(missing)  # So that several machines seldom embed the same job.
        passages = store.passages.of_job(work.tenant, work.job)
        texts = [passage.text for passage in passages.values()]
        vectors = embedder.embed(texts) if texts else np.empty((0, 0), np.float32)
        store.vectors.save(work, embedder.name, list(passages), vectors)


@contextmanager
def indexing(
    store: Store, embedder: Callable[[], Embedder | None], pull: Callable[[], object] | None
) -> Iterator[None]:
    """Words and meaning have a thread each, so that words never wait for the model."""
    stopping = threading.Event()

    def repeat(step: Callable[[], None], every: float = _POLL_SECONDS) -> None:
        while not stopping.wait(every):
            try:
                step()
            except Exception as error:
                log.warning("indexing pauses", extra={"error": _wordless(error)})
                stopping.wait(_PAUSE_SECONDS)

    def meaning() -> None:
        try:
            if pull and embedder() is None and store.vectors.available():
                pull()
        except Exception as error:
            log.warning("search goes by words only", extra={"error": _wordless(error)})
        repeat(lambda: index_meaning(store, embedder(), None, stopping))

    def words() -> None:
        repeat(lambda: index_words(store, None, stopping))

    def scrub() -> None:
        repeat(store.passages.scrub, _SCRUB_SECONDS)

    threads = [threading.Thread(target=target, daemon=True) for target in (words, meaning, scrub)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(_STOP_SECONDS)  # A download is not worth waiting for.


def _index(store: Store, work: Work) -> None:
    try:
        transcript = named_transcript(store, work.tenant, work.job)
    except (NotFound, Conflict):  # Erased, or not finished: this only takes it off the queue.
        store.passages.save(work, None, [])
        return
    passages = [(passage, said(passage)) for passage in cut(transcript.segments)]
    store.passages.save(work, transcript.language, passages)


def _wordless(error: Exception) -> str:
    """Another library's message may quote speech."""
    return error.message if isinstance(error, EarmarkError) else type(error).__name__
