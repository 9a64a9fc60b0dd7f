"""Watching the whole installation, for its operator."""

from earmark.db import Store
from earmark.storage import Storage


class Monitor:
    def __init__(self, store: Store, storage: Storage) -> None:
        self._store, self._storage = store, storage
        self.snapshot, self.broker = store.overview.snapshot, store.overview.broker
        self.dead_letters = store.overview.dead_letters

    def require_ready(self) -> None:
        """Raise unless the database answers and storage accepts a file."""
        self._store.installation.stored_default_model()
        with self._storage.receive():  # Creates the storage folder on first use.
            self._storage.check()
