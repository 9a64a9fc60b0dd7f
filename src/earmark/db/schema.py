"""The tables. A test checks that the migrations produce exactly these."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Table,
    UniqueConstraint,
    text,
)

from earmark.db.columns import CleanText, Document, Moment, Money, Raw, Seconds, Terms
from earmark.domain.figures import FIGURES

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(referred_table_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_unique",
    }
)


def _required(name: str, *definition: Any, **options: Any) -> Column[Any]:
    return Column(name, *definition, nullable=False, **options)


def _tenant(**options: Any) -> Column[Any]:
    return _required("tenant", CleanText, ForeignKey("tenants.name"), **options)


def _job(**options: Any) -> Column[Any]:
    return _required("job", CleanText, ForeignKey("jobs.id"), **options)


def _version(name: str = "version") -> Column[Any]:
    return _required(name, Integer, server_default="1")


def _error() -> list[Column[Any]]:
    return [Column(f"error_{part}", CleanText) for part in ("code", "class", "message")]


def _partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


installation = Table(
    "installation",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("default_model", CleanText),
    _required("fair_clock", Double),
)

tenants = Table(
    "tenants",
    metadata,
    Column("name", CleanText, primary_key=True),
    _required("weight", Double, default=1.0),
    Column("max_running", Integer),
    Column("max_queued", Integer),
    Column("monthly_minutes", Integer),
    Column("requests_per_minute", Integer),
    _required("suspended", Boolean, default=False),
    Column("audio_days", Integer),
    Column("text_days", Integer),
    _required("erasing", Boolean, default=False),
    _required("served", Double, default=0.0),
    _required("last_claim_at", Moment, default=datetime.fromtimestamp(0, UTC)),
    # Counts of the tenant's jobs, so that a claim never has to count a long queue.
    _required("queued", Integer, default=0),
    _required("running", Integer, default=0),
    # Likewise for the quota: the estimates of unfinished jobs, and one month's finished audio.
    _required("reserved_seconds", Seconds, default=0.0),
    _required("used_seconds", Seconds, default=0.0),
    Column("used_month", Moment),
    Column("max_stored_bytes", BigInteger),
    _required("stored_bytes", BigInteger, server_default="0"),  # Of recordings that are not links.
    Column("model_prices", Document),
    Column("redaction", Document),  # The fields of `RedactionSettings`.
    Column("erasure_key", CleanText),  # Of `erasure_marks`. It is made with the first mark.
    _required("call_changes", BigInteger, server_default="0"),  # The latest `calls.change`.
    Column("insights_version", Integer),  # The latest for which its backfill has been started.
    Column("default_profile", CleanText),
    Column("access_log_days", Integer),
    _version(),  # Of what the operator sets. The tenant's own settings have one each.
    _version("redaction_version"),
    _version("default_profile_version"),
    _version("access_log_version"),
    _required("created_at", Moment),
    _partial_index("tenants_waiting", "served", "last_claim_at", where="queued > 0"),
)

recordings = Table(
    "recordings",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    _required("sha256", CleanText),
    _required("bytes", BigInteger),
    _required("estimated_seconds", Seconds),
    Column("storage_key", CleanText),
    Column("link", CleanText),
    Column("name", CleanText),
    _required("created_at", Moment),
    Column("stored_at", Moment),  # When its audio last came. Retention counts from here.
    Column("raw_format", Raw),  # The one that it was last sent with.
    UniqueConstraint("tenant", "sha256"),
    _partial_index(
        "recordings_with_audio",
        "tenant",
        "stored_at",
        where="coalesce(storage_key, link) IS NOT NULL",
    ),
)

# Recordings that callers with an access limit have uploaded, and not yet submitted.
limited_uploads = Table(
    "limited_uploads",
    metadata,
    Column(
        "recording", CleanText, ForeignKey("recordings.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("sender_limit", CleanText, primary_key=True),
    Column("name", CleanText),
    Column("raw_format", Raw),
)

# Stored objects other than recordings' own copies. The sweeper takes each at its `due_at`.
objects = Table(
    "objects",
    metadata,
    Column("key", CleanText, primary_key=True),
    _tenant(),
    _required("state", CleanText),
    _required("note", Document),
    Column("recording", CleanText, ForeignKey("recordings.id")),
    Column("name", CleanText),
    Column("due_at", Moment),
    Column("bytes", BigInteger),  # What an unfinished direct upload holds of the storage quota.
    UniqueConstraint("recording", "name"),
    Index("objects_due", "due_at"),
    _partial_index("objects_uploading", "tenant", where="bytes IS NOT NULL"),
)

# While a backup's row here has not expired, no discarded object is deleted from storage.
deletion_holds = Table(
    "deletion_holds",
    metadata,
    Column("holder", CleanText, primary_key=True),
    _required("expires_at", Moment),
)

revisions = Table(
    "revisions",
    metadata,
    _tenant(primary_key=True),
    Column("id", CleanText, primary_key=True),
    _required("options", Document),
    _required("created_at", Moment),
)

profiles = Table(
    "profiles",
    metadata,
    _tenant(primary_key=True),
    Column("name", CleanText, primary_key=True),
    _required("options", Document),
    Column("price_per_minute", Money),
    Column("ignored_until", Moment),  # `earmark transcribe` did not apply it before this time.
    _version(),
)

batches = Table(
    "batches",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    _required("rejected", Integer, default=0),
    _required("created_at", Moment),
    Column("sender_limit", CleanText),  # The digest of the access limit that it was opened under.
    Index("batches_by_age", "tenant", "id"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    # Nullable so that a job can outlive its content as a tombstone, outside the unique key.
    Column("recording", CleanText, ForeignKey("recordings.id")),
    # If a job with this profile reads the same bytes in another raw format, this one's follows.
    Column("sha256", CleanText),
    Column("raw_format", Raw),
    _required("profile", CleanText),
    Column("profile_name", CleanText),
    Column("price_per_minute", Money),
    _required("runner", CleanText),
    _required("status", CleanText),
    _required("priority", Integer),
    _required("available_at", Moment),
    _required("attempts", Integer, default=0),
    _required("failures", Integer, default=0),
    Column("lease_token", CleanText),
    Column("lease_expires_at", Moment),
    _required("estimated_seconds", Seconds),
    _required("seconds_done", Seconds, default=0.0),
    _required("seconds_saved", Seconds, default=0.0),
    _required("seconds_charged", Seconds, default=0.0),
    _required("streamed_seconds", Seconds, server_default="0"),  # Text sent before it ended.
    Column("language", CleanText),
    Column("duration", Seconds),
    *_error(),
    Column("error_at", Moment),
    _required("created_at", Moment),
    Column("finished_at", Moment),
    Column("erased_at", Moment),
    UniqueConstraint("tenant", "sha256", "profile"),
    ForeignKeyConstraint(["tenant", "profile"], ["revisions.tenant", "revisions.id"]),
    Index("jobs_by_age", "tenant", "id"),
    Index("jobs_by_status", "tenant", "status", "id"),
    Index("jobs_by_finish", "tenant", "finished_at"),
    Index("jobs_by_recording", "recording"),
    _partial_index("jobs_with_content", "tenant", "finished_at", where="sha256 IS NOT NULL"),
    _partial_index("jobs_running", "lease_expires_at", where="status = 'running'"),
    _partial_index("jobs_failed", "status", "id", "error_code", where="status = 'failed'"),
)
Index(
    "jobs_queued",
    jobs.c.tenant,
    jobs.c.status,
    jobs.c.priority.desc(),
    jobs.c.id,
    sqlite_where=text("status = 'queued'"),
    postgresql_where=text("status = 'queued'"),
)

submissions = Table(
    "submissions",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    _job(),
    Column("batch", CleanText, ForeignKey("batches.id")),
    _required("duplicate", Boolean),
    _required("name", CleanText),
    Column("external_id", CleanText),
    _required("metadata", Document),
    _required("speakers", Document),
    _required("priority", Integer),
    # The job's priority while it is queued, so that a batch has a queue of its own to claim from.
    Column("queued_priority", Integer),
    _required("bytes", BigInteger),
    _required("estimated_seconds", Seconds),
    _required("recorded_at", Moment),
    _required("created_at", Moment),
    # Null once it is erased. Until then its name, external id, metadata and date are the call's.
    Column("call", CleanText),
    Index("submissions_by_call", "call", "batch"),
    Index("submissions_by_date", "batch", "recorded_at", "call"),
    Index("submissions_by_job", "job", "id"),
    Index("submissions_by_batch", "batch", "job"),
    Index("submissions_in_order", "batch", "id"),
    Index("submissions_by_time", "tenant", "created_at"),
    _partial_index(
        "submissions_by_external_id", "tenant", "external_id", where="external_id IS NOT NULL"
    ),
)
Index(
    "submissions_queued",
    submissions.c.tenant,
    submissions.c.batch,
    submissions.c.queued_priority.desc(),
    submissions.c.job,
    sqlite_where=text("queued_priority IS NOT NULL"),
    postgresql_where=text("queued_priority IS NOT NULL"),
)

# An erased call keeps only its ids and times. `db/calls/digests.py` has the derived columns.
calls = Table(
    "calls",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    Column("job", CleanText, ForeignKey("jobs.id")),
    Column("name", CleanText),
    Column("folded_name", CleanText),
    Column("external_id", CleanText),
    Column("metadata", Document),
    Column("recorded_at", Moment),
    Column("origin", CleanText),
    Column("fingerprint", CleanText),
    # These three are copies of the job's, so that each filter has an index in order of date.
    Column("outcome", CleanText),
    Column("language", CleanText),
    Column("seconds", Seconds),
    # It is taken under the tenant's lock, so changes commit in the order of their numbers.
    _required("change", BigInteger),
    _required("created_at", Moment),
    Column("erased_at", Moment),
    # The bits of the rules for which it may still send `rule.matched`. A new call has them all.
    Column("unreported_rules", BigInteger),
    # The digests of the access limits that could see it before it was edited or erased.
    Column("seen_under", CleanText),
    Index("calls_by_date", "tenant", "recorded_at", "id", "seconds", "folded_name"),
    Index("calls_by_outcome", "tenant", "outcome", "recorded_at", "id"),
    Index("calls_by_language", "tenant", "language", "recorded_at", "id"),
    _partial_index(
        "calls_by_external_id",
        *("tenant", "external_id", "recorded_at", "id"),
        where="external_id IS NOT NULL",
    ),
    Index("calls_by_change", "tenant", "change", "id"),
    Index("calls_by_origin", "origin"),
    Index("calls_by_job", "job"),
)

# The index of calls' metadata. A label is a hash of one key and its value.
call_labels = Table(
    "call_labels",
    metadata,
    Column("call", CleanText, ForeignKey("calls.id"), primary_key=True),
    Column("label", CleanText, primary_key=True),
    _required("tenant", CleanText),
    _required("recorded_at", Moment),
    Index("call_labels_by_date", "tenant", "label", "recorded_at", "call"),
)

erasure_marks = Table(
    "erasure_marks",
    metadata,
    _tenant(primary_key=True),
    Column("mark", CleanText, primary_key=True),
    _required("bar", CleanText),
)

erasures = Table(
    "erasures",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    _required("selected_by", Document),
    *(
        _required(count, Integer, default=0)
        for count in ("calls", "calls_left", "jobs", "recordings", "shared")
    ),
    _required("created_at", Moment),
    Column("finished_at", Moment),
    Column("author", CleanText),
    Column("sender_limit", CleanText),  # The digest of its author's access limit.
    Index("erasures_by_age", "tenant", "id"),
    _partial_index("erasures_unfinished", "tenant", "id", where="finished_at IS NULL"),
)

# It has no foreign keys, which would lock each of a million calls while their ids are listed.
calls_to_erase = Table(
    "calls_to_erase",
    metadata,
    Column("erasure", CleanText, primary_key=True),
    Column("call", CleanText, primary_key=True),
)

# `request` is the same for the rows of one request, so that its retry can replace them.
refusals = Table(
    "refusals",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    _required("batch", CleanText, ForeignKey("batches.id")),
    _required("request", CleanText),
    _required("code", CleanText),
    *(Column(name, CleanText) for name in ("name", "folded_name", "external_id", "message")),
    Column("labels", CleanText),
    Column("recorded_at", Moment),
    _required("created_at", Moment),
    Column("sender_limit", CleanText),  # The digest of its sender's access limit.
    Index("refusals_in_order", "batch", "id"),
    _partial_index("refusals_by_name", "tenant", "folded_name", where="folded_name IS NOT NULL"),
    _partial_index("refusals_by_age", "tenant", "created_at", where="folded_name IS NOT NULL"),
)

attempts = Table(
    "attempts",
    metadata,
    _job(primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("worker", CleanText),
    _required("lease_token", CleanText),
    _required("started_at", Moment),
    _required("resumed_at_second", Seconds),
    Column("ended_at", Moment),
    Column("outcome", CleanText),
    *_error(),
    Column("runtime", Document),
    Column("reported_seconds", Seconds),
)

# Each row holds only the segments found since the one before, so a long job writes each once.
checkpoints = Table(
    "checkpoints",
    metadata,
    _job(primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("seconds", Seconds),
    _required("segments", Document),
    _required("state", Document),
)

transcripts = Table(
    "transcripts",
    metadata,
    _job(primary_key=True),
    _tenant(),
    _required("document", Document),
)

# Each row holds only what its edit changed. Revision 0 is the row in `transcripts`.
corrections = Table(
    "corrections",
    metadata,
    _job(primary_key=True),
    Column("revision", Integer, primary_key=True),
    _tenant(),
    _required("segments", Document),
    _required("speakers", Document),
    _required("characters", Integer),
    _required("created_at", Moment),
    Column("speaker_changes", Document),
    Column("author", CleanText),
)

# `wanted` are the kinds that a task has yet to apply. `version` rises with each redaction.
redacted_jobs = Table(
    "redacted_jobs",
    metadata,
    _job(primary_key=True),
    _tenant(),
    _required("kinds", Document),
    Column("wanted", Document),
    _required("version", Integer),
    Column("kept_audio", CleanText),  # The recording that holds its redacted copy.
    Column("kept_version", CleanText),  # Of the cover that the copy was made with.
    Column("kept_tones", Document),
    _partial_index("redacted_jobs_waiting", "tenant", where="wanted IS NOT NULL"),
    Index("redacted_jobs_by_audio", "kept_audio"),
)

events = Table(
    "events",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    _job(),
    _required("type", CleanText),
    _required("payload", Document),
    _required("created_at", Moment),
    Column("published_at", Moment),
    # Apart from publishing, so that a broker that is down holds up nothing else.
    Column("parked_at", Moment),
    Index("events_by_job", "job"),
    _partial_index("events_unpublished", "id", where="published_at IS NULL"),
    _partial_index("events_unparked", "id", where="type = 'job.failed' AND parked_at IS NULL"),
)

# Service processes. `broker_connected` is null for one that has no broker.
workers = Table(
    "workers",
    metadata,
    Column("name", CleanText, primary_key=True),
    _required("slots", Integer),
    Column("broker_connected", Boolean),
    _required("started_at", Moment),
    _required("last_seen_at", Moment),
)

# One row: the broker's queues as last counted, for the API, which never reads the broker.
broker_survey = Table(
    "broker_survey",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _required("seen_at", Moment),
    _required("queues", Document),
)

ledger = Table(
    "ledger",
    metadata,
    Column("usage_event", CleanText, ForeignKey("events.id"), primary_key=True),
    _tenant(),
    _job(unique=True),
    _required("attempt", Integer),
    _required("profile", CleanText),
    _required("duration", Seconds),
    Column("billable_seconds", Seconds),
    Column("profile_name", CleanText),
    Column("price_per_minute", Money),
    _required("occurred_at", Moment),
    _required("outcome", CleanText, server_default="succeeded"),
    Index("ledger_by_time", "tenant", "occurred_at", "usage_event"),
)

# Which input each output file was written for, so that no later run overwrites another's.
outputs = Table(
    "outputs",
    metadata,
    Column("path_digest", CleanText, primary_key=True),
    _required("job", CleanText),  # No foreign key: `earmark submit` writes a server's jobs.
    _required("source", CleanText),
    Index("outputs_by_job", "job"),
)

tallies = Table(
    "tallies",
    metadata,
    _tenant(primary_key=True),
    Column("name", CleanText, primary_key=True),
    Column("label", CleanText, primary_key=True),
    _required("amount", BigInteger),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", CleanText, primary_key=True),
    Column("tenant", CleanText, ForeignKey("tenants.name")),
    _required("role", CleanText),
    _required("label", CleanText),
    _required("hint", CleanText),
    _required("digest", CleanText, unique=True),
    _required("created_at", Moment),
    Column("revoked_at", Moment),
    Column("access_limit", Document),
    Column("created_by", CleanText),
)

# A user is disabled and never deleted, so that the ids of authors and actors keep their names.
users = Table(
    "users",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    Column("email", CleanText),
    _required("name", CleanText),
    _required("role", CleanText),
    Column("access_limit", Document),
    Column("password_hash", CleanText),
    Column("issuer", CleanText),
    Column("subject", CleanText),
    _required("version", Integer),
    _required("created_at", Moment),
    Column("last_sign_in_at", Moment),
    Column("disabled_at", Moment),
    UniqueConstraint("tenant", "issuer", "subject"),
    # An address identifies only invited users. One that a provider reports is just a label.
    Index(
        "users_by_email",
        *("email", "tenant"),
        unique=True,
        sqlite_where=text("issuer IS NULL"),
        postgresql_where=text("issuer IS NULL"),
    ),
)

# Recent tries at a password, by a hash of the address, whether or not any user has it.
password_attempts = Table(
    "password_attempts",
    metadata,
    Column("digest", CleanText, primary_key=True),
    _required("attempts", Integer),
    _required("expires_at", Moment),
    Index("password_attempts_by_expiry", "expires_at"),
)

sso_providers = Table(
    "sso_providers",
    metadata,
    _tenant(primary_key=True),
    _required("settings", Document),
    Column("secret", CleanText),  # Encrypted by the keyring.
    _required("version", Integer),
)

# Sign-ins that have gone to the provider and not yet come back.
sso_attempts = Table(
    "sso_attempts",
    metadata,
    Column("digest", CleanText, primary_key=True),
    _tenant(),
    _required("details", Document),
    _required("expires_at", Moment),
    Index("sso_attempts_by_expiry", "tenant", "expires_at"),
)

# It has ids and no speech, and outlives the calls that it names. Entries that have the same
# `once` are written only once.
access_log = Table(
    "access_log",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    _required("at", Moment),
    Column("actor", CleanText),
    _required("action", CleanText),
    *(Column(name, CleanText) for name in ("call", "job", "target")),
    Column("details", Document),
    Column("once", CleanText),
    UniqueConstraint("tenant", "once"),
    Index("access_log_in_order", "tenant", "id"),
    *(Index(f"access_log_by_{name}", "tenant", name, "id") for name in ("actor", "job", "call")),
    Index("access_log_by_time", "tenant", "at"),
)

# Browser sessions, and the one-time sign-in links that are exchanged for them. Each has
# either a key or a user.
sessions = Table(
    "sessions",
    metadata,
    Column("digest", CleanText, primary_key=True),
    Column("key", CleanText, ForeignKey("api_keys.id", ondelete="CASCADE")),
    _required("is_link", Boolean),
    _required("expires_at", Moment),
    Column("user", CleanText, ForeignKey("users.id", ondelete="CASCADE")),
    Column("sets_password_until", Moment),  # Without the old password, after a link.
    Index("sessions_by_key", "key", "expires_at"),
    Index("sessions_by_user", "user", "expires_at"),
)

# A row without an answer is a request in flight, and expires soon unless its holder renews it.
idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    _tenant(primary_key=True),
    Column("key", CleanText, primary_key=True),
    _required("holder", CleanText),
    _required("expires_at", Moment),
    Column("answer", Document),
    Index("idempotency_keys_by_expiry", "tenant", "expires_at"),
)

# What a request with a key has committed so far. The rows go when its answer is stored.
idempotency_steps = Table(
    "idempotency_steps",
    metadata,
    _tenant(primary_key=True),
    Column("key_digest", CleanText, primary_key=True),
    Column("step", CleanText, primary_key=True),
    _required("fingerprint", CleanText),
    _required("result", CleanText),
    Column("job", CleanText),
    _required("expires_at", Moment),
)

# Written before the call is made, so that a worker's death leaves it on record as uncertain.
provider_calls = Table(
    "provider_calls",
    metadata,
    _job(primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    _tenant(),
    _required("provider", CleanText),
    _required("sent_seconds", Seconds),
    _required("started_at", Moment),
    _required("outcome", CleanText),
    Column("http_status", Integer),
    Column("reported_seconds", Seconds),
    Index("provider_calls_by_time", "tenant", "started_at"),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    _required("url", CleanText),
    _required("secret", CleanText),
    _required("event_types", Document),
    _required("created_at", Moment),
    Index("webhooks_by_tenant", "tenant"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", CleanText, primary_key=True),
    _tenant(),
    _required("webhook", CleanText, ForeignKey("webhooks.id")),
    _required("event", CleanText, ForeignKey("events.id")),
    _required("status", CleanText),
    _required("failures", Integer, default=0),
    Column("due_at", Moment),
    Column("holder", CleanText),
    _required("tries", Document),
    _required("created_at", Moment),
    UniqueConstraint("webhook", "event"),
    Index("deliveries_by_age", "webhook", "id"),
    _partial_index("deliveries_due", "webhook", "due_at", where="due_at IS NOT NULL"),
)

# Work that is derived from a job. A row stays until it is done; `due_at` is null once it failed.
tasks = Table(
    "tasks",
    metadata,
    _job(primary_key=True),
    Column("kind", CleanText, primary_key=True),
    _tenant(),
    *(Column(name, CleanText) for name in ("token", "error_code", "error_message")),
    Column("due_at", Moment),
    _required("attempts", Integer),
    _required("updated_at", Moment),
    Index("tasks_due", "kind", "tenant", "due_at"),
    _partial_index("tasks_with_errors", "tenant", "job", where="error_code IS NOT NULL"),
)

# One for each recording. `embedder` names the model of its vectors, and is empty until it has any.
indexed_jobs = Table(
    "indexed_jobs",
    metadata,
    _job(primary_key=True),
    _tenant(),
    _required("sha256", CleanText),
    Column("language", CleanText),
    _required("passages", Integer),
    _required("embedder", CleanText),
    Column("version", Integer, nullable=False, server_default="0"),
    UniqueConstraint("tenant", "sha256"),
    Index("indexed_jobs_by_embedder", "embedder"),
    Index("indexed_jobs_by_version", "version"),
)

_SERIAL = BigInteger().with_variant(Integer(), "sqlite")

passages = Table(
    "passages",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _required("tenant", CleanText),
    _required("job", CleanText, ForeignKey("indexed_jobs.job", ondelete="CASCADE")),
    _required("lines", Document),
    Index("passages_by_job", "job"),
)

# What one speaker says in one passage. On SQLite, triggers copy it to the FTS5 table
# `passage_words`. `passage_vectors` is optional, and defined in migrations/vectors/.
passage_terms = Table(
    "passage_terms",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _required("tenant", CleanText),
    _required("job", CleanText, ForeignKey("indexed_jobs.job", ondelete="CASCADE")),
    _required("passage", BigInteger),
    _required("speaker", CleanText),
    _required("terms", Terms),
    Column("role", CleanText),
    Index("passage_terms_by_role", "tenant", "role", "passage"),
    Index("passage_terms_by_job", "job"),
    Index("passage_terms_by_speaker", "tenant", "speaker", "passage"),
    Index("passage_terms_by_word", "terms", postgresql_using="gin").ddl_if(dialect="postgresql"),
)

# `slot` numbers the rule's bit in `call_insights`. `since` is the tenant's change number at the
# last change of its condition, so it is higher than that of any earlier rule in the slot.
rules = Table(
    "rules",
    metadata,
    _tenant(primary_key=True),
    Column("name", CleanText, primary_key=True),
    _required("slot", Integer),
    _required("description", CleanText),
    _required("condition", Document),
    _required("version", Integer),
    _required("since", BigInteger),
    _required("created_at", Moment),
    _required("updated_at", Moment),
    Column("author", CleanText),  # Of its latest version.
    UniqueConstraint("tenant", "slot"),
)

# A transcribed call's figures and results. It holds no speech, and is deleted when the call
# changes. Read it through `db/insights/results.py`, which knows when a bit counts.
call_insights = Table(
    "call_insights",
    metadata,
    Column("call", CleanText, ForeignKey("calls.id"), primary_key=True),
    _required("tenant", CleanText),
    _required("job", CleanText),
    _required("recorded_at", Moment),
    _required("version", Integer),
    _required("rules_seen", BigInteger),  # The highest `since` of the rules at that time.
    _required("matched", BigInteger),
    _required("unknown", BigInteger),
    _required("deferred", BigInteger),  # Rules that wait for the embedding model.
    *(Column(name, Double) for name in FIGURES),
    Index(
        "call_insights_by_date",
        *("tenant", "recorded_at", "call"),
        *("version", "rules_seen", "deferred", "matched", "unknown"),
    ),
    Index("call_insights_by_progress", "tenant", "version", "rules_seen", "deferred"),
)

# A pass over a tenant's calls, newest first. A row stays until the pass is done, and is leased
# like a task. Rules that match by meaning have a pass of their own, since they are much slower.
backfills = Table(
    "backfills",
    metadata,
    _tenant(primary_key=True),
    Column("by_meaning", Boolean, primary_key=True),
    Column("after_date", Moment),
    Column("after_call", CleanText),
    Column("token", CleanText),
    _required("due_at", Moment),
)

# A cache of the summaries that a chat server wrote. `stamp` stands for what each was made from.
summaries = Table(
    "summaries",
    metadata,
    _job(primary_key=True),
    _tenant(),
    _required("stamp", CleanText),
    _required("document", Document),
    _required("created_at", Moment),
)
