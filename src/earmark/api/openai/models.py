"""What `model` may name: one of the tenant's profiles, an allowed model, or one of OpenAI's."""

import re

from earmark.accounts.profiles import Choices, Profiles
from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.options import DEFAULT_PROFILE, Profile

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
    return list(dict.fromkeys([*named, *profiles.allowed_models, *_OPENAI_MODELS]))


def profile_for(profiles: Profiles, tenant: str, model: str) -> Profile:
    """A profile's name comes first, so a tenant can say what `whisper-1` is to mean."""
    if profile := profiles.store.profiles.find(tenant, model):
        return profile
    if _SNAPSHOT_DATE.sub("", model) in (DEFAULT_PROFILE, *_OPENAI_MODELS):
        return profiles.get(tenant, DEFAULT_PROFILE)
    try:
        allowed = profiles.allowed(model)
    except InvalidRequest:
        choices = ", ".join(model_ids(profiles, tenant))
        raise NotFound(f"No such model. Choose from: {choices}.", code="model_not_found") from None
    return profiles.choose(tenant, None, Choices(model=allowed))
