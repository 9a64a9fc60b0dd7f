"""Managing API keys, identifying callers, and signing browsers in and out."""

from earmark.accounts.passwords import PasswordAccess
from earmark.db import Store
from earmark.domain.errors import Unauthorized
from earmark.domain.tenants import Caller


class Access:
    def __init__(self, store: Store) -> None:
        self._keys = keys = store.keys
        self._sessions = store.sessions
        self.create_key, self.list_keys, self.revoke_key = keys.create, keys.all, keys.revoke
        self.passwords = PasswordAccess(store)
        self._reserve = store.reserve  # A full disk may have to be cleared from the browser.

    def sign_in(self, key: str) -> str:
        return self._reserve.run(self._sessions.start, key)

    def sign_out(self, secret: str) -> Caller | None:
        """End a session and return whose it was, or None if it had ended already."""
        if caller := self._sessions.identify(secret):  # A made-up cookie takes no write lock.
            self._reserve.run(self._sessions.end, secret)
        return caller

    def redeem_link(self, link: str) -> tuple[Caller, str]:
        return self._reserve.run(self._sessions.redeem, link)

    def identify_key(self, secret: str) -> Caller:
        if caller := self._keys.identify(secret):
            return caller
        raise Unauthorized("The API key is unknown or revoked.")

    def identify_session(self, secret: str) -> Caller:
        if caller := self._sessions.identify(secret):
            return caller
        raise Unauthorized("The session has ended. Sign in again.")
