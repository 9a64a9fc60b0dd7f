"""Users, limited access, single sign-on, the access log, and versions of settings.

Existing keys have no limit, and their sessions and links are kept.
"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0010"
down_revision = "0009"

DOCUMENT = sa.JSON().with_variant(JSONB(), "postgresql")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_columns()
    _record_limited_senders()
    _create_users()
    _let_users_have_sessions()
    _create_single_sign_on()
    _create_access_log()
    _make_access_log_append_only()


def _add_columns() -> None:
    op.add_column("api_keys", sa.Column("access_limit", DOCUMENT))
    op.add_column("api_keys", sa.Column("created_by", sa.Text()))
    for table in ("corrections", "erasures", "rules"):
        op.add_column(table, sa.Column("author", sa.Text()))
    op.add_column("calls", sa.Column("seen_under", sa.Text()))
    op.add_column("erasures", sa.Column("sender_limit", sa.Text()))
    op.add_column("tenants", sa.Column("default_profile", sa.Text()))
    op.add_column("tenants", sa.Column("access_log_days", sa.Integer()))
    for table, column in (
        ("profiles", "version"),
        ("tenants", "version"),
        ("tenants", "redaction_version"),
        ("tenants", "default_profile_version"),
        ("tenants", "access_log_version"),
    ):
        op.add_column(table, sa.Column(column, sa.Integer(), nullable=False, server_default="1"))


def _record_limited_senders() -> None:
    for table in ("batches", "refusals"):
        op.add_column(table, sa.Column("sender_limit", sa.Text()))
    op.create_table(
        "limited_uploads",
        sa.Column("recording", sa.Text(), nullable=False),
        sa.Column("sender_limit", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("raw_format", sa.Text()),
        sa.ForeignKeyConstraint(
            ["recording"],
            ["recordings.id"],
            name="limited_uploads_recordings_fk",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("recording", "sender_limit", name="limited_uploads_pk"),
    )


def _create_users() -> None:
    op.create_table(
        "users",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("email", sa.Text()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("access_limit", DOCUMENT),
        sa.Column("password_hash", sa.Text()),
        sa.Column("issuer", sa.Text()),
        sa.Column("subject", sa.Text()),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("last_sign_in_at", MOMENT),
        sa.Column("disabled_at", MOMENT),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="users_tenants_fk"),
        sa.PrimaryKeyConstraint("id", name="users_pk"),
        sa.UniqueConstraint(
            "tenant", "issuer", "subject", name="users_tenant_issuer_subject_unique"
        ),
    )
    invited = sa.text("issuer IS NULL")
    op.create_index(
        "users_by_email",
        "users",
        ["email", "tenant"],
        unique=True,
        sqlite_where=invited,
        postgresql_where=invited,
    )
    op.create_table(
        "password_attempts",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="password_attempts_pk"),
    )
    op.create_index("password_attempts_by_expiry", "password_attempts", ["expires_at"])


def _let_users_have_sessions() -> None:
    # SQLite cannot make a column nullable, so the table is built again.
    columns = 'digest, "key", is_link, expires_at'
    op.execute(f"CREATE TABLE old_sessions AS SELECT {columns} FROM sessions")
    op.drop_table("sessions")
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("is_link", sa.Boolean(), nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.Column("user", sa.Text()),
        sa.Column("sets_password_until", MOMENT),
        sa.ForeignKeyConstraint(
            ["key"], ["api_keys.id"], name="sessions_api_keys_fk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user"], ["users.id"], name="sessions_users_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name="sessions_pk"),
    )
    op.execute(f"INSERT INTO sessions ({columns}) SELECT {columns} FROM old_sessions")
    op.drop_table("old_sessions")
    op.create_index("sessions_by_key", "sessions", ["key", "expires_at"])
    op.create_index("sessions_by_user", "sessions", ["user", "expires_at"])


def _create_single_sign_on() -> None:
    op.create_table(
        "sso_providers",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("settings", DOCUMENT, nullable=False),
        sa.Column("secret", sa.Text()),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="sso_providers_tenants_fk"),
        sa.PrimaryKeyConstraint("tenant", name="sso_providers_pk"),
    )
    op.create_table(
        "sso_attempts",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("details", DOCUMENT, nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="sso_attempts_tenants_fk"),
        sa.PrimaryKeyConstraint("digest", name="sso_attempts_pk"),
    )
    op.create_index("sso_attempts_by_expiry", "sso_attempts", ["tenant", "expires_at"])


def _create_access_log() -> None:
    op.create_table(
        "access_log",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("actor", sa.Text()),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("call", sa.Text()),
        sa.Column("job", sa.Text()),
        sa.Column("target", sa.Text()),
        sa.Column("details", DOCUMENT),
        sa.Column("once", sa.Text()),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="access_log_tenants_fk"),
        sa.PrimaryKeyConstraint("id", name="access_log_pk"),
        sa.UniqueConstraint("tenant", "once", name="access_log_tenant_once_unique"),
    )
    op.create_index("access_log_in_order", "access_log", ["tenant", "id"])
    for column in ("actor", "job", "call"):
        op.create_index(f"access_log_by_{column}", "access_log", ["tenant", column, "id"])
    op.create_index("access_log_by_time", "access_log", ["tenant", "at"])


def _make_access_log_append_only() -> None:
    """Let an entry go only with its tenant, or at the end of its retention, give or take a day."""
    refusal = "'The access log is append-only.'"
    may_go = (
        "EXISTS (SELECT 1 FROM tenants WHERE name = old.tenant "
        "AND (erasing OR {age} >= access_log_days - 1))"
    )
    if op.get_bind().dialect.name == "sqlite":
        refuse = f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
        is_due = may_go.format(age="julianday('now') - julianday(old.at)")
        op.execute(f"CREATE TRIGGER access_log_unchanged BEFORE UPDATE ON access_log {refuse}")
        op.execute(
            f"CREATE TRIGGER access_log_kept BEFORE DELETE ON access_log WHEN NOT {is_due} {refuse}"
        )
        return
    is_due = may_go.format(age="extract(epoch FROM now() - old.at) / 86400")
    op.execute(
        "CREATE OR REPLACE FUNCTION keep_access_log() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF TG_OP = 'DELETE' AND {is_due} THEN RETURN old; END IF; "
        f"RAISE integrity_constraint_violation USING MESSAGE = {refusal}; END $$"
    )
    op.execute(
        "CREATE TRIGGER access_log_kept BEFORE UPDATE OR DELETE ON access_log "
        "FOR EACH ROW EXECUTE FUNCTION keep_access_log()"
    )
