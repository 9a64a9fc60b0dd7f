"""Resolving `model` to one of the tenant's profiles, an allowed model, or one of OpenAI's."""

import re
from collections.abc import Callable
from dataclasses import replace

from earmark.accounts.profiles import Choices, Profiles
from earmark.api.openai.dialects import PLACEHOLDERS
from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.options import Profile

_OPENAI_MODELS = (
    "whisper-1",
    "gpt-transcribe",
    "gpt-4o-transcribe",
    "gpt-4o-mini-transcribe",
    "gpt-4o-transcribe-diarize",
)
_SNAPSHOT_DATE = re.compile(r"-\d{4}-\d\d-\d\d$")


def model_ids(profiles: Profiles, tenant: str) -> list[str]:
    named = [profile.name for profile in profiles.all(tenant) if profile.name]
    return list(dict.fromkeys([*named, *profiles.models_of(tenant), *_OPENAI_MODELS]))


def profile_for(
    profiles: Profiles, tenant: str, model: str | None, choices: Callable[[Profile], Choices]
) -> Profile:
    """Look for a profile's name first, so that a tenant can say what `whisper-1` means."""
    named = {profile.name: profile for profile in profiles.all(tenant)}
    default = next(profile for profile in named.values() if profile.is_default)
    model = model or default.name or ""
    profile, allowed = named.get(model, default), None
    is_default = _SNAPSHOT_DATE.sub("", model) in (profile.name, *_OPENAI_MODELS)
    if not (model in named or is_default or model.lower() in ("auto", *PLACEHOLDERS)):
        try:
            allowed = profiles.allowed(model)
        except InvalidRequest:
            message = f"No such model. Choose from: {', '.join(model_ids(profiles, tenant))}."
            raise NotFound(message, code="model_not_found") from None
    return profiles.choose(tenant, profile.name, replace(choices(profile), model=allowed))
