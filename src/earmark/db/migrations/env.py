"""Run Alembic inside the transaction that `migrate` has opened and locked."""

from alembic import context

given = context.config.attributes
context.configure(given["connection"], version_table=given["table"], transactional_ddl=True)
context.run_migrations()
