"""The database, which owns every job. One implementation serves SQLite and PostgreSQL."""

from pathlib import Path

from earmark.db.accounts.access_log import AccessEntries
from earmark.db.accounts.deliveries import Deliveries
from earmark.db.accounts.keyring import Keyring
from earmark.db.accounts.keys import Keys
from earmark.db.accounts.passwords import Passwords
from earmark.db.accounts.profiles import StoredProfiles
from earmark.db.accounts.sessions import Sessions
from earmark.db.accounts.sso import Attempts, Providers
from earmark.db.accounts.tenants import Tenants
from earmark.db.accounts.users import Users
from earmark.db.accounts.webhooks import Webhooks
from earmark.db.audit import Audit
from earmark.db.billing.charges import Charges
from earmark.db.billing.ledger import Ledger
from earmark.db.billing.outbox import Outbox
from earmark.db.billing.provider_calls import ProviderCalls
from earmark.db.broker_upkeep import BrokerUpkeep
from earmark.db.calls.batches import Batches
from earmark.db.calls.calls import Calls
from earmark.db.calls.changes import Changes
from earmark.db.calls.copies import Copies
from earmark.db.calls.corrections import Corrections
from earmark.db.calls.erasure import Erasure
from earmark.db.calls.erasures import Erasures
from earmark.db.calls.holds import DeletionHolds
from earmark.db.calls.idempotency import Idempotency
from earmark.db.calls.intake import Intake
from earmark.db.calls.jobs import Jobs
from earmark.db.calls.objects import Objects
from earmark.db.calls.outputs import Outputs
from earmark.db.calls.redactions import Redactions
from earmark.db.calls.refusals import Refusals
from earmark.db.calls.retention import Retention
from earmark.db.calls.unmeasured import Unmeasured
from earmark.db.database import Clock, Database
from earmark.db.insights.backfills import Backfills
from earmark.db.insights.evaluations import Evaluations
from earmark.db.insights.pending import PendingCalls
from earmark.db.insights.reports import Reports
from earmark.db.insights.rules import StoredRules
from earmark.db.insights.summaries import WrittenSummaries
from earmark.db.installation import Installation
from earmark.db.migrate import migrate
from earmark.db.overview import Overview
from earmark.db.processes import Processes
from earmark.db.queue.claims import Claims
from earmark.db.queue.control import Control
from earmark.db.queue.leases import Leases
from earmark.db.queue.recovery import Recovery
from earmark.db.reserve import Reserve
from earmark.db.search.details import CallDetails
from earmark.db.search.passages import Passages
from earmark.db.search.queries import Search
from earmark.db.search.vectors import Vectors
from earmark.db.tasks import Tasks


class Store:
    """Opens the database and migrates it. Safe to share between threads.

    `clock` replaces the database's own time, for tests.
    """

    def __init__(
        self, url: str | Path, clock: Clock | None = None, keyring: Keyring | None = None
    ) -> None:
        self.database = database = Database(url, clock)
        self.reserve = Reserve(database)
        try:
            self.reserve.run(migrate, database)  # Even to read, SQLite creates a file.
        except BaseException:
            database.close()
            raise
        self.installation = Installation(database)
        self.tenants = Tenants(database)
        self.intake = Intake(database)
        self.objects = Objects(database)
        self.holds = DeletionHolds(database)
        self.tasks = Tasks(database)
        self.jobs = Jobs(database)
        self.calls = Calls(database)
        self.changes = Changes(database)
        self.reports = Reports(database)
        self.corrections = Corrections(database)
        self.copies = Copies(self.database)
        self.redactions = Redactions(database)
        self.unmeasured = Unmeasured(database)
        self.control = Control(database)
        self.claims = Claims(database)
        self.leases = Leases(database)
        self.recovery = Recovery(database)
        self.outbox = Outbox(database)
        self.broker_upkeep = BrokerUpkeep(database)
        self.processes = Processes(database)
        self.charges = Charges(database)
        self.ledger = Ledger(database)
        self.outputs = Outputs(database)
        self.keys = Keys(database)
        self.users = Users(database)
        self.passwords = Passwords(database)
        self.sessions = Sessions(database)
        self.profiles = StoredProfiles(database)
        self.batches = Batches(database)
        self.refusals = Refusals(database)
        self.idempotency = Idempotency(database)
        self.webhooks = Webhooks(database, keyring or Keyring())
        self.sso_providers = Providers(database, self.webhooks.keyring)
        self.sso_attempts = Attempts(database)
        self.deliveries = Deliveries(database)
        self.provider_calls = ProviderCalls(database)
        self.overview = Overview(database)
        self.passages = Passages(database)
        self.search = Search(database)
        self.call_details = CallDetails(database)
        self.vectors = Vectors(database)
        self.summaries = WrittenSummaries(database)
        self.rules = StoredRules(database)
        self.pending = PendingCalls(database)
        self.evaluations = Evaluations(database)
        self.backfills = Backfills(database)
        self.erasure = Erasure(database)
        self.erasures = Erasures(database)
        self.retention = Retention(database)
        self.audit = Audit(database)
        self.access_log = AccessEntries(database)

    def scrub(self) -> None:
        """Remove what SQLite's full-text index and log still hold, and refill the reserve."""
        try:
            self.reserve.run(self.passages.scrub)
            self.reserve.run(self.database.scrub)
        finally:
            self.reserve.top_up()

    def close(self) -> None:
        self.database.close()
