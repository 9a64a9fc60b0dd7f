"""Charges for streamed text, a limit on stored bytes, and prices by model."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0004"
down_revision = "0003"


def _total(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")


def upgrade() -> None:
    op.add_column("jobs", _total("streamed_seconds"))
    outcome = sa.Column("outcome", sa.Text(), nullable=False, server_default="succeeded")
    op.add_column("ledger", outcome)

    op.add_column("tenants", sa.Column("model_prices", sa.JSON().with_variant(JSONB, "postgresql")))
    op.add_column("tenants", sa.Column("max_stored_bytes", sa.BigInteger()))
    op.add_column("tenants", _total("stored_bytes"))
    op.execute(
        "UPDATE tenants SET stored_bytes = (SELECT coalesce(sum(bytes), 0) FROM recordings "
        "WHERE tenant = tenants.name AND storage_key IS NOT NULL)"
    )
    op.add_column("objects", sa.Column("bytes", sa.BigInteger()))
    objects = sa.table("objects", sa.column("note", sa.JSON), sa.column("bytes"))
    declared = sa.cast(objects.c.note["bytes"].as_string(), sa.BigInteger)
    op.execute(objects.update().where(declared.is_not(None)).values(bytes=declared))
    op.execute("CREATE INDEX objects_uploading ON objects (tenant) WHERE bytes IS NOT NULL")
