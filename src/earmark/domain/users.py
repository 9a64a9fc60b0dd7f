"""Users: the people who sign in to a tenant as themselves."""

import getpass
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, TypedDict

from earmark.domain.errors import InvalidRequest, Unauthorized
from earmark.domain.tenants import Role

if TYPE_CHECKING:
    from earmark.domain.limits import AccessLimit

INVITATION_LASTS = timedelta(days=7)
MAX_USERS = 10_000
MAX_EMAIL_CHARACTERS = 254
MAX_USER_NAME_CHARACTERS = 200
MIN_PASSWORD_CHARACTERS, MAX_PASSWORD_CHARACTERS = 12, 256
COMMAND = "command"

_ADDRESS = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+")


class UserRole(StrEnum):
    VIEWER = "viewer"
    EDITOR = "editor"
    ADMINISTRATOR = "administrator"

    @property
    def key_role(self) -> Role:
        """The role of a key that can do the same."""
        return {"viewer": Role.READ, "editor": Role.EDIT, "administrator": Role.WRITE}[self]


class UserStatus(StrEnum):
    INVITED = "invited"
    ACTIVE = "active"
    DISABLED = "disabled"


@dataclass(frozen=True)
class User:
    """`sso` is true for a user who signs in through the tenant's identity provider."""

    id: str
    tenant: str
    email: str | None
    name: str
    role: UserRole
    limit: dict[str, list[str]] | None
    status: UserStatus
    has_password: bool
    sso: bool
    version: int
    created_at: datetime
    last_sign_in_at: datetime | None


class UserChanges(TypedDict, total=False):
    name: str
    role: UserRole
    limit: "AccessLimit | None"
    disabled: bool


@dataclass(frozen=True)
class Invitation:
    """`link` is the secret of a one-time link that signs the user in."""

    user: User
    link: str
    expires_at: datetime


@dataclass(frozen=True)
class Author:
    """Who did something: a user, a key or a command, under the name that it has now."""

    id: str
    name: str


class WrongPassword(Unauthorized):
    """A refused sign-in. `user` is for the access log, and is never shown to the sender."""

    code = "wrong_password"

    def __init__(self, user: User | None = None) -> None:
        super().__init__(
            "The email address or the password is wrong. "
            "If you are a user of several tenants, give the tenant's name too."
        )
        self.user = user


def command_actor() -> str:
    """Return the id under which a command acts, with the system account's name if it has one."""
    try:
        account = getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return COMMAND
    return f"{COMMAND}:{account}" if re.fullmatch(r"[\w.@-]{1,64}", account) else COMMAND


def folded_email(email: str) -> str:
    return unicodedata.normalize("NFC", email.strip().lower())


def checked_email(email: str) -> str:
    folded = folded_email(email)
    fits = len(folded) <= MAX_EMAIL_CHARACTERS and folded.isprintable()
    if not (fits and _ADDRESS.fullmatch(folded)):
        raise InvalidRequest("Give one email address, such as ana@example.com.")
    return folded


def plain_name(name: str) -> str:
    """Put a name on one line, without control characters."""
    shown = (" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in name)
    return " ".join("".join(shown).split())


def checked_user_name(name: str) -> str:
    if len(name) > MAX_USER_NAME_CHARACTERS:
        raise InvalidRequest(f"A user's name has at most {MAX_USER_NAME_CHARACTERS} characters.")
    return plain_name(name)


def check_password(password: str, email: str) -> None:
    if not MIN_PASSWORD_CHARACTERS <= len(password) <= MAX_PASSWORD_CHARACTERS:
        limits = f"{MIN_PASSWORD_CHARACTERS} to {MAX_PASSWORD_CHARACTERS}"
        raise InvalidRequest(f"A password has {limits} characters.", code="weak_password")
    if len(set(password)) < 4 or folded_email(password) == email:
        message = "This password is too easy to guess. Try several unrelated words."
        raise InvalidRequest(message, code="weak_password")
