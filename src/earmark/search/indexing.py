"""The two tasks that index a transcript: by its words, and then by its meaning."""

from collections.abc import Callable
from dataclasses import dataclass

from earmark.db import Store
from earmark.domain.embedding import Embedder
from earmark.domain.errors import Unavailable
from earmark.domain.tasks import Handler, TaskKind, TaskLease
from earmark.search.cutting import cut, words_by_speaker

_PASSAGES_A_PULSE = 16


@dataclass
class WordIndexer(Handler):
    store: Store
    kind = TaskKind.INDEX

    def run(self, lease: TaskLease, pulse: Callable[[], None]) -> None:
        transcript = self.store.jobs.named_transcript(lease.tenant, lease.job)
        passages = [(p, words_by_speaker(p)) for p in cut(transcript.segments, transcript.speakers)]
        pulse()
        self.store.passages.save(lease, transcript.language, passages)


@dataclass
class MeaningIndexer(Handler):
    """`embedder` gives the model once it is on this machine."""

    store: Store
    embedder: Callable[[], Embedder | None]
    kind = TaskKind.EMBED

    def is_ready(self) -> bool:
        return self.embedder() is not None and self.store.vectors.available()

    def queue_outdated(self, tenant: str | None = None) -> None:
        """Queue the jobs whose vectors are missing, or were made by another model."""
        if self.is_ready() and (embedder := self.embedder()):
            self.store.vectors.queue_outdated(tenant, embedder.name)

    def run(self, lease: TaskLease, pulse: Callable[[], None]) -> None:
        if (embedder := self.embedder()) is None:
            raise Unavailable("The embedding model is not on this machine.")
        passages = self.store.passages.of_job(lease.tenant, lease.job)
        texts, vectors = [passage.text for passage in passages.values()], []
        for start in range(0, len(texts), _PASSAGES_A_PULSE):
            pulse()
            vectors.append(embedder.embed(texts[start : start + _PASSAGES_A_PULSE]))
        self.store.vectors.save(lease, embedder.name, list(passages), vectors)
