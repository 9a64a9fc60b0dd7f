"""Each tenant's identity provider, and the sign-ins that are waiting for it."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from earmark.db import rows
from earmark.db.accounts.keyring import Keyring
from earmark.db.accounts.keys import digest
from earmark.db.accounts.stored_secrets import encrypt_new, key_missing
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import sessions, sso_attempts, sso_providers, users
from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.sso import ATTEMPT_LASTS, SSO_SESSION_LASTS, Attempt, Provider, SavedProvider
from earmark.domain.versions import require_version

MAX_ATTEMPTS_A_TENANT = 5000


@dataclass(frozen=True)
class Providers(Queries):
    keyring: Keyring

    def get(self, tenant: str) -> SavedProvider:
        with self.database.read() as tx:
            return _saved(_require(tx, tenant))

    def tenant_typed_as(self, name: str) -> str:
        """Return the one tenant with a provider that has this name in any letter case."""
        alike = (
            func.lower(sso_providers.c.tenant, type_=sso_providers.c.tenant.type) == name.lower()
        )
        with self.database.read() as tx:
            found = tx.execute(select(sso_providers.c.tenant).where(alike)).scalars().all()
        return str(found[0]) if len(found) == 1 else name

    def with_secret(self, tenant: str) -> tuple[Provider, str | None]:
        """Return both from one reading, so that a secret never goes to another issuer."""
        with self.database.read() as tx:
            row = _require(tx, tenant)
        secret = row.secret and self.keyring.decrypt(row.secret)
        if row.secret and not secret:
            raise key_missing()
        return _saved(row).provider, secret

    def save(
        self, tenant: str, provider: Provider, secret: str | None, version: int | None = None
    ) -> SavedProvider:
        """Create or replace the provider. A secret of None is kept, and an empty one removed."""
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            row = _find(tx, tenant)
            require_version("single sign-on setting", row.version if row else 0, version)
            earlier = _saved(row).provider if row else provider
            stored = row.secret if row and secret is None else None
            if stored and earlier.issuer != provider.issuer:
                raise InvalidRequest(
                    "The issuer has changed, so give the client secret again.",
                    code="secret_required",
                )
            if secret:
                stored = encrypt_new(tx, self.keyring, secret)
            values = {"settings": provider.to_json(), "secret": stored}
            if row:
                its_row = update(sso_providers).where(sso_providers.c.tenant == tenant)
                tx.execute(its_row, values | {"version": row.version + 1})
            else:
                tx.execute(insert(sso_providers), values | {"tenant": tenant, "version": 1})
            if not provider.still_grants(earlier):
                _end_sessions(tx, tenant, users.c.issuer.is_not(None))
            return _saved(_require(tx, tenant))

    def delete(self, tenant: str) -> None:
        """Delete the provider, and end the sessions of all who signed in with it."""
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            _require(tx, tenant)
            for table in (sso_providers, sso_attempts):
                tx.execute(delete(table).where(table.c.tenant == tenant))
            _end_sessions(tx, tenant, users.c.issuer.is_not(None))

    def confirm_session(self, tenant: str, used: Provider, session: str) -> bool:
        """Give a new session its short life, or return False if `used` no longer holds.

        This takes the lock of `save` and `delete`, so a change either shows here or ends it later.
        """
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            its_row = update(sessions).where(sessions.c.digest == digest(session))
            tx.execute(its_row, {"expires_at": tx.now + SSO_SESSION_LASTS})
            row = _find(tx, tenant)
        return row is not None and _saved(row).provider.still_grants(used)

    def sign_out(self, tenant: str, issuer: str, subject: str) -> str | None:
        """End a person's sessions, and return their user's id if they have one."""
        person = (users.c.issuer == issuer) & (users.c.subject == subject)
        with self.database.write() as tx:
            _end_sessions(tx, tenant, person)
            return tx.execute(select(users.c.id).where(users.c.tenant == tenant, person)).scalar()


class Attempts(Queries):
    def add(self, secret: str, attempt: Attempt) -> None:
        """Keep an attempt. Anyone can begin one, so the oldest go when a tenant has too many."""
        its_own, expires_at = sso_attempts.c.tenant == attempt.tenant, sso_attempts.c.expires_at
        newest = select(expires_at).where(its_own).order_by(expires_at.desc())
        with self.database.write() as tx:
            surplus = tx.execute(newest.offset(MAX_ATTEMPTS_A_TENANT - 1).limit(1)).scalar()
            until = max(tx.now, surplus or tx.now)
            tx.execute(delete(sso_attempts).where(its_own, expires_at <= until))
            row = {"digest": digest(secret), "tenant": attempt.tenant, "details": vars(attempt)}
            tx.execute(insert(sso_attempts), row | {"expires_at": tx.now + ATTEMPT_LASTS})

    def take(self, secret: str) -> Attempt | None:
        """Remove and return an attempt that has not expired. Only one caller gets it."""
        its_row = sso_attempts.c.digest == digest(secret)
        with self.database.read() as tx:  # A wrong guess must not take the write lock.
            if tx.execute(select(sso_attempts.c.digest).where(its_row)).first() is None:
                return None
        with self.database.write() as tx:
            row = tx.execute(delete(sso_attempts).where(its_row).returning(sso_attempts)).first()
            return Attempt(**row.details) if row and row.expires_at > tx.now else None


def _end_sessions(tx: Transaction, tenant: str, whose: ColumnElement[bool]) -> None:
    people = select(users.c.id).where(users.c.tenant == tenant, whose)
    tx.execute(delete(sessions).where(sessions.c.user.in_(people)))


def _find(tx: Transaction, tenant: str) -> rows.Row | None:
    return tx.execute(select(sso_providers).where(sso_providers.c.tenant == tenant)).first()


def _require(tx: Transaction, tenant: str) -> rows.Row:
    if row := _find(tx, tenant):
        return row
    raise NotFound("Single sign-on is not set up for this tenant.", code="sso_not_set_up")


def _saved(row: rows.Row) -> SavedProvider:
    return SavedProvider(Provider.from_json(row.settings), row.secret is not None, row.version)
