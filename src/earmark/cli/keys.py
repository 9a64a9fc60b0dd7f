"""`earmark key`"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from earmark.cli.common import JsonOption, moment, open_app, say, show, show_json, show_table
from earmark.domain.access_log import Action
from earmark.domain.errors import InvalidRequest
from earmark.domain.limits import AccessLimit
from earmark.domain.tenants import Key, Role
from earmark.domain.users import command_actor

if TYPE_CHECKING:
    from earmark.app import App
    from earmark.db import Store

LINK_TERMS = "The link works once, within an hour"
DEFAULT_SERVER = "http://127.0.0.1:8000"

app = typer.Typer(
    no_args_is_help=True, help="Create, list and revoke API keys, and sign a browser in."
)

Owner = Annotated[str | None, typer.Argument(metavar="[TENANT]", help="A tenant's name.")]
ReadOnly = Annotated[bool, typer.Option("--read-only", help="The same as --role read.")]
Operator = Annotated[
    bool, typer.Option("--operator", help="For /v1/operator and /metrics, with no tenant.")
]
RoleOption = Annotated[
    Literal["read", "edit", "write"] | None,
    typer.Option("--role", help="What it can do. Default: write."),
]
LimitOption = Annotated[
    list[str] | None,
    typer.Option(
        "--limit", metavar="KEY=VALUE", help="Open only calls with this metadata. Repeatable."
    ),
]
ServerOption = Annotated[
    str, typer.Option(metavar="URL", envvar="EARMARK_SERVER", help="The server's address.")
]


@app.command()
def create(
    tenant: Owner = None,
    read_only: ReadOnly = False,
    operator: Operator = False,
    label: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")] = "",
    as_json: JsonOption = False,
    role: RoleOption = None,
    limit: LimitOption = None,
) -> None:
    """Create a key. Only its hash is stored, so it is shown once."""
    chosen, allowed = _role(tenant, role, read_only, operator), AccessLimit.from_pairs(limit or [])
    with open_app() as earmark:
        key, secret = _create(earmark, tenant, chosen, label, allowed)
    if as_json:
        show_json(vars(key) | {"api_key": secret})
    else:
        show_secret(f"Created {key.id} for {tenant or 'the operator'}.", secret)


@app.command()
def link(
    tenant: Owner = None,
    read_only: ReadOnly = False,
    operator: Operator = False,
    label: Annotated[str, typer.Option(metavar="TEXT", help="Who it is for.")] = "sign-in link",
    server: ServerOption = DEFAULT_SERVER,
    role: RoleOption = None,
    limit: LimitOption = None,
) -> None:
    """Print a one-time link that signs a browser in, under a new key that nobody is shown."""
    from earmark.client.connection import checked_url

    chosen, allowed = _role(tenant, role, read_only, operator), AccessLimit.from_pairs(limit or [])
    url = checked_url(server)
    with open_app() as earmark:
        key, _ = _create(earmark, tenant, chosen, label, allowed)
        address = sign_in_link(earmark.store, key, url)
    say(f"Created {key.id} for {tenant or 'the operator'}. {LINK_TERMS}:")
    show(address)


@app.command("list")
def list_keys(tenant: Owner = None, as_json: JsonOption = False) -> None:
    """List a tenant's keys, or all keys."""
    with open_app() as earmark:
        keys = earmark.access.list_keys(tenant)
    if as_json:
        for key in keys:
            show_json(key)
    elif keys:
        show_table(("Key", "Tenant", "Role", "Begins", "State", "Label", "Limit"), map(_row, keys))
    else:
        show("No keys.")


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(metavar="KEY", help="A key's id, or the key itself.")],
) -> None:
    """Revoke a key. Its next request is refused."""
    with open_app() as earmark:
        revoked = earmark.access.revoke_key(key.strip())
        _record(earmark, "revoke_key", revoked)
    show(f"Revoked {revoked.id}.")


def show_secret(news: str, secret: str) -> None:
    """Print only the key on standard output, so that a shell can capture it."""
    say(f"{news} The key is shown only this once:")
    show(secret)


def sign_in_link(store: "Store", key: Key, url: str) -> str:
    return link_address(url, store.reserve.run(store.sessions.link, key.id))


def _create(
    earmark: "App", tenant: str | None, role: Role, label: str, limit: AccessLimit | None
) -> tuple[Key, str]:
    earmark.tenants.create_if_local(tenant)
    key, secret = earmark.access.create_key(
        tenant, role, label, limit=limit, created_by=command_actor()
    )
    _record(earmark, "create_key", key)
    return key, secret


def _record(earmark: "App", operation: str, key: Key) -> None:
    facts = {"target": key.id, "role": key.role.value}
    earmark.access_log.command(key.tenant, Action.CHANGED_SETTINGS, operation, **facts)


def link_address(url: str, link: str) -> str:
    return f"{url}/#link={link}"


def limit_text(limit: Mapping[str, Sequence[str]] | None) -> str:
    return " and ".join(f"{key}={' or '.join(values)}" for key, values in (limit or {}).items())


def _role(tenant: str | None, role: str | None, read_only: bool, operator: bool) -> Role:
    if (tenant is None) != operator:
        raise InvalidRequest("Give either a tenant's name or --operator.")
    if operator and read_only:
        raise InvalidRequest("An operator's key cannot be read-only.")
    if role and (operator or read_only):
        raise InvalidRequest("Give only one of --role, --read-only and --operator.")
    return Role.OPERATOR if operator else Role.READ if read_only else Role(role or Role.WRITE)


def _row(key: Key) -> tuple[object, ...]:
    state = f"revoked {moment(key.revoked_at)}" if key.revoked_at else "active"
    return key.id, key.tenant, key.role, key.hint, state, key.label, limit_text(key.limit)
