"""`earmark key`"""

from typing import Annotated

import typer

from earmark.cli.common import JsonOption, moment, open_app, say, show, show_json, show_table
from earmark.domain.errors import InvalidRequest
from earmark.domain.tenants import LOCAL_TENANT, Key, Role

app = typer.Typer(no_args_is_help=True, help="Create, list and revoke API keys.")

Owner = Annotated[str | None, typer.Argument(metavar="[TENANT]", help="A tenant's name.")]


@app.command()
def create(
    tenant: Owner = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="It may only GET.")] = False,
    operator: Annotated[
        bool, typer.Option("--operator", help="For /v1/operator and /metrics, with no tenant.")
    ] = False,
    label: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Create a key. Only its hash is stored, so it is shown once."""
    if (tenant is None) != operator:
        raise InvalidRequest("Give either a tenant's name or --operator.")
    if operator and read_only:
        raise InvalidRequest("An operator's key cannot be read-only.")
    role = Role.OPERATOR if operator else Role.READ if read_only else Role.WRITE
    with open_app() as earmark:
        if tenant == LOCAL_TENANT:
            earmark.store.tenants.ensure(tenant)
        key, secret = earmark.store.keys.create(tenant, role, label)
    if as_json:
        show_json(vars(key) | {"api_key": secret})
    else:
        show_secret(f"Created {key.id} for {tenant or 'the operator'}.", secret)


@app.command("list")
def list_keys(tenant: Owner = None, as_json: JsonOption = False) -> None:
    """List a tenant's keys, or all keys."""
    with open_app() as earmark:
        keys = earmark.store.keys.all(tenant)
    if as_json:
        for key in keys:
            show_json(key)
    elif keys:
        show_table(("Key", "Tenant", "Role", "Begins", "State", "Label"), map(_row, keys))
    else:
        show("No keys.")


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(metavar="KEY", help="A key's id, or the key itself.")],
) -> None:
    """Revoke a key. Its next request is refused."""
    with open_app() as earmark:
        show(f"Revoked {earmark.store.keys.revoke(key.strip()).id}.")


def show_secret(news: str, secret: str) -> None:
    """Standard output gets the key alone, for a shell to capture."""
    say(f"{news} The key is shown only this once:")
    show(secret)


def _row(key: Key) -> tuple[object, ...]:
    state = f"revoked {moment(key.revoked_at)}" if key.revoked_at else "active"
    return key.id, key.tenant, key.role, key.hint, state, key.label
