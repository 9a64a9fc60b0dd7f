"""Naming and revising profiles."""

from typing import Annotated, Self

from fastapi import Path
from pydantic import Field

from earmark.api.access import TenantName, tenant_router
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
    language: str | None
    channels: ChannelMode
    glossary: list[str]
    words: bool
    mask_cards: bool
    revision: int
    price_per_minute: Money | None

    @classmethod
    def of(cls, profile: Profile) -> Self:
        options = profile.options
        return cls.model_validate(vars(options) | vars(profile) | {"id": options.digest})


@router.get("/profiles")
def list_profiles(service: Services, tenant: TenantName) -> Page[ProfileView]:
    return Page[ProfileView].of([*map(ProfileView.of, service.profiles.all(tenant))])


@router.get("/profiles/{name}", responses=documented(404))
def get_profile(name: str, service: Services, tenant: TenantName) -> ProfileView:
    return ProfileView.of(service.profiles.get(tenant, name))


@router.put("/profiles/{name}")
def revise_profile(
    name: Annotated[str, Path(pattern=f"^{NAME_PATTERN}$")],
    options: OptionFields,
    service: Services,
    tenant: TenantName,
) -> ProfileView:
    """Create or revise a profile. Options left out stay; a new one begins as a copy of `default`.

    Jobs submitted before keep the revision that they were given.
    """
    return ProfileView.of(service.profiles.revise(tenant, name, options.choices()))
