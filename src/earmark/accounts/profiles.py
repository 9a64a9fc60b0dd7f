"""Choosing a submission's profile, and revising named ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from earmark.db import Store
from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.options import DEFAULT_PROFILE, Options, Profile
from earmark.jobs.options import resolve_options
from earmark.models import REPOSITORIES, canonical_name


@dataclass(frozen=True)
class Choices:
    """What a tenant asks for. None leaves an option as the profile has it."""

    model: str | None = None
    language: str | None = None
    channels: str | None = None
    glossary: Sequence[str] | None = None
    words: bool | None = None
    revision: int | None = None
    mask_cards: bool | None = None

    def applied_to(self, options: Options) -> Options:
        asked = {name: value for name, value in vars(self).items() if value is not None}
        merged = vars(options) | asked
        engine = merged.pop("engine")
        return replace(resolve_options(**merged), engine=engine)


@dataclass(frozen=True)
class Profiles:
    """`allowed_models` are canonical names, and the first is the default."""

    store: Store
    allowed_models: Sequence[str]

    def get(self, tenant: str, name: str) -> Profile:
        """Every tenant has the profile `default`, stored or not."""
        if profile := self.store.profiles.find(tenant, name):
            return profile
        if name == DEFAULT_PROFILE:
            return self._built_in
        raise NotFound("There is no such profile.")

    def all(self, tenant: str) -> list[Profile]:
        return list(({DEFAULT_PROFILE: self._built_in} | self.store.profiles.all(tenant)).values())

    def choose(self, tenant: str, name: str | None, choices: Choices) -> Profile:
        """The named profile, with this submission's own choices on top and at the same price."""
        profile = self.get(tenant, name or DEFAULT_PROFILE)
        if profile.options.mask_cards and choices.mask_cards is False:
            raise InvalidRequest("This profile masks card numbers, and a request cannot undo that.")
        return self._with(profile, choices)

    def revise(self, tenant: str, name: str, choices: Choices) -> Profile:
        """A tenant's change, which leaves the price and the engine as the operator set them."""
        return self.change(tenant, name, lambda profile: self._with(profile, choices))

    def change(self, tenant: str, name: str, edit: Callable[[Profile], Profile]) -> Profile:
        """Edit a profile at will. A new one begins as a copy of `default`."""

        def edited(existing: dict[str, Profile]) -> Profile:
            return edit(existing.get(name) or existing.get(DEFAULT_PROFILE) or self._built_in)

        return self.store.profiles.revise(tenant, name, edited)

    @property
    def _built_in(self) -> Profile:
        return Profile(Options(self.allowed_models[0]), DEFAULT_PROFILE)

    def _with(self, profile: Profile, choices: Choices) -> Profile:
        if choices.model not in (None, profile.options.model):
            if profile.options.provider:
                raise InvalidRequest("This profile's model is fixed.", code="model_not_allowed")
            choices = replace(choices, model=self.allowed(choices.model or ""))
        return replace(profile, options=choices.applied_to(profile.options))

    def allowed(self, model: str) -> str:
        # Any other spelling is compared as it is: resolving it would look at this machine's disk.
        is_short = model.strip().lower() in {*REPOSITORIES, *REPOSITORIES.values()}
        name = canonical_name(model) if is_short else model
        if name not in self.allowed_models:
            choices = ", ".join(self.allowed_models)
            raise InvalidRequest(f"The models allowed are: {choices}.", code="model_not_allowed")
        return name
