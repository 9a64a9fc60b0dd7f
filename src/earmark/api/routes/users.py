"""A tenant's users."""

from typing import cast

from pydantic import Field

from earmark.api.access import CurrentCaller, TenantName, admin_router
from earmark.api.problems import documented
from earmark.api.requests import Sent, Versioned
from earmark.api.service import Services
from earmark.api.users import SentLimit, UserLink, UserView
from earmark.api.views import Cursor, Limit, Page
from earmark.domain.limits import AccessLimit
from earmark.domain.users import (
    MAX_EMAIL_CHARACTERS,
    MAX_USER_NAME_CHARACTERS,
    UserChanges,
    UserRole,
)

router = admin_router("users")


class UserFields(Sent):
    name: str = Field("", max_length=MAX_USER_NAME_CHARACTERS)
    role: UserRole = UserRole.VIEWER
    limit: SentLimit = None


class NewUser(UserFields):
    email: str = Field(max_length=MAX_EMAIL_CHARACTERS, examples=["ana@example.com"])


class UserUpdate(UserFields, Versioned):
    """A field that is left out stays as it is."""

    disabled: bool = Field(False, description="Disabling ends the user's sessions and links.")

    def changes(self) -> UserChanges:
        changes = cast(UserChanges, self.model_dump(exclude_unset=True, exclude={"version"}))
        if "limit" in changes:
            changes["limit"] = AccessLimit.from_json(self.limit)
        return changes


class InvitedUser(UserLink):
    user: UserView


@router.get("/users")
def list_users(
    service: Services, tenant: TenantName, cursor: Cursor = None, limit: Limit = 100
) -> Page[UserView]:
    """List the users, oldest first, including those who are disabled."""
    return Page[UserView].of(service.users.page(tenant, after=cursor, limit=limit + 1), limit)


@router.post("/users", status_code=201, responses=documented(409))
def invite_user(new: NewUser, service: Services, tenant: TenantName) -> InvitedUser:
    """Create a user, and a link that you pass on to them. No email is sent."""
    limit = AccessLimit.from_json(new.limit)
    invitation = service.users.invite(tenant, new.email, new.name, new.role, limit)
    return InvitedUser.model_validate(invitation)


@router.get("/users/{id}", responses=documented(404))
def get_user(id: str, service: Services, tenant: TenantName) -> UserView:
    return UserView.model_validate(service.users.get(tenant, id))


@router.patch("/users/{id}", responses=documented(404, 409))
def update_user(
    id: str, sent: UserUpdate, service: Services, tenant: TenantName, caller: CurrentCaller
) -> UserView:
    """Change, disable or enable a user. It holds from their next request."""
    user = service.users.update(tenant, id, sent.changes(), sent.version, caller.user)
    return UserView.model_validate(user)


@router.post("/users/{id}/links", status_code=201, responses=documented(404, 409))
def create_user_link(id: str, service: Services, tenant: TenantName) -> UserLink:
    """Create a link with which the user can sign in and set a password. Earlier links stop."""
    return UserLink.model_validate(service.users.link(tenant, id))
