"""Choosing a submission's profile, and revising named ones."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from earmark.db import Store
from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.options import DEFAULT_PROFILE, DefaultProfile, Options, Profile
from earmark.domain.redaction import resolve_kinds
from earmark.jobs.options import resolve_options
from earmark.models import REPOSITORIES, canonical_name


@dataclass(frozen=True)
class Choices:
    """The options that were given. None leaves an option as the profile has it."""

    model: str | None = None
    language: str | None = None
    channels: str | None = None
    glossary: Sequence[str] | None = None
    words: bool | None = None
    revision: int | None = None
    mask_cards: bool | None = None
    diarize: bool | None = None
    num_speakers: int | None = None
    redact: Sequence[str] | None = None

    def applied_to(self, options: Options) -> Options:
        if self.diarize is False:
            if self.num_speakers:
                raise InvalidRequest("A number of speakers cannot be given with diarization off.")
            options = replace(options, num_speakers=None)
        return resolve_options(**vars(options) | self.given())

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Profiles:
    """`find_models` gives the allowed models' canonical names, with the default first."""

    store: Store
    find_models: Callable[[], Sequence[str]]

    @cached_property
    def allowed_models(self) -> Sequence[str]:
        """Call `find_models` only when needed, since it stores the installation's default model."""
        return self.find_models()

    def models_of(self, tenant: str) -> dict[str, Decimal | None]:
        """Return the models that a tenant may choose, with their own prices if they have any."""
        if prices := self.store.tenants.model_prices(tenant):
            return {name: Decimal(prices[name]) for name in self.allowed_models if name in prices}
        return dict.fromkeys(self.allowed_models)

    def get(self, tenant: str, name: str) -> Profile:
        """Return a profile at the price that applies to it."""
        return _priced(self._stored(tenant, name), self.store.tenants.model_prices(tenant))

    def _stored(self, tenant: str, name: str | None) -> Profile:
        """Return a profile, or with no name the default. Every tenant has `default`."""
        if profile := self.store.profiles.find(tenant, name):
            return profile
        if name in (None, DEFAULT_PROFILE):
            is_default = name is None or self.default(tenant).name == name
            return replace(self._built_in, is_default=is_default)
        raise NotFound("There is no such profile.")

    def all(self, tenant: str) -> list[Profile]:
        stored = self.store.profiles.all(tenant)
        is_default = not any(profile.is_default for profile in stored.values())
        found = {DEFAULT_PROFILE: replace(self._built_in, is_default=is_default)} | stored
        prices = self.store.tenants.model_prices(tenant)
        return [_priced(profile, prices) for profile in found.values()]

    def default(self, tenant: str) -> DefaultProfile:
        return self.store.profiles.default(tenant)

    def make_default(self, tenant: str, name: str, version: int | None = None) -> DefaultProfile:
        """Have a profile apply wherever none is named, unless it would refuse every file."""
        _require_price(self._stored(tenant, name).options, self.store.tenants.model_prices(tenant))
        return self.store.profiles.make_default(tenant, name, version)

    def unpriced(self, tenant: str) -> list[Profile]:
        """List the profiles that are refused, because the tenant's prices leave out their model."""
        prices = self.store.tenants.model_prices(tenant)
        found = self.all(tenant) if prices else []  # Listing them settles the default model.
        return [profile for profile in found if _is_unpriced(profile.options, prices)]

    def choose(self, tenant: str, name: str | None, choices: Choices) -> Profile:
        """Put a submission's choices on top of the named or default profile, and price it."""
        profile = self._stored(tenant, name or None)
        return self._for_submission(tenant, profile, self._checked(profile, choices))

    def choose_locally(self, tenant: str, choices: Choices) -> Profile:
        """Choose the default for a local run, which may name any model to run on this machine."""
        profile = self.store.profiles.find(tenant, None)
        if choices.model and not (profile and choices.model == profile.options.model):
            choices = replace(choices, model=(model := canonical_name(choices.model)))
            profile = profile or Profile(Options(model), DEFAULT_PROFILE)
            profile = replace(profile, options=replace(profile.options, engine=Options.engine))
        return self._for_submission(tenant, profile or self._built_in, choices)

    def revise(
        self, tenant: str, name: str, choices: Choices, version: int | None = None
    ) -> Profile:
        """Apply a tenant's change, leaving the price and the engine as the operator set them."""
        prices = self.store.tenants.model_prices(tenant)

        def edit(old: Profile) -> Profile:
            options = self._checked(old, choices).applied_to(old.options)
            _require_price(options, prices)
            return replace(old, options=options)

        return self.change(tenant, name, edit, version)

    def change(
        self, tenant: str, name: str, edit: Callable[[Profile], Profile], version: int | None = None
    ) -> Profile:
        """Edit any part of a profile. A new one begins as a copy of `default`."""
        built_in = self._built_in  # Its first use writes, which cannot be done inside `revise`.

        def edited(existing: dict[str, Profile]) -> Profile:
            return edit(existing.get(name) or existing.get(DEFAULT_PROFILE) or built_in)

        changed = self.store.profiles.revise(tenant, name, edited, version)
        return _priced(changed, self.store.tenants.model_prices(tenant))

    @property
    def _built_in(self) -> Profile:
        return Profile(Options(self.allowed_models[0]), DEFAULT_PROFILE)

    def _checked(self, profile: Profile, choices: Choices) -> Choices:
        if choices.model in (None, profile.options.model):
            return choices
        if profile.options.provider:
            raise InvalidRequest("This profile's model is fixed.", code="model_not_allowed")
        return replace(choices, model=self.allowed(choices.model or ""))

    def _for_submission(self, tenant: str, profile: Profile, choices: Choices) -> Profile:
        if profile.options.mask_cards and choices.mask_cards is False:
            raise InvalidRequest("This profile masks card numbers, and a request cannot undo that.")
        if choices.redact is not None:  # A submission can only add kinds.
            kinds = resolve_kinds(choices.redact)
            if profile.options.redact and not kinds:
                raise InvalidRequest("This profile redacts, and a request cannot undo that.")
            choices = replace(choices, redact=[*profile.options.redact, *kinds])
        earlier = None
        is_as_private = choices.mask_cards or not profile.options.mask_cards
        if profile.ignored_until and is_as_private and not profile.options.redact:
            with suppress(InvalidRequest):  # No job can have been made with invalid options.
                earlier = choices.applied_to(Options(choices.model or self.allowed_models[0]))
        options = choices.applied_to(profile.options)
        _require_price(options, prices := self.store.tenants.model_prices(tenant))
        return _priced(replace(profile, options=options, earlier_options=earlier), prices)

    def allowed(self, model: str) -> str:
        # Any other spelling is compared as it is: resolving it would look at this machine's disk.
        is_short = model.strip().lower() in {*REPOSITORIES, *REPOSITORIES.values()}
        name = canonical_name(model) if is_short else model
        if name not in self.allowed_models:
            choices = ", ".join(self.allowed_models)
            raise InvalidRequest(f"The models allowed are: {choices}.", code="model_not_allowed")
        return name


def _priced(profile: Profile, prices: Mapping[str, str]) -> Profile:
    """Apply a tenant's prices by model. A provider's profile keeps its own price."""
    if not prices or profile.options.provider:
        return profile
    price = prices.get(profile.options.model)
    return replace(profile, price_per_minute=None if price is None else Decimal(price))


def _is_unpriced(options: Options, prices: Mapping[str, str]) -> bool:
    return bool(prices) and not options.provider and options.model not in prices


def _require_price(options: Options, prices: Mapping[str, str]) -> None:
    if _is_unpriced(options, prices):
        message = f"The model {options.model} has no price. These have one: {', '.join(prices)}."
        raise InvalidRequest(message, code="model_not_allowed")
