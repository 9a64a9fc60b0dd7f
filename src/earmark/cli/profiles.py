"""`earmark profile`"""

from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli import flags
from earmark.cli.common import JsonOption, TenantOption, open_app, say, show_json, show_table
from earmark.domain.access_log import Action
from earmark.domain.errors import InvalidRequest
from earmark.domain.options import DEFAULT_PROFILE, REMOTE, Options, Profile
from earmark.domain.tenants import LOCAL_TENANT
from earmark.domain.usage import parse_price

if TYPE_CHECKING:
    from earmark.app import App

app = typer.Typer(no_args_is_help=True, help="Set a tenant's profiles, providers and prices.")


@app.command("list")
def list_profiles(tenant: TenantOption = LOCAL_TENANT, as_json: JsonOption = False) -> None:
    """List a tenant's profiles."""
    with open_app() as earmark:
        earmark.require_tenant(tenant)
        _show(earmark.profiles.all(tenant), as_json)


@app.command("set")
def set_profile(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="The profile.")] = DEFAULT_PROFILE,
    tenant: TenantOption = LOCAL_TENANT,
    price: Annotated[
        str | None,
        typer.Option("--price-per-minute", metavar="DECIMAL|none", help="Such as 0.006."),
    ] = None,
    provider: Annotated[
        str | None,
        typer.Option(metavar="NAME|none", help="One of EARMARK_PROVIDERS, to do the work."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="An allowed model, or the provider's.")
    ] = None,
    language: flags.Language = None,
    channels: flags.Channels = None,
    glossary: flags.Glossary = None,
    words: flags.Words = None,
    mask_cards: Annotated[
        bool | None,
        typer.Option("--mask-cards/--no-mask-cards", help="Mask payment card numbers in the text."),
    ] = None,
    redact: flags.Redact = None,
    diarize: flags.Diarize = None,
    num_speakers: flags.NumSpeakers = None,
    revision: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1_000_000, help="Raise it to transcribe again."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Create or change a profile. What is not given stays; earlier jobs keep what they had."""
    from earmark.accounts.profiles import Choices
    from earmark.jobs.options import kinds_given, listed

    terms = None if glossary is None else listed(glossary)
    choices = Choices(
        None,
        language,
        channels,
        terms,
        words,
        revision,
        mask_cards,
        diarize,
        num_speakers,
        kinds_given(redact),
    )

    def edit(profile: Profile) -> Profile:
        options = choices.applied_to(_with_engine(earmark, profile.options, provider, model))
        return Profile(options, name, profile.price_per_minute if price is None else _price(price))

    with open_app() as earmark:
        earmark.tenants.create_if_local(tenant)
        changed = earmark.profiles.change(tenant, name, edit)
        earmark.access_log.command(tenant, Action.CHANGED_SETTINGS, "revise_profile", target=name)
        _show([changed], as_json)
        if price is not None and changed.price_per_minute != _price(price):
            say(f"The tenant {tenant} has prices by model, which apply instead of this price.")
        if name == DEFAULT_PROFILE and not changed.is_default:
            default = earmark.profiles.default(tenant).name
            say(f"Files that name no profile use {default}, which has not changed.")
        warn_of_unpriced(earmark, tenant)


@app.command("default")
def default_profile(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Leave it out to see the default.")
    ] = None,
    tenant: TenantOption = LOCAL_TENANT,
    as_json: JsonOption = False,
) -> None:
    """Choose the profile that applies wherever none is named."""
    with open_app() as earmark:
        earmark.require_tenant(tenant)
        before = earmark.profiles.get(tenant, earmark.profiles.default(tenant).name)
        if name is None:
            _show([before], as_json)
            return
        earmark.tenants.create_if_local(tenant)
        earmark.profiles.make_default(tenant, name)
        earmark.access_log.command(
            tenant, Action.CHANGED_SETTINGS, "set_default_profile", target=name
        )
        _show([chosen := earmark.profiles.get(tenant, name)], as_json)
        if chosen.options != before.options:
            say("Its options differ from the last default's, so a file sent again is a new job.")


def warn_of_unpriced(earmark: "App", tenant: str) -> None:
    for profile in earmark.profiles.unpriced(tenant):
        model = profile.options.model
        say(f"The profile {profile.name} is refused until its model, {model}, has a price.")


def _with_engine(earmark: "App", old: Options, provider: str | None, model: str | None) -> Options:
    if provider is None and model is None:
        return old
    provider = old.provider if provider is None else provider
    if provider is None or provider.lower() == "none":
        if model is None and old.provider is None:
            return old
        wanted = earmark.profiles.allowed_models[0] if model is None else model
        return replace(old, engine=Options.engine, model=earmark.profiles.allowed(wanted))
    if provider not in earmark.settings.providers:
        known = ", ".join(earmark.settings.providers) or "none"
        raise InvalidRequest(f"There is no provider {provider}. EARMARK_PROVIDERS has: {known}.")
    if model is None and provider == old.provider:
        return old
    if not model or not model.strip():
        raise InvalidRequest("Give the provider's name for its model, such as --model whisper-1.")
    return replace(old, engine=REMOTE + provider, model=model.strip())


def _price(text: str) -> Decimal | None:
    return None if text.strip().lower() == "none" else parse_price(text)


def _show(profiles: list[Profile], as_json: bool) -> None:
    if not as_json:
        headings = ("Profile", "Default", "Revision", "Price a minute", "Options")
        show_table(headings, map(_row, profiles))
        return
    for profile in profiles:
        known_by = {"name": profile.name, "id": profile.options.digest}
        state = {"version": profile.version, "is_default": profile.is_default}
        price = {"price_per_minute": _shown_price(profile)}
        show_json(known_by | vars(profile.options) | price | state)


def _row(profile: Profile) -> tuple[object, ...]:
    options = ", ".join(f"{name} {value}" for name, value in profile.options.to_json().items())
    default = "yes" if profile.is_default else ""
    return profile.name, default, profile.options.digest, _shown_price(profile), options


def _shown_price(profile: Profile) -> str | None:
    return None if profile.price_per_minute is None else format(profile.price_per_minute, "f")
