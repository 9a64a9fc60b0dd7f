"""Revisions of speakers, and roles in the search index."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    document = sa.JSON().with_variant(JSONB(), "postgresql")
    op.add_column("corrections", sa.Column("speaker_changes", document))
    op.add_column("passage_terms", sa.Column("role", sa.Text()))
    op.create_index("passage_terms_by_role", "passage_terms", ["tenant", "role", "passage"])
    op.add_column(
        "indexed_jobs", sa.Column("version", sa.Integer(), nullable=False, server_default="0")
    )
    op.create_index("indexed_jobs_by_version", "indexed_jobs", ["version"])
