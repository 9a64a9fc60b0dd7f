"""`earmark user`"""

from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli.common import JsonOption, moment, open_app, say, show, show_json, show_table
from earmark.cli.keys import DEFAULT_SERVER, LimitOption, ServerOption, limit_text, link_address
from earmark.domain.access_log import Action
from earmark.domain.errors import InvalidRequest
from earmark.domain.limits import AccessLimit
from earmark.domain.users import Invitation, User, UserChanges, UserRole

if TYPE_CHECKING:
    from earmark.app import App

app = typer.Typer(no_args_is_help=True, help="Invite users, and change what they can do.")

Tenant = Annotated[str, typer.Argument(metavar="TENANT", help="A tenant's name.")]
Who = Annotated[str, typer.Argument(metavar="USER", help="A user's email address or id.")]
Name = Annotated[str | None, typer.Option(metavar="TEXT", help="The name that others see.")]
_ROLE = typer.Option(case_sensitive=False, help="What they can do.")


@app.command()
def invite(
    tenant: Tenant,
    email: Annotated[str, typer.Argument(metavar="EMAIL", help="What they sign in with.")],
    name: Name = None,
    role: Annotated[UserRole, _ROLE] = UserRole.VIEWER,
    limit: LimitOption = None,
    server: ServerOption = DEFAULT_SERVER,
    as_json: JsonOption = False,
) -> None:
    """Create a user, and print the one-time link to pass on to them. No email is sent."""
    from earmark.client.connection import checked_url

    url, allowed = checked_url(server), AccessLimit.from_pairs(limit or [])
    with open_app() as earmark:
        earmark.tenants.create_if_local(tenant)
        invitation = earmark.users.invite(tenant, email, name or "", role, allowed)
        _record(earmark, "invite_user", invitation.user)
    _show_link(f"Invited {_described(invitation.user)}.", invitation, url, as_json)


@app.command()
def link(
    tenant: Tenant, user: Who, server: ServerOption = DEFAULT_SERVER, as_json: JsonOption = False
) -> None:
    """Print a new link, with which a user can sign in and set a password. Earlier links stop."""
    from earmark.client.connection import checked_url

    url = checked_url(server)
    with open_app() as earmark:
        invitation = earmark.users.link(tenant, earmark.users.find(tenant, user).id)
        _record(earmark, "create_user_link", invitation.user)
    _show_link(f"Made a new link for {invitation.user.email}.", invitation, url, as_json)


@app.command("list")
def list_users(tenant: Tenant, as_json: JsonOption = False) -> None:
    """List a tenant's users, including those who are disabled."""
    with open_app() as earmark:
        earmark.tenants.create_if_local(tenant)
        users = earmark.users.page(tenant)
    if as_json:
        for user in users:
            show_json(user)
    elif users:
        headers = ("User", "Email", "Name", "Role", "Limit", "Status", "Last sign-in")
        show_table(headers, map(_row, users))
    else:
        show("No users.")


@app.command()
def update(
    tenant: Tenant,
    user: Who,
    name: Name = None,
    role: Annotated[UserRole | None, _ROLE] = None,
    limit: LimitOption = None,
    no_limit: Annotated[bool, typer.Option("--no-limit", help="Let them see all calls.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Change a user's name or role, or replace their limit. It holds from their next request."""
    if limit and no_limit:
        raise InvalidRequest("Give either --limit or --no-limit.")
    changes: UserChanges = {}
    if name is not None:
        changes["name"] = name
    if role:
        changes["role"] = role
    if limit or no_limit:
        changes["limit"] = AccessLimit.from_pairs(limit or [])
    if not changes:
        raise InvalidRequest("Say what to change, with --name, --role, --limit or --no-limit.")
    _change(tenant, user, changes, "Updated", as_json)


@app.command()
def disable(tenant: Tenant, user: Who, as_json: JsonOption = False) -> None:
    """Disable a user. Their sessions and links end at once."""
    _change(tenant, user, {"disabled": True}, "Disabled", as_json)


@app.command()
def enable(tenant: Tenant, user: Who, as_json: JsonOption = False) -> None:
    """Let a disabled user sign in again."""
    _change(tenant, user, {"disabled": False}, "Enabled", as_json)


def _change(tenant: str, who: str, changes: UserChanges, done: str, as_json: bool) -> None:
    with open_app() as earmark:
        user = earmark.users.update(tenant, earmark.users.find(tenant, who).id, changes)
        _record(earmark, "update_user", user)
        keys = earmark.access.list_keys(tenant, revoked=False)
    if as_json:
        show_json(user)
    else:
        show(f"{done} {_described(user)}.")
    if changes.get("disabled") and (theirs := [k.id for k in keys if k.created_by == user.id]):
        say(f"The keys that they created work until you revoke them: {', '.join(theirs)}", "yellow")


def _record(earmark: "App", operation: str, user: User) -> None:
    earmark.access_log.command(
        user.tenant,
        Action.CHANGED_SETTINGS,
        operation,
        target=user.id,
        role=user.role.value,
        status=user.status.value,
        limited=user.limit is not None,
    )


def _show_link(news: str, invitation: Invitation, url: str, as_json: bool) -> None:
    address = link_address(url, invitation.link)
    if as_json:
        show_json(vars(invitation) | {"url": address})
        return
    if url == DEFAULT_SERVER:
        say("For a link that opens on other machines, give --server or set EARMARK_SERVER.")
    say(f"{news} The link works once, until {moment(invitation.expires_at)}:")
    show(address)


def _described(user: User) -> str:
    calls = f"calls with {limit_text(user.limit)}" if user.limit else "all calls"
    return f"{user.email or user.id} ({user.role}, {calls})"


def _row(user: User) -> tuple[object, ...]:
    status = f"{user.status} (SSO)" if user.sso else user.status
    access = user.role, limit_text(user.limit), status
    return user.id, user.email, user.name, *access, moment(user.last_sign_in_at)
