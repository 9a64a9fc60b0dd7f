"""Naming and revising profiles."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Self

from fastapi import Path
from pydantic import Field

from earmark.api.access import TenantName, administers, tenant_router
from earmark.api.problems import documented
from earmark.api.requests import OptionFields
from earmark.api.service import Services
from earmark.api.views import Money, Page, View
from earmark.domain.options import ChannelMode, Profile
from earmark.domain.tenants import NAME_PATTERN

router = tenant_router("profiles")


class ProfileView(View):
    name: str
    id: str = Field(description="The id of the current revision.")
    engine: str
    model: str
    language: str | None = Field(description="The language that all speech is taken to be in.")
    languages: list[str] = Field(
        description="The languages to expect, if `language` was given as a list such as `en,es`."
    )
    channels: ChannelMode
    glossary: list[str]
    words: bool
    mask_cards: bool
    redact: list[str]
    diarize: bool
    num_speakers: int | None
    revision: int
    price_per_minute: Money | None
    models: dict[str, Money | None] = Field(
        description="The models that it may use, each with its price per minute."
    )

    @classmethod
    def of(cls, profile: Profile, models: Mapping[str, Decimal | None]) -> Self:
        options, own = profile.options, profile.price_per_minute
        usable = {options.model: own} if options.provider else models
        prices = {model: own if price is None else price for model, price in usable.items()}
        known = {"id": options.digest, "models": prices}
        return cls.model_validate(vars(options) | vars(profile) | known)


@router.get("/profiles")
def list_profiles(service: Services, tenant: TenantName) -> Page[ProfileView]:
    models = service.profiles.models_of(tenant)
    return Page[ProfileView].of([ProfileView.of(p, models) for p in service.profiles.all(tenant)])


@router.get("/profiles/{name}", responses=documented(404))
def get_profile(name: str, service: Services, tenant: TenantName) -> ProfileView:
    return ProfileView.of(service.profiles.get(tenant, name), service.profiles.models_of(tenant))


@router.put("/profiles/{name}")
@administers
def revise_profile(
    name: Annotated[str, Path(pattern=f"^{NAME_PATTERN}$")],
    options: OptionFields,
    service: Services,
    tenant: TenantName,
) -> ProfileView:
    """Create or revise a profile. Options left out stay; a new one begins as a copy of `default`.

    Jobs submitted before keep the revision that they were given.
    """
    revised = service.profiles.revise(tenant, name, options.choices())
    return ProfileView.of(revised, service.profiles.models_of(tenant))
