"""One name for each model, so that another spelling does not transcribe and bill a file again."""

import os
import re
from pathlib import Path

from earmark.domain.errors import InvalidRequest
from earmark.models import hardware

REPOSITORIES = {
    "tiny": "openai/whisper-tiny",
    "base": "openai/whisper-base",
    "small": "openai/whisper-small",
    "medium": "openai/whisper-medium",
    "large-v2": "openai/whisper-large-v2",
    "large-v3": "openai/whisper-large-v3",
    "turbo": "openai/whisper-large-v3-turbo",
    "tiny.en": "openai/whisper-tiny.en",
    "base.en": "openai/whisper-base.en",
    "small.en": "openai/whisper-small.en",
    "medium.en": "openai/whisper-medium.en",
}

_SPELLINGS = {
    spelling: name
    for name, repository in REPOSITORIES.items()
    for spelling in (name, repository, repository.removeprefix("openai/whisper-"))
} | {"large": "large-v3"}

_REPOSITORY = re.compile(r"(?!.*(--|\.\.))\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
_HUB_PAGE = "https://huggingface.co/"


def canonical_name(name: str) -> str:
    """A short name, a repository, or a folder's absolute path. Asks nothing of the network."""
    spelling = name.strip().removeprefix(_HUB_PAGE)
    if short := _SPELLINGS.get(spelling.lower()):
        return short
    # Unlike Path, os.path answers for a name that is empty, too long or under an unknown ~user.
    if os.path.isdir(folder := os.path.expanduser(name)):  # noqa: PTH111, PTH112
        return str(Path(folder).resolve())
    if _REPOSITORY.fullmatch(spelling):
        return spelling
    raise InvalidRequest(
        f"There is no model or folder {name!r}. Choose one of {', '.join(REPOSITORIES)}, "
        "a Hugging Face repository (owner/name), or a folder that holds a Whisper model."
    )


def default_model() -> str:
    """The most accurate model that is still quick on this machine."""
    return "turbo" if hardware.has_cuda() else "small"


def is_folder(canonical: str) -> bool:
    return Path(canonical).is_absolute()


def recall(name: str) -> str:
    """Like `canonical_name`, for a name stored earlier, whose folder may since have gone."""
    return name if is_folder(name) and not Path(name).is_dir() else canonical_name(name)
