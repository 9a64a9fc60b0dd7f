"""`earmark tenant`"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from earmark.cli.common import JsonOption, counted, open_app, say, show, show_json, show_table
from earmark.cli.keys import show_secret
from earmark.cli.profiles import warn_of_unpriced
from earmark.cli.usage import stored
from earmark.domain.access_log import Action
from earmark.domain.errors import InvalidRequest
from earmark.domain.tenants import Tenant, TenantChanges
from earmark.domain.usage import Quota, StorageQuota

app = typer.Typer(no_args_is_help=True, help="Create, limit, suspend, export and erase tenants.")


def _limit_option(meaning: str) -> Any:
    return typer.Option(metavar="N|none", help=meaning)


Name = Annotated[str, typer.Argument(metavar="NAME", help="The tenant's name.")]
Weight = Annotated[
    float | None, typer.Option(metavar="W", help="Its share of the workers. At first 1.")
]
MaxRunning = Annotated[str | None, _limit_option("Jobs running at once.")]
MaxQueued = Annotated[str | None, _limit_option("Jobs waiting at once.")]
MonthlyMinutes = Annotated[str | None, _limit_option("Minutes of audio in a UTC month.")]
RequestsPerMinute = Annotated[str | None, _limit_option("HTTP requests, for all its keys.")]
AudioDays = Annotated[str | None, _limit_option("Delete audio this long after its jobs ended.")]
TextDays = Annotated[str | None, _limit_option("Erase a job this long after it ended.")]
MaxStorage = Annotated[
    str | None,
    typer.Option("--max-storage", metavar="SIZE|none", help="Stored audio, such as 50GB."),
]
ModelPrices = Annotated[
    str | None,
    typer.Option(
        metavar="LIST|none",
        help="Prices a minute, such as small=0.006,turbo=0.02. Other models are then refused.",
    ),
]


@app.command()
def create(
    context: typer.Context,
    name: Name,
    weight: Weight = None,
    max_running: MaxRunning = None,
    max_queued: MaxQueued = None,
    monthly_minutes: MonthlyMinutes = None,
    requests_per_minute: RequestsPerMinute = None,
    audio_days: AudioDays = None,
    text_days: TextDays = None,
    max_stored_bytes: MaxStorage = None,
    model_prices: ModelPrices = None,
    as_json: JsonOption = False,
) -> None:
    """Create a tenant and its first key. It has no limits but those given."""
    limits = _changes(context)
    with open_app() as earmark:
        secret = earmark.tenants.create(name, limits)
        earmark.access_log.command(name, Action.CHANGED_SETTINGS, "create_tenant")
        warn_of_unpriced(earmark, name)
    if as_json:
        show_json({"tenant": name, "api_key": secret})
    else:
        show_secret(f"Created the tenant {name}.", secret)


@app.command("list")
def list_tenants(as_json: JsonOption = False) -> None:
    """List tenants, with what each uses and its limits."""
    with open_app() as earmark:
        _show(earmark.tenants.with_quotas(), as_json)


@app.command()
def update(
    context: typer.Context,
    name: Name,
    weight: Weight = None,
    max_running: MaxRunning = None,
    max_queued: MaxQueued = None,
    monthly_minutes: MonthlyMinutes = None,
    requests_per_minute: RequestsPerMinute = None,
    audio_days: AudioDays = None,
    text_days: TextDays = None,
    max_stored_bytes: MaxStorage = None,
    model_prices: ModelPrices = None,
    as_json: JsonOption = False,
) -> None:
    """Change the limits given, at once. `none` lifts one."""
    if not (changes := _changes(context)):
        raise InvalidRequest("Give a limit to change, such as --max-running 4.")
    _update(name, changes, as_json)


@app.command()
def suspend(name: Name, as_json: JsonOption = False) -> None:
    """Refuse a tenant's submissions and hold its queue. It can still read."""
    _update(name, {"suspended": True}, as_json)


@app.command()
def resume(name: Name, as_json: JsonOption = False) -> None:
    """End a suspension."""
    _update(name, {"suspended": False}, as_json)


@app.command()
def export(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="ZIP", help="A file that does not exist yet.")],
) -> None:
    """Write a tenant's audio, transcripts, revisions, submissions and ledger to a ZIP file."""
    from earmark.accounts.export import export_tenant

    with open_app() as earmark:
        done = export_tenant(
            earmark.store, earmark.recordings, earmark.encoder.audio_now, name, file
        )
        earmark.access_log.command(name, Action.EXPORTED, "export_tenant", jobs=done.jobs)
    show(
        f"Wrote {counted(done.jobs, 'job')} and {counted(done.recordings, 'recording')} to {file}."
    )
    for recording, why in done.unreadable.items():
        say(f"The audio of {recording} is left out. {why}")
    if done.unreadable:
        raise typer.Exit(1)


@app.command()
def erase(
    name: Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Erase all that a tenant has but its bill, for good. If it is cut off, run it again."""
    with open_app() as earmark:
        earmark.tenants.get(name)
        if not yes:
            typer.confirm(f"Erase every recording and transcript of {name}?", abort=True, err=True)
        earmark.eraser.tenant(name)
    show(f"Erased the tenant {name}. It is suspended, and its ledger stays.")


def _update(name: str, changes: TenantChanges, as_json: bool) -> None:
    with open_app() as earmark:
        earmark.tenants.create_if_local(name)
        _show([earmark.tenants.update(name, changes)], as_json)
        earmark.access_log.command(name, Action.CHANGED_SETTINGS, "update_tenant")
        warn_of_unpriced(earmark, name)


def _changes(context: typer.Context) -> TenantChanges:
    """Collect the command's options that were given and that name a tenant's setting."""
    given = {
        name: value if name == "weight" else _limit(name, value)
        for name, value in context.params.items()
        if name in TenantChanges.__annotations__ and value is not None
    }
    return cast(TenantChanges, given)


def _limit(name: str, text: str) -> int | dict[str, str] | None:
    if text.strip().lower() == "none":
        return None
    if name == "max_stored_bytes":
        return _size(text)
    if name == "model_prices":
        return _prices(text)
    try:
        return int(text)
    except ValueError:
        option = name.replace("_", "-")
        raise InvalidRequest(f"--{option} takes a whole number in digits, or none.") from None


def _size(text: str) -> int:
    from pydantic import ByteSize, TypeAdapter

    # Pydantic reads only the start of the text, so it would take 1,5GB for one byte.
    if re.fullmatch(r"[0-9]{1,19}(\.[0-9]+)? ?([kmgtp]i?)?b?", text.strip(), re.IGNORECASE):
        with suppress(ValueError):
            return int(TypeAdapter(ByteSize).validate_python(text.strip()))
    raise InvalidRequest("--max-storage takes a size such as 500MB, 50GB or 1.5TiB, or none.")


def _prices(text: str) -> dict[str, str]:
    pairs = [part.strip().rpartition("=") for part in text.split(",")]
    prices = {model.strip(): price for model, _, price in pairs}
    if "" in prices or len(prices) < len(pairs):
        raise InvalidRequest("--model-prices takes each model once, as in small=0.006,turbo=0.02.")
    return prices


def _show(tenants: list[tuple[Tenant, Quota, StorageQuota]], as_json: bool) -> None:
    if as_json:
        for tenant, quota, storage in tenants:
            show_json(vars(tenant) | {"quota": quota, "storage": storage})
    elif tenants:
        limits = ("Weight", "Running", "Queued", "Minutes", "Requests", "Keeps", "Stored")
        show_table(("Tenant", "State", *limits), (_row(*each) for each in tenants))
        for tenant, *_ in tenants:
            if prices := ", ".join(map("=".join, (tenant.model_prices or {}).items())):
                show(f"Prices a minute for {tenant.name}: {prices}")
    else:
        show("No tenants.")


def _row(tenant: Tenant, quota: Quota, storage: StorageQuota) -> tuple[object, ...]:
    minutes, rate = (quota.used_seconds + quota.reserved_seconds) / 60, tenant.requests_per_minute
    kept = {"audio": tenant.audio_days, "text": tenant.text_days}
    return (
        tenant.name,
        "erasing" if tenant.erasing else "suspended" if tenant.suspended else "active",
        f"{tenant.weight:g}",
        _out_of(f"{tenant.running:,}", tenant.max_running),
        _out_of(f"{tenant.queued:,}", tenant.max_queued),
        _out_of(f"{minutes:,.1f}", tenant.monthly_minutes),
        "any" if rate is None else f"{rate:,}/min",
        ", ".join(f"{what} {days} d" for what, days in kept.items() if days is not None) or "all",
        stored(storage),
    )


def _out_of(used: str, limit: int | None) -> str:
    return used if limit is None else f"{used} of {limit:,}"
