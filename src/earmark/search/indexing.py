"""The two tasks that index a transcript: by its words, and then by its meaning."""

from collections.abc import Callable
from dataclasses import dataclass

from earmark.db import Store
from earmark.domain.embedding import Embedder
from earmark.domain.errors import Unavailable
from earmark.domain.tasks import Handler, TaskKind, TaskLease
from earmark.search.cutting import cut, said

_PASSAGES_A_PULSE = 16


@dataclass
class WordIndexer(Handler):
    store: Store
    kind = TaskKind.INDEX

    def run(self, lease: TaskLease, pulse: Callable[[], None]) -> None:
        transcript = self.store.jobs.named_transcript(lease.tenant, lease.job)
        passages = [(passage, said(passage)) for passage in cut(transcript.segments)]
        self.store.passages.save(lease, transcript.language, passages)


@dataclass
class MeaningIndexer(Handler):
    """`embedder` gives the model once it is on this machine."""

    store: Store
    embedder: Callable[[], Embedder | None]
    kind = TaskKind.EMBED
    _has_checked = False

    def is_ready(self) -> bool:
        if (embedder := self.embedder()) is None or not self.store.vectors.available():
            return False
        if not self._has_checked:  # The model may have been changed, or the database moved.
            self.store.vectors.queue_outdated(embedder.name)
            self._has_checked = True
        return True

    def run(self, lease: TaskLease, pulse: Callable[[], None]) -> None:
        if (embedder := self.embedder()) is None:
            raise Unavailable("The embedding model is not on this machine.")
        passages = self.store.passages.of_job(lease.tenant, lease.job)
        texts, vectors = [passage.text for passage in passages.values()], []
        for start in range(0, len(texts), _PASSAGES_A_PULSE):
            pulse()
            vectors.append(embedder.embed(texts[start : start + _PASSAGES_A_PULSE]))
        self.store.vectors.save(lease, embedder.name, list(passages), vectors)
