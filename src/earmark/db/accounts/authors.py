"""The names behind the ids of users, keys and commands. Records store only the ids."""

from collections.abc import Iterable

from sqlalchemy import select

from earmark.db.database import Transaction
from earmark.db.schema import api_keys, users
from earmark.domain.users import Author


def names_of(tx: Transaction, tenant: str, actors: Iterable[str | None]) -> dict[str, str]:
    names = {actor: actor for actor in actors if actor}
    if people := [id for id in names if id.startswith("usr_")]:
        found = select(users.c.id, users.c.name, users.c.email).filter_by(tenant=tenant)
        for id, name, email in tx.execute(found.where(users.c.id.in_(people))):
            names[id] = name or email or id
    if keys := [id for id in names if id.startswith("key_")]:
        found = select(api_keys.c.id, api_keys.c.label, api_keys.c.hint).filter_by(tenant=tenant)
        for id, label, hint in tx.execute(found.where(api_keys.c.id.in_(keys))):
            names[id] = f"{label or hint} (key)"  # So that no label passes for a person.
    return names


def authors_of(
    tx: Transaction, tenant: str, actors: Iterable[str | None]
) -> dict[str | None, Author]:
    return {id: Author(id, name) for id, name in names_of(tx, tenant, actors).items()}
