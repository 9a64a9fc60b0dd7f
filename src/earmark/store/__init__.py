"""The database, which owns every job. One implementation serves SQLite and PostgreSQL."""

from pathlib import Path

from earmark.store.audit import Audit
from earmark.store.batches import Batches
from earmark.store.claims import Claims
from earmark.store.control import Control
from earmark.store.corrections import Corrections
from earmark.store.database import Clock, Database
from earmark.store.deliveries import Deliveries
from earmark.store.erasure import Erasure
from earmark.store.idempotency import Idempotency
from earmark.store.installation import Installation
from earmark.store.intake import Intake
from earmark.store.jobs import Jobs
from earmark.store.keys import Keys
from earmark.store.leases import Leases
from earmark.store.ledger import Ledger
from earmark.store.migrate import migrate
from earmark.store.objects import Objects
from earmark.store.outbox import Outbox
from earmark.store.outputs import Outputs
from earmark.store.overview import Overview
from earmark.store.partials import Partials
from earmark.store.passages import Passages
from earmark.store.playbacks import Playbacks
from earmark.store.profiles import Profiles
from earmark.store.provider_calls import ProviderCalls
from earmark.store.recovery import Recovery
from earmark.store.registry import Registry
from earmark.store.relay import Relay
from earmark.store.retention import Retention
from earmark.store.search import Search
from earmark.store.search_vectors import Vectors
from earmark.store.sessions import Sessions
from earmark.store.tenants import Tenants
from earmark.store.webhooks import Webhooks


class Store:
    """Opens the database and migrates it. Safe to share between threads.

    `clock` replaces the database's own time, for tests.
    """

    def __init__(self, url: str | Path, clock: Clock | None = None) -> None:
        self.database = database = Database(url, clock)
        try:
            migrate(database)
        except BaseException:
            database.close()
            raise
        self.installation = Installation(database)
        self.tenants = Tenants(database)
        self.intake = Intake(database)
        self.objects = Objects(database)
        self.playbacks = Playbacks(database)
        self.jobs = Jobs(database)
        self.corrections = Corrections(database)
        self.control = Control(database)
        self.claims = Claims(database)
        self.leases = Leases(database)
        self.partials = Partials(database)
        self.recovery = Recovery(database)
        self.outbox = Outbox(database)
        self.relay = Relay(database)
        self.registry = Registry(database)
        self.ledger = Ledger(database)
        self.outputs = Outputs(database)
        self.keys = Keys(database)
        self.sessions = Sessions(database)
        self.profiles = Profiles(database)
        self.batches = Batches(database)
        self.idempotency = Idempotency(database)
        self.webhooks = Webhooks(database)
        self.deliveries = Deliveries(database)
        self.provider_calls = ProviderCalls(database)
        self.overview = Overview(database)
        self.passages = Passages(database)
        self.search = Search(database)
        self.vectors = Vectors(database)
        self.erasure = Erasure(database)
        self.retention = Retention(database)
        self.audit = Audit(database)

    def close(self) -> None:
        self.database.close()
