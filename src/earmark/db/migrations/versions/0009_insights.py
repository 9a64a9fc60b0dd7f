"""Rules, each call's figures and results, and cached summaries.

The tables start empty. The calls that are already stored are evaluated in the background.
"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0009"
down_revision = "0008"

DOCUMENT = sa.JSON().with_variant(JSONB(), "postgresql")
MOMENT = sa.DateTime(timezone=True)
OF_THE_CALL = ("seconds", "silence_seconds", "hold_seconds", "holds", "overlap_seconds")
OF_A_ROLE = (
    "talk_seconds",
    "share",
    "words_per_minute",
    "longest_monologue_seconds",
    "interruptions",
    "response_seconds",
)


def upgrade() -> None:
    op.add_column("tenants", sa.Column("insights_version", sa.Integer()))
    op.add_column("calls", sa.Column("unreported_rules", sa.BigInteger()))
    # A call that is transcribed after the upgrade counts as new, and can report its matches.
    op.execute(
        "UPDATE calls SET unreported_rules = -1 "
        "WHERE job IN (SELECT id FROM jobs WHERE status <> 'succeeded')"
    )
    op.create_table(
        "rules",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("condition", DOCUMENT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="rules_tenants_fk"),
        sa.PrimaryKeyConstraint("tenant", "name", name="rules_pk"),
        sa.UniqueConstraint("tenant", "slot", name="rules_tenant_slot_unique"),
    )
    of_roles = [f"{role}_{name}" for role in ("agent", "customer") for name in OF_A_ROLE]
    op.create_table(
        "call_insights",
        sa.Column("call", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("recorded_at", MOMENT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("rules_seen", sa.BigInteger(), nullable=False),
        sa.Column("matched", sa.BigInteger(), nullable=False),
        sa.Column("unknown", sa.BigInteger(), nullable=False),
        sa.Column("deferred", sa.BigInteger(), nullable=False),
        *(sa.Column(name, sa.Double()) for name in (*OF_THE_CALL, *of_roles)),
        sa.ForeignKeyConstraint(["call"], ["calls.id"], name="call_insights_calls_fk"),
        sa.PrimaryKeyConstraint("call", name="call_insights_pk"),
    )
    progress = ["version", "rules_seen", "deferred"]
    op.create_index(
        "call_insights_by_date",
        "call_insights",
        ["tenant", "recorded_at", "call", *progress, "matched", "unknown"],
    )
    op.create_index("call_insights_by_progress", "call_insights", ["tenant", *progress])
    op.create_table(
        "backfills",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("by_meaning", sa.Boolean(), nullable=False),
        sa.Column("after_date", MOMENT),
        sa.Column("after_call", sa.Text()),
        sa.Column("token", sa.Text()),
        sa.Column("due_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="backfills_tenants_fk"),
        sa.PrimaryKeyConstraint("tenant", "by_meaning", name="backfills_pk"),
    )
    op.create_table(
        "summaries",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("document", DOCUMENT, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="summaries_jobs_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="summaries_tenants_fk"),
        sa.PrimaryKeyConstraint("job", name="summaries_pk"),
    )
