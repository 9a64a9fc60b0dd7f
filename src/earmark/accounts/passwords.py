"""Signing in with a password, and setting one."""

import hashlib
import hmac
import secrets
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from earmark.db import Store
from earmark.db.accounts.passwords import Account
from earmark.domain.errors import Conflict, Forbidden, LimitReached
from earmark.domain.tenants import Caller
from earmark.domain.users import UserStatus, WrongPassword, check_password, folded_email

# scrypt's N, r and p, as OWASP recommends them. A stored hash names its own, so they can rise.
COST = (2**15, 8, 3)
MAX_WAITING = 8
_MAX_MEMORY = 1 << 28


class PasswordAccess:
    """Hashes one password at a time, so that a flood of tries takes one core and few threads."""

    def __init__(self, store: Store) -> None:
        self._passwords, self._run = store.passwords, store.reserve.run
        self._places = threading.Semaphore(MAX_WAITING)
        self._hashing = threading.Lock()

    def sign_in(
        self, tenant: str | None, email: str, password: str, device: str = ""
    ) -> tuple[Caller, str]:
        """Return the caller and a session's secret. An unknown address costs the same work.

        With the user's `device_token`, tries are counted apart, so strangers cannot use them up.
        """
        email = folded_email(email)
        account = self._passwords.account(tenant and tenant.strip(), email)
        counter, stored = email, account.password_hash if account else None
        if account and hmac.compare_digest(device.encode(), _device_token(account).encode()):
            counter = _own_counter(account)
        is_right = self._verify(counter, password, stored)
        if not (account and is_right) or account.user.status is UserStatus.DISABLED:
            raise WrongPassword(account.user if account else None)
        return self._run(self._passwords.sign_in, account)

    def device_token(self, session: str) -> str:
        """Return the token for a browser that has just given or set its user's password."""
        return _device_token(self._passwords.of_session(session)[0])

    def change(self, session: str, password: str, current: str | None) -> None:
        """Set the password of a session's user, and end their other sessions."""
        account, needs_no_proof = self._passwords.of_session(session)
        if account.user.sso or not (email := account.user.email):
            raise Conflict("You sign in through single sign-on, with no password.", code="sso_user")
        check_password(password, email)
        if not needs_no_proof:
            if not current:
                raise Forbidden("Give your current password.", code="current_password_required")
            if not self._verify(_own_counter(account), current, account.password_hash):
                raise Forbidden("The current password is wrong.", code="wrong_password")
        with self._turn():
            hashed = _hash(password, secrets.token_hex(16), *COST)
        self._run(self._passwords.change, account.user.id, hashed, session)

    def _verify(self, counter: str, password: str, stored: str | None) -> bool:
        _, *cost, salt, _ = stored.split("$") if stored else ("", *map(str, COST), "none", "")
        with self._turn():
            self._run(self._passwords.count_attempt, counter)
            is_right = hmac.compare_digest(_hash(password, salt, *map(int, cost)), stored or "")
        if is_right:
            self._run(self._passwords.refund_attempt, counter)
        return is_right

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            message = "Many people are signing in. Try again in a moment."
            raise LimitReached(message, code="sign_in_busy", retry_after=2)
        try:
            with self._hashing:
                yield
        finally:
            self._places.release()


def _device_token(account: Account) -> str:
    """The stored hash is the key, so a new password ends the token. Its salt is secret."""
    return hmac.new((account.password_hash or "").encode(), b"device", "sha256").hexdigest()


def _own_counter(account: Account) -> str:
    return f"User {account.user.id}"  # No folded address has a capital, so nobody can name it.


def _hash(password: str, salt: str, n: int, r: int, p: int) -> str:
    # Keyboards differ in how they compose an accented letter.
    typed = unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
    key = hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p, maxmem=_MAX_MEMORY, dklen=32)
    return f"scrypt${n}${r}${p}${salt}${key.hex()}"
