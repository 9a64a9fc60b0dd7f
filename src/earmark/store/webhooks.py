from dataclasses import dataclass

from earmark.store.database import Database


@dataclass(frozen=True)
class Webhooks:
    database: Database
