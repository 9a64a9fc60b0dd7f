"""`earmark sso`"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from earmark.cli.common import JsonOption, open_app, show, show_json, show_table
from earmark.cli.keys import limit_text
from earmark.domain.access_log import Action
from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.sso import CALLBACK_PATH, DEFAULT_SCOPES, Provider, SavedProvider
from earmark.domain.users import UserRole

SECRET_VARIABLE = "EARMARK_SSO_CLIENT_SECRET"
_MAX_SECRET_BYTES = 1 << 16

app = typer.Typer(no_args_is_help=True, help="Set up single sign-on by OpenID Connect.")

Tenant = Annotated[str, typer.Argument(metavar="TENANT", help="A tenant's name.")]


def _members(role: str) -> Any:
    return typer.Option(metavar="GROUP", help=f"Its members are {role}. Repeat it for more.")


@app.command("show")
def show_sso(tenant: Tenant, as_json: JsonOption = False) -> None:
    """Show a tenant's identity provider, without its secret."""
    with open_app() as earmark:
        _show(earmark.sso.get(tenant), as_json)


@app.command("set")
def set_sso(
    tenant: Tenant,
    issuer: Annotated[str | None, typer.Option(metavar="URL", help="The provider's.")] = None,
    client_id: Annotated[str | None, typer.Option(metavar="ID", help="earmark's, there.")] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="earmark's address in people's browsers.")
    ] = None,
    secret_file: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help=f"Holds the client secret. Or set {SECRET_VARIABLE}."),
    ] = None,
    ask_secret: Annotated[bool, typer.Option("--ask-secret", help="Prompt for it.")] = False,
    no_secret: Annotated[bool, typer.Option("--no-secret", help="Remove it.")] = False,
    scopes: Annotated[
        str | None, typer.Option(metavar="LIST", help="At first openid,profile,email.")
    ] = None,
    groups_claim: Annotated[
        str | None, typer.Option(metavar="NAME", help="At first groups.")
    ] = None,
    administrator: Annotated[list[str] | None, _members("administrators")] = None,
    editor: Annotated[list[str] | None, _members("editors")] = None,
    viewer: Annotated[list[str] | None, _members("viewers")] = None,
    limit: Annotated[
        list[str] | None,
        typer.Option(metavar="GROUP:KEY=VALUE", help="The group sees only such calls."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Set the identity provider. What you leave out stays, but any group replaces all groups."""
    roles = {
        UserRole.ADMINISTRATOR: administrator,
        UserRole.EDITOR: editor,
        UserRole.VIEWER: viewer,
    }
    given = {
        "issuer": issuer,
        "client_id": client_id,
        "redirect_uri": server and server.strip().rstrip("/") + CALLBACK_PATH,
        "scopes": None if scopes is None else [scopes],
        "groups_claim": groups_claim,
        "groups": _groups(roles, limit or []) or None,
    }
    secret = _secret(secret_file, ask_secret, no_secret)
    with open_app() as earmark:
        earmark.tenants.create_if_local(tenant)
        try:
            settings = earmark.sso.get(tenant).to_json()
        except NotFound:
            if not (issuer and client_id and server):
                raise InvalidRequest("At first, give --issuer, --client-id and --server.") from None
            settings = {"scopes": DEFAULT_SCOPES, "groups_claim": "groups", "groups": []}
        settings |= {name: value for name, value in given.items() if value is not None}
        provider = Provider.from_json(settings)
        saved = earmark.sso.save(tenant, provider, secret, settings.get("version", 0))
        earmark.access_log.command(
            tenant, Action.CHANGED_SETTINGS, "set_sso", version=saved.version
        )
    _show(saved, as_json)


@app.command()
def remove(tenant: Tenant) -> None:
    """Remove the identity provider, and end the sessions of all who signed in with it."""
    with open_app() as earmark:
        earmark.sso.delete(tenant)
        earmark.access_log.command(tenant, Action.CHANGED_SETTINGS, "delete_sso")
    show(f"Removed single sign-on for {tenant}.")


def _groups(roles: Mapping[UserRole, list[str] | None], limits: Sequence[str]) -> list[Any]:
    named = [(group.strip(), role) for role, groups in roles.items() for group in groups or ()]
    allowed: dict[str, dict[str, list[str]]] = {}
    for limit in limits:
        # A group's name may itself hold a colon or an equals sign.
        fitting = (group for group, _ in named if limit.startswith(f"{group}:"))
        if (group := max(fitting, key=len, default=None)) is None:
            raise InvalidRequest(
                "Write --limit GROUP:KEY=VALUE, for a group that this command gives a role."
            )
        key, _, value = limit.removeprefix(f"{group}:").partition("=")
        allowed.setdefault(group, {}).setdefault(key.strip(), []).append(value.strip())
    return [{"group": group, "role": role, "limit": allowed.get(group)} for group, role in named]


def _secret(file: Path | None, ask: bool, remove: bool) -> str | None:
    if sum(map(bool, (file, ask, remove))) > 1:
        raise InvalidRequest("Give only one of --secret-file, --ask-secret and --no-secret.")
    if remove:
        return ""
    if ask:
        secret: str = typer.prompt("Client secret", hide_input=True, err=True)
    elif file:
        secret = _read(file)
    elif not (secret := os.environ.get(SECRET_VARIABLE, "")):
        return None
    if not secret.strip():
        raise InvalidRequest("The client secret is empty. To have none, give --no-secret.")
    return secret


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(_MAX_SECRET_BYTES)
        is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # As PowerShell writes it.
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except OSError as error:
        raise InvalidRequest(f"Cannot read {file}: {error.strerror}.") from error
    except UnicodeError:
        raise InvalidRequest(f"{file} is not a text file.") from None


def _show(saved: SavedProvider, as_json: bool) -> None:
    if as_json:
        show_json(saved.to_json())
        return
    provider = saved.provider
    show(f"Issuer:        {provider.issuer}")
    show(
        f"Client id:     {provider.client_id}, {'with a' if saved.has_secret else 'with no'} secret"
    )
    show(f"Redirect URI:  {provider.redirect_uri}")
    show(f"Scopes:        {' '.join(provider.scopes)}")
    show(f"Groups claim:  {provider.groups_claim}")
    groups = provider.to_json()["groups"]
    rows = ((each["group"], each["role"], limit_text(each["limit"])) for each in groups)
    show_table(("Group", "Role", "Limit"), rows)
