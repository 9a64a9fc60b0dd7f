"""Naming and revising profiles, and choosing the default one."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Self

from fastapi import Path
from pydantic import Field

from earmark.api.access import TenantName, administers, tenant_router
from earmark.api.limits import SharedWords
from earmark.api.problems import documented
from earmark.api.requests import Id, OptionFields, Versioned
from earmark.api.service import Services
from earmark.api.views import Money, Page, View
from earmark.domain.options import ChannelMode, DefaultProfile, Profile
from earmark.domain.tenants import NAME_PATTERN

router = tenant_router("profiles")


class ProfileRequest(OptionFields, Versioned):
    is_default: bool | None = Field(
        None, description="Has no effect. `PUT /v1/default-profile` chooses the default."
    )


class DefaultRequest(Versioned):
    name: Id


class ProfileView(View):
    name: str
    version: int = Field(description="It rises with each change.")
    is_default: bool = Field(description="It applies wherever no profile is named.")
    id: str = Field(description="The id of the current revision.")
    engine: str
    model: str
    language: str | None = Field(description="The language that all speech is taken to be in.")
    languages: list[str] = Field(
        description="The languages to expect, if `language` was given as a list such as `en,es`."
    )
    channels: ChannelMode
    glossary: SharedWords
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


@router.put("/profiles/{name}", responses=documented(409))
@administers
def revise_profile(
    name: Annotated[str, Path(pattern=f"^{NAME_PATTERN}$")],
    sent: ProfileRequest,
    service: Services,
    tenant: TenantName,
) -> ProfileView:
    """Create or revise a profile. Options left out stay; a new one begins as a copy of `default`.

    Jobs submitted before keep the revision that they were given.
    """
    revised = service.profiles.revise(tenant, name, sent.choices(), sent.version)
    return ProfileView.of(revised, service.profiles.models_of(tenant))


@router.get("/default-profile")
def get_default_profile(service: Services, tenant: TenantName) -> DefaultProfile:
    return service.profiles.default(tenant)


@router.put("/default-profile", responses=documented(404, 409))
@administers
def set_default_profile(
    sent: DefaultRequest, service: Services, tenant: TenantName
) -> DefaultProfile:
    """Choose the profile that applies wherever none is named.

    A file that is sent again under other options is a new job, and is billed.
    """
    return service.profiles.make_default(tenant, sent.name, sent.version)
