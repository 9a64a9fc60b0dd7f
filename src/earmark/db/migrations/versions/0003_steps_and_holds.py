"""Add the steps of idempotent requests, and the holds that backups put on deletion."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "idempotency_steps",
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("tenant", "key_digest", "step", "fingerprint", "result")
        ),
        sa.Column("job", sa.Text()),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="idempotency_steps_tenants_fk"),
        sa.PrimaryKeyConstraint("tenant", "key_digest", "step", name="idempotency_steps_pk"),
    )
    op.create_table(
        "deletion_holds",
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("holder", name="deletion_holds_pk"),
    )
