"""Settings that are stored once for a whole installation."""

from collections.abc import Callable

from sqlalchemy import func, select, update

from earmark.db.database import Queries
from earmark.db.schema import installation


class Installation(Queries):
    def stored_default_model(self) -> str | None:
        with self.database.read() as tx:
            model: str | None = tx.execute(select(installation.c.default_model)).scalar_one()
        return model

    def default_model(self, choose: Callable[[], str]) -> str:
        """Store and keep the first default, so an upgrade or a new GPU bills no file again."""
        if model := self.stored_default_model():
            return model
        first = func.coalesce(installation.c.default_model, choose())
        settle = update(installation).values(default_model=first)
        with self.database.write() as tx:
            return str(tx.execute(settle.returning(installation.c.default_model)).scalar_one())
