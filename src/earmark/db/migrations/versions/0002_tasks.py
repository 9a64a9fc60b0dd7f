"""One table of tasks replaces the queues of indexing and playback."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "tasks",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("job", "kind", "tenant")),
        *(sa.Column(name, sa.Text()) for name in ("token", "error_code", "error_message")),
        sa.Column("due_at", MOMENT),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], name="tasks_jobs_fk"),
        sa.ForeignKeyConstraint(["tenant"], ["tenants.name"], name="tasks_tenants_fk"),
        sa.PrimaryKeyConstraint("job", "kind", name="tasks_pk"),
    )
    op.create_index("tasks_due", "tasks", ["kind", "tenant", "due_at"])
    op.execute("CREATE INDEX tasks_with_errors ON tasks (tenant, job) WHERE error_code IS NOT NULL")
    op.execute(
        "INSERT INTO tasks (job, kind, tenant, due_at, updated_at, attempts) "
        "SELECT job, 'index', tenant, due_at, due_at, 0 FROM index_queue UNION ALL "
        "SELECT jobs.id, 'playback', jobs.tenant, due_at, due_at, 0 "
        "FROM playbacks JOIN jobs USING (recording) WHERE due_at IS NOT NULL"
    )
    op.drop_table("index_queue")
    op.drop_table("playbacks")
    op.execute("ALTER TABLE indexed_jobs DROP COLUMN token")
    op.add_column("profiles", sa.Column("ignored_until", MOMENT))
    mark = "UPDATE profiles SET ignored_until = :now WHERE tenant = 'local' AND name = 'default'"
    op.execute(sa.text(mark).bindparams(sa.bindparam("now", datetime.now(UTC), MOMENT)))
