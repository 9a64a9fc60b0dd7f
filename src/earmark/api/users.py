"""Users and limits as requests and answers have them."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, JsonValue

from earmark.api.views import View
from earmark.domain.users import UserRole, UserStatus

SentLimit = Annotated[
    dict[str, JsonValue] | None,
    Field(
        description="Only calls whose metadata has, for every key, one of the values. Null is all.",
        examples=[{"queue": ["billing", "refunds"]}],
    ),
]


class UserView(View):
    id: str
    email: str | None
    name: str
    role: UserRole
    limit: dict[str, list[str]] | None
    status: UserStatus
    has_password: bool
    sso: bool = Field(description="They sign in through your identity provider.")
    version: int
    created_at: datetime
    last_sign_in_at: datetime | None


class UserLink(View):
    link: str = Field(description="Open it as `/#link=LINK`. It works once.")
    expires_at: datetime
