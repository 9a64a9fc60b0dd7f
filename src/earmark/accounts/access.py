"""Managing API keys, identifying callers, and signing browsers in and out."""

from earmark.db import Store
from earmark.domain.errors import Unauthorized
from earmark.domain.tenants import Caller


class Access:
    def __init__(self, store: Store) -> None:
        self._keys, self._sessions = keys, sessions = store.keys, store.sessions
        self.create_key, self.list_keys, self.revoke_key = keys.create, keys.all, keys.revoke
        self.sign_in, self.sign_out = sessions.start, sessions.end
        self.redeem_link = sessions.redeem

    def identify_key(self, secret: str) -> Caller:
        if caller := self._keys.identify(secret):
            return caller
        raise Unauthorized("The API key is unknown or revoked.")

    def identify_session(self, secret: str) -> Caller:
        if caller := self._sessions.identify(secret):
            return caller
        raise Unauthorized("The session has ended. Sign in again.")
