"""Users' password hashes, and the count of recent tries at each email address or user."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select, update

from earmark.db.accounts.keys import digest
from earmark.db.accounts.sessions import lock_user, start_for_user
from earmark.db.accounts.users import user_of
from earmark.db.database import Queries
from earmark.db.schema import password_attempts, sessions, users
from earmark.domain.errors import LimitReached, Unauthorized
from earmark.domain.tenants import Caller
from earmark.domain.users import User, WrongPassword

MAX_ATTEMPTS = 10
ATTEMPTS_COUNT_FOR = timedelta(minutes=15)

_ENDED = "The session has ended. Sign in again."


@dataclass(frozen=True)
class Account:
    user: User
    password_hash: str | None


class Passwords(Queries):
    def account(self, tenant: str | None, email: str) -> Account | None:
        """Find the one user with this address and a password, preferring one who is enabled."""
        query = select(users).filter_by(email=email, issuer=None)
        query = query.where(users.c.password_hash.is_not(None))
        if tenant:
            query = query.filter_by(tenant=tenant)
        with self.database.read() as tx:
            enabled = tx.execute(query.filter_by(disabled_at=None).limit(2)).all()
            found = enabled or tx.execute(query.limit(2)).all()
        return Account(user_of(found[0]), found[0].password_hash) if len(found) == 1 else None

    def of_session(self, secret: str) -> tuple[Account, bool]:
        """Return a session's account, and whether it can set a password without the old one."""
        query = select(users, sessions.c.sets_password_until).join(sessions)
        with self.database.read() as tx:
            if row := tx.execute(query.where(sessions.c.digest == digest(secret))).first():
                is_fresh = row.sets_password_until is not None and tx.now < row.sets_password_until
                return Account(user_of(row), row.password_hash), is_fresh or not row.password_hash
        raise Unauthorized(_ENDED)

    def count_attempt(self, counter: str) -> None:
        """Count a try before it is checked, so that tries sent together cannot pass the limit."""
        attempts, expires_at = password_attempts.c.attempts, password_attempts.c.expires_at
        with self.database.write() as tx:
            tx.execute(delete(password_attempts).where(expires_at <= tx.now))
            first = tx.insert(password_attempts).values(
                digest=digest(counter), attempts=1, expires_at=tx.now + ATTEMPTS_COUNT_FOR
            )
            counted = first.on_conflict_do_update(
                index_elements=["digest"], set_={"attempts": attempts + 1}
            )
            row = tx.execute(counted.returning(attempts, expires_at)).one()
            if row.attempts > MAX_ATTEMPTS:
                raise LimitReached(
                    "Too many wrong passwords. Try again later, or ask for a new link.",
                    code="too_many_attempts",
                    retry_after=(row.expires_at - tx.now).total_seconds(),
                )

    def refund_attempt(self, counter: str) -> None:
        """Take back only the right try, since the address may be another's in another tenant."""
        its_row = update(password_attempts).filter_by(digest=digest(counter))
        with self.database.write() as tx:
            tx.execute(its_row.values(attempts=password_attempts.c.attempts - 1))

    def sign_in(self, account: Account) -> tuple[Caller, str]:
        """Start a session, unless the password has changed since it was checked."""
        with self.database.write() as tx:
            if lock_user(tx, account.user.id).password_hash != account.password_hash:
                raise WrongPassword(account.user)
            return start_for_user(tx, account.user.id)

    def change(self, user: str, password_hash: str, secret: str) -> None:
        """Store a new password, and end the user's links and all sessions but this one."""
        its_own = sessions.c.digest == digest(secret)
        with self.database.write() as tx:
            lock_user(tx, user)
            used = update(sessions).where(its_own).values(sets_password_until=None)
            if not tx.execute(used).rowcount:
                raise Unauthorized(_ENDED)
            tx.execute(update(users).filter_by(id=user), {"password_hash": password_hash})
            tx.execute(delete(sessions).filter_by(user=user).where(~its_own))
