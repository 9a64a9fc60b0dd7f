"""The table of passage vectors. Earlier releases created it on first use, so it may exist."""

from alembic import context, op

revision = "0001"
down_revision = None


def upgrade() -> None:
    columns = "ids BLOB NOT NULL, scales BLOB NOT NULL, packed BLOB NOT NULL"
    if schema := context.config.attributes["pgvector_schema"]:
        columns = f"passage BIGINT NOT NULL, embedding {schema}.halfvec NOT NULL"
    op.execute(
        "CREATE TABLE IF NOT EXISTS passage_vectors (tenant TEXT NOT NULL, embedder TEXT NOT NULL, "
        f"job TEXT NOT NULL REFERENCES indexed_jobs (job) ON DELETE CASCADE, {columns})"
    )
    for name in ("tenant", "job"):
        op.create_index(f"vectors_by_{name}", "passage_vectors", [name], if_not_exists=True)
