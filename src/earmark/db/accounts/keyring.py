"""The keys that encrypt stored secrets. They are kept outside the database and its backups."""

import base64
import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.domain.disks import write_durably, writing_to
from earmark.domain.errors import Unavailable

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

KEY_FILE = "secret.key"
ENCRYPTED = "fernet:"


@dataclass(frozen=True)
class Keyring:
    """Keys from the setting, then from a file. The first key encrypts, and any of them decrypts.

    An encrypted secret begins with its key's id. With no key and no file, secrets stay in clear.
    """

    given: Sequence[str] = field(default=(), repr=False)
    file: Path | None = None

    @property
    def can_encrypt(self) -> bool:
        return bool(self.given or self.file)

    def encrypt(self, secret: str) -> str:
        """Call this in a write transaction, so that no two processes create the file at once."""
        keys = self._keys()
        if not keys and self.file:
            keys = [secrets.token_hex(32)]
            with writing_to(f"the key file {self.file}"):
                write_durably(self.file, f"{keys[0]}\n")
        if not keys:
            return secret
        return _prefix(keys[0]) + _cipher(keys[0]).encrypt(secret.encode()).decode()

    def decrypt(self, stored: str) -> str | None:
        """Return the secret, or None if its key is not here or it is damaged."""
        if not stored.startswith(ENCRYPTED):
            return stored
        from cryptography.fernet import InvalidToken

        for key in self._keys():
            if stored.startswith(prefix := _prefix(key)):
                try:
                    return _cipher(key).decrypt(stored.removeprefix(prefix)).decode()
                except InvalidToken:
                    return None
        return None

    def current_prefix(self) -> str | None:
        """Return how a secret begins if the first key encrypted it."""
        return next(map(_prefix, self._keys()), None)

    def _keys(self) -> list[str]:
        # The file is read at each use, so a key that is put back works without a restart.
        if self.file is None or not self.file.exists():
            return [*self.given]
        try:
            return [*self.given, *self.file.read_text(errors="replace").split()]
        except OSError as error:
            raise Unavailable(f"Cannot read {self.file}: {error.strerror}.") from error


def _prefix(key: str) -> str:
    return f"{ENCRYPTED}{_derive(key, 'id').hex()[:12]}:"


def _cipher(key: str) -> "Fernet":
    from cryptography.fernet import Fernet  # Most commands never need it.

    return Fernet(base64.urlsafe_b64encode(_derive(key, "cipher")))


def _derive(key: str, purpose: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=32, person=purpose.encode()).digest()
