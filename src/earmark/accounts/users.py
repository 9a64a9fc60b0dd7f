"""Inviting users and changing what they can do."""

from earmark.db import Store
from earmark.domain.users import User, UserChanges


class UserAdmin:
    def __init__(self, store: Store) -> None:
        self._store, users = store, store.users
        self.invite, self.link = users.invite, users.link
        self.get, self.find, self.page = users.get, users.find, users.page

    def update(
        self,
        tenant: str,
        user: str,
        changes: UserChanges,
        version: int | None = None,
        by: str | None = None,
    ) -> User:
        # Disabling someone cannot wait until a full disk has been cleared.
        update = self._store.users.update
        return self._store.reserve.run(update, tenant, user, changes, version=version, by=by)
