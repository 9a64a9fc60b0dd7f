"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB, TSVECTOR

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)
MILLISECONDS = sa.BigInteger()
DOCUMENT = sa.JSON().with_variant(JSONB(), "postgresql")


def upgrade() -> None:
    op.create_table(
        "installation",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("default_model", sa.Text()),
        sa.Column("fair_clock", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="installation_pk"),
    )
    op.create_table(
        "tenants",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.Column("max_running", sa.Integer()),
        sa.Column("max_queued", sa.Integer()),
        sa.Column("monthly_minutes", sa.Integer()),
        sa.Column("requests_per_minute", sa.Integer()),
        sa.Column("suspended", sa.Boolean(), nullable=False),
        sa.Column("audio_days", sa.Integer()),
        sa.Column("text_days", sa.Integer()),
        sa.Column("erasing", sa.Boolean(), nullable=False),
        sa.Column("served", sa.Double(), nullable=False),
        sa.Column("last_claim_at", MOMENT, nullable=False),
        sa.Column("queued", sa.Integer(), nullable=False),
        sa.Column("running", sa.Integer(), nullable=False),
        sa.Column("reserved_seconds", MILLISECONDS, nullable=False),
        sa.Column("used_seconds", MILLISECONDS, nullable=False),
        sa.Column("used_month", MOMENT),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("name", name="tenants_pk"),
    )
    op.create_index(
        "tenants_waiting",
        "tenants",
        ["served", "last_claim_at"],
        sqlite_where=sa.text("queued > 0"),
        postgresql_where=sa.text("queued > 0"),
    )
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text()),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("hint", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("revoked_at", MOMENT),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="api_keys_tenants_fk"),
        sa.PrimaryKeyConstraint("id", name="api_keys_pk"),
        sa.UniqueConstraint("digest", name="api_keys_digest_unique"),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("is_link", sa.Boolean(), nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["key"], ["api_keys.id"], name="sessions_api_keys_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name="sessions_pk"),
    )
    op.create_index("sessions_by_key", "sessions", ["key", "expires_at"])
    op.create_table(
        "batches",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("rejected", sa.Integer(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="batches_tenants_fk"),
        sa.PrimaryKeyConstraint("id", name="batches_pk"),
    )
    op.create_index("batches_by_age", "batches", ["tenant", "id"])
    op.create_table(
        "idempotency_keys",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.Column("answer", DOCUMENT),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="idempotency_keys_tenants_fk"),
        sa.PrimaryKeyConstraint("tenant", "key", name="idempotency_keys_pk"),
    )
    op.create_index("idempotency_keys_by_expiry", "idempotency_keys", ["tenant", "expires_at"])
    op.create_table(
        "profiles",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("options", DOCUMENT, nullable=False),
        sa.Column("price_per_minute", sa.Text()),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="profiles_tenants_fk"),
        sa.PrimaryKeyConstraint("tenant", "name", name="profiles_pk"),
    )
    op.create_table(
        "recordings",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("estimated_seconds", MILLISECONDS, nullable=False),
        sa.Column("storage_key", sa.Text()),
        sa.Column("link", sa.Text()),
        sa.Column("name", sa.Text()),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("stored_at", MOMENT),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="recordings_tenants_fk"),
        sa.PrimaryKeyConstraint("id", name="recordings_pk"),
        sa.UniqueConstraint("tenant", "sha256", name="recordings_tenant_sha256_unique"),
    )
    op.create_index(
        "recordings_with_audio",
        "recordings",
        ["tenant", "stored_at"],
        sqlite_where=sa.text("coalesce(storage_key, link) IS NOT NULL"),
        postgresql_where=sa.text("coalesce(storage_key, link) IS NOT NULL"),
    )
    op.create_table(
        "objects",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("note", DOCUMENT, nullable=False),
        sa.Column("recording", sa.Text()),
        sa.Column("name", sa.Text()),
        sa.Column("due_at", MOMENT),
        sa.ForeignKeyConstraint(["recording"], ["recordings.id"], name="objects_recordings_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="objects_tenants_fk"),
        sa.PrimaryKeyConstraint("key", name="objects_pk"),
        sa.UniqueConstraint("recording", "name", name="objects_recording_name_unique"),
    )
    op.create_index("objects_due", "objects", ["due_at"])
    op.create_table(
        "playbacks",
        sa.Column("recording", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("due_at", MOMENT),
        sa.Column("served_at", MOMENT),
        sa.Column("token", sa.Text()),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("error_code", sa.Text()),
        sa.Column("error_message", sa.Text()),
        sa.ForeignKeyConstraint(["recording"], ["recordings.id"], name="playbacks_recordings_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="playbacks_tenants_fk"),
        sa.PrimaryKeyConstraint("recording", name="playbacks_pk"),
    )
    op.create_index("playbacks_due", "playbacks", ["due_at"])
    op.create_index("playbacks_served", "playbacks", ["tenant", "served_at"])
    op.create_table(
        "revisions",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("options", DOCUMENT, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="revisions_tenants_fk"),
        sa.PrimaryKeyConstraint("tenant", "id", name="revisions_pk"),
    )
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("event_types", DOCUMENT, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="webhooks_tenants_fk"),
        sa.PrimaryKeyConstraint("id", name="webhooks_pk"),
    )
    op.create_index("webhooks_by_tenant", "webhooks", ["tenant"])
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("recording", sa.Text()),
        sa.Column("sha256", sa.Text()),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("profile_name", sa.Text()),
        sa.Column("price_per_minute", sa.Text()),
        sa.Column("runner", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("available_at", MOMENT, nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.Text()),
        sa.Column("lease_expires_at", MOMENT),
        sa.Column("estimated_seconds", MILLISECONDS, nullable=False),
        sa.Column("seconds_done", MILLISECONDS, nullable=False),
        sa.Column("seconds_saved", MILLISECONDS, nullable=False),
        sa.Column("seconds_charged", MILLISECONDS, nullable=False),
        sa.Column("language", sa.Text()),
        sa.Column("duration", MILLISECONDS),
        sa.Column("error_code", sa.Text()),
        sa.Column("error_class", sa.Text()),
        sa.Column("error_message", sa.Text()),
        sa.Column("error_at", MOMENT),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("finished_at", MOMENT),
        sa.Column("erased_at", MOMENT),
        sa.ForeignKeyConstraint(["recording"], ["recordings.id"], name="jobs_recordings_fk"),
        sa.ForeignKeyConstraint(
            ["tenant", "profile"], ["revisions.tenant", "revisions.id"], name="jobs_revisions_fk"
        ),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="jobs_tenants_fk"),
        sa.PrimaryKeyConstraint("id", name="jobs_pk"),
        sa.UniqueConstraint(
            "tenant", "sha256", "profile", name="jobs_tenant_sha256_profile_unique"
        ),
    )
    op.create_index("jobs_by_age", "jobs", ["tenant", "id"])
    op.create_index("jobs_by_finish", "jobs", ["tenant", "finished_at"])
    op.create_index("jobs_by_recording", "jobs", ["recording"])
    op.create_index(
        "jobs_with_content",
        "jobs",
        ["tenant", "finished_at"],
        sqlite_where=sa.text("sha256 IS NOT NULL"),
        postgresql_where=sa.text("sha256 IS NOT NULL"),
    )
    op.create_index("jobs_by_status", "jobs", ["tenant", "status", "id"])
    op.create_index(
        "jobs_queued",
        "jobs",
        ["tenant", "status", sa.literal_column("priority DESC"), "id"],
        sqlite_where=sa.text("status = 'queued'"),
        postgresql_where=sa.text("status = 'queued'"),
    )
    op.create_index(
        "jobs_running",
        "jobs",
        ["lease_expires_at"],
        sqlite_where=sa.text("status = 'running'"),
        postgresql_where=sa.text("status = 'running'"),
    )
    op.create_index(
        "jobs_failed",
        "jobs",
        ["status", "id", "error_code"],
        sqlite_where=sa.text("status = 'failed'"),
        postgresql_where=sa.text("status = 'failed'"),
    )
    op.create_table(
        "tallies",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("amount", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="tallies_tenants_fk"),
        sa.PrimaryKeyConstraint("tenant", "name", "label", name="tallies_pk"),
    )
    op.create_table(
        "attempts",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("lease_token", sa.Text(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("resumed_at_second", MILLISECONDS, nullable=False),
        sa.Column("ended_at", MOMENT),
        sa.Column("outcome", sa.Text()),
        sa.Column("error_code", sa.Text()),
        sa.Column("error_class", sa.Text()),
        sa.Column("error_message", sa.Text()),
        sa.Column("runtime", DOCUMENT),
        sa.Column("reported_seconds", MILLISECONDS),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="attempts_jobs_fk"),
        sa.PrimaryKeyConstraint("job", "number", name="attempts_pk"),
    )
    op.create_table(
        "checkpoints",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("seconds", MILLISECONDS, nullable=False),
        sa.Column("segments", DOCUMENT, nullable=False),
        sa.Column("state", DOCUMENT, nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="checkpoints_jobs_fk"),
        sa.PrimaryKeyConstraint("job", "number", name="checkpoints_pk"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("payload", DOCUMENT, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("published_at", MOMENT),
        sa.Column("parked_at", MOMENT),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="events_jobs_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="events_tenants_fk"),
        sa.PrimaryKeyConstraint("id", name="events_pk"),
    )
    op.create_index("events_by_job", "events", ["job"])
    op.create_index(
        "events_unpublished",
        "events",
        ["id"],
        sqlite_where=sa.text("published_at IS NULL"),
        postgresql_where=sa.text("published_at IS NULL"),
    )
    op.create_index(
        "events_unparked",
        "events",
        ["id"],
        sqlite_where=sa.text("type = 'job.failed' AND parked_at IS NULL"),
        postgresql_where=sa.text("type = 'job.failed' AND parked_at IS NULL"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("broker_connected", sa.Boolean()),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("last_seen_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("name", name="workers_pk"),
    )
    op.create_table(
        "broker_survey",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.Column("queues", DOCUMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="broker_survey_pk"),
    )
    op.create_table(
        "outputs",
        sa.Column("path_digest", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("path_digest", name="outputs_pk"),
    )
    op.create_index("outputs_by_job", "outputs", ["job"])
    op.create_table(
        "provider_calls",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("sent_seconds", MILLISECONDS, nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("http_status", sa.Integer()),
        sa.Column("reported_seconds", MILLISECONDS),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="provider_calls_jobs_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="provider_calls_tenants_fk"),
        sa.PrimaryKeyConstraint("job", "attempt", "number", name="provider_calls_pk"),
    )
    op.create_index("provider_calls_by_time", "provider_calls", ["tenant", "started_at"])
    op.create_table(
        "submissions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("batch", sa.Text()),
        sa.Column("duplicate", sa.Boolean(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("external_id", sa.Text()),
        sa.Column("metadata", DOCUMENT, nullable=False),
        sa.Column("speakers", DOCUMENT, nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("queued_priority", sa.Integer()),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("estimated_seconds", MILLISECONDS, nullable=False),
        sa.Column("recorded_at", MOMENT, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["batch"], ["batches.id"], name="submissions_batches_fk"),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="submissions_jobs_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="submissions_tenants_fk"),
        sa.PrimaryKeyConstraint("id", name="submissions_pk"),
    )
    op.create_index("submissions_by_batch", "submissions", ["batch", "job"])
    op.create_index(
        "submissions_by_external_id",
        "submissions",
        ["tenant", "external_id"],
        sqlite_where=sa.text("external_id IS NOT NULL"),
        postgresql_where=sa.text("external_id IS NOT NULL"),
    )
    op.create_index("submissions_by_job", "submissions", ["job", "id"])
    op.create_index("submissions_by_time", "submissions", ["tenant", "created_at"])
    op.create_index("submissions_in_order", "submissions", ["batch", "id"])
    op.create_index(
        "submissions_queued",
        "submissions",
        ["tenant", "batch", sa.literal_column("queued_priority DESC"), "job"],
        sqlite_where=sa.text("queued_priority IS NOT NULL"),
        postgresql_where=sa.text("queued_priority IS NOT NULL"),
    )
    op.create_table(
        "transcripts",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("document", DOCUMENT, nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="transcripts_jobs_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="transcripts_tenants_fk"),
        sa.PrimaryKeyConstraint("job", name="transcripts_pk"),
    )
    op.create_table(
        "corrections",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("segments", DOCUMENT, nullable=False),
        sa.Column("speakers", DOCUMENT, nullable=False),
        sa.Column("characters", sa.Integer(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="corrections_jobs_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="corrections_tenants_fk"),
        sa.PrimaryKeyConstraint("job", "revision", name="corrections_pk"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("webhook", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("due_at", MOMENT),
        sa.Column("holder", sa.Text()),
        sa.Column("tries", DOCUMENT, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["event"], ["events.id"], name="deliveries_events_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="deliveries_tenants_fk"),
        sa.ForeignKeyConstraint(["webhook"], ["webhooks.id"], name="deliveries_webhooks_fk"),
        sa.PrimaryKeyConstraint("id", name="deliveries_pk"),
        sa.UniqueConstraint("webhook", "event", name="deliveries_webhook_event_unique"),
    )
    op.create_index("deliveries_by_age", "deliveries", ["webhook", "id"])
    op.create_index(
        "deliveries_due",
        "deliveries",
        ["webhook", "due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "ledger",
        sa.Column("usage_event", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("duration", MILLISECONDS, nullable=False),
        sa.Column("billable_seconds", MILLISECONDS),
        sa.Column("profile_name", sa.Text()),
        sa.Column("price_per_minute", sa.Text()),
        sa.Column("occurred_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="ledger_jobs_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="ledger_tenants_fk"),
        sa.ForeignKeyConstraint(["usage_event"], ["events.id"], name="ledger_events_fk"),
        sa.PrimaryKeyConstraint("usage_event", name="ledger_pk"),
        sa.UniqueConstraint("job", name="ledger_job_unique"),
    )
    op.create_index("ledger_by_time", "ledger", ["tenant", "occurred_at", "usage_event"])
    _create_search_index()
    op.execute("INSERT INTO installation (id, fair_clock) VALUES (1, 0)")


def _create_search_index() -> None:
    def texts(*names: str) -> list[sa.Column[str]]:
        return [sa.Column(name, sa.Text(), nullable=False) for name in names]

    def of_a_job(table: str) -> list[sa.Constraint]:
        return [
            sa.ForeignKeyConstraint(["job"], ["jobs.id"], name=f"{table}_jobs_fk"),
            sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name=f"{table}_tenants_fk"),
            sa.PrimaryKeyConstraint("job", name=f"{table}_pk"),
        ]

    op.create_table(
        "index_queue",
        *texts("job", "tenant", "token"),
        sa.Column("due_at", MOMENT, nullable=False),
        *of_a_job("index_queue"),
    )
    op.create_table(
        "indexed_jobs",
        *texts("job", "tenant", "token", "sha256", "embedder"),
        sa.Column("language", sa.Text()),
        sa.Column("passages", sa.Integer(), nullable=False),
        *of_a_job("indexed_jobs"),
        sa.UniqueConstraint("tenant", "sha256", name="indexed_jobs_tenant_sha256_unique"),
    )
    op.create_index("indexed_jobs_by_embedder", "indexed_jobs", ["embedder"])
    contents: dict[str, list[sa.Column[Any]]] = {
        "passages": [sa.Column("lines", DOCUMENT, nullable=False)],
        "passage_terms": [
            sa.Column("passage", sa.BigInteger(), nullable=False),
            *texts("speaker"),
            sa.Column("terms", sa.Text().with_variant(TSVECTOR(), "postgresql"), nullable=False),
        ],
    }
    for table, columns in contents.items():
        op.create_table(
            table,
            sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
            *texts("tenant", "job"),
            *columns,
            sa.ForeignKeyConstraint(
                ["job"], ["indexed_jobs.job"], name=f"{table}_indexed_jobs_fk", ondelete="CASCADE"
            ),
            sa.PrimaryKeyConstraint("id", name=f"{table}_pk"),
        )
        op.create_index(f"{table}_by_job", table, ["job"])
    op.create_index("passage_terms_by_speaker", "passage_terms", ["tenant", "speaker", "passage"])
    if op.get_bind().dialect.name == "postgresql":
        op.create_index("passage_terms_by_word", "passage_terms", ["terms"], postgresql_using="gin")
        return
    op.execute(
        "CREATE VIRTUAL TABLE passage_words USING fts5"
        "(terms, content=passage_terms, content_rowid=id, tokenize=ascii, columnsize=0)"
    )
    op.execute("CREATE TABLE passage_words_stale (id INTEGER PRIMARY KEY)")
    op.execute(
        "CREATE TRIGGER passage_terms_added AFTER INSERT ON passage_terms BEGIN "
        "INSERT INTO passage_words (rowid, terms) VALUES (new.id, new.terms); END"
    )
    op.execute(
        "CREATE TRIGGER passage_terms_removed AFTER DELETE ON passage_terms BEGIN "
        "INSERT INTO passage_words (passage_words, rowid, terms) "
        "VALUES ('delete', old.id, old.terms); "
        "INSERT INTO passage_words_stale SELECT 1 "
        "WHERE NOT EXISTS (SELECT 1 FROM passage_words_stale); END"
    )
