"""The format in which a headerless recording is read."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table in ("recordings", "jobs"):
        op.add_column(table, sa.Column("raw_format", sa.Text()))
