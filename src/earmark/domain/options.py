"""What shapes a transcript, and what is checked of a file before it is accepted."""

import hashlib
import json
from dataclasses import dataclass, fields
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, Self, get_args

from earmark.domain.errors import Conflict
from earmark.domain.redaction import expanded

ChannelMode = Literal["auto", "mix", "split"]

REMOTE = "remote:"
DEFAULT_PROFILE = "default"
# A longer glossary entry is running text, such as a prompt. If it does not fit, its end is used.
MAX_TERM_CHARACTERS = 100


@dataclass(frozen=True)
class Options:
    """One revision of a profile. Raise `revision` to transcribe the same audio again.

    `language` is forced on all speech. `languages` holds two or more to choose among, sorted.
    `diarize` finds the speakers of a mono recording, and is always set with `num_speakers`.
    `redact` holds kinds of personal data, sorted, or only `all`.
    """

    model: str
    engine: str = "whisper"
    language: str | None = None
    channels: ChannelMode = "auto"
    glossary: tuple[str, ...] = ()
    words: bool = False
    revision: int = 1
    mask_cards: bool = False
    languages: tuple[str, ...] = ()
    diarize: bool = False
    num_speakers: int | None = None
    redact: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        # Defaults are left out, so that adding an option later changes no existing digest.
        return {
            field.name: list(value) if isinstance(value, tuple) else value
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if stored.keys() - OPTION_NAMES or stored.get("channels", "auto") not in CHANNEL_MODES:
            message = "These options need a newer version of earmark than this process runs."
            raise Conflict(message, code="options_too_new")
        lists = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
        given: dict[str, Any] = stored | lists
        return cls(**given)

    @property
    def digest(self) -> str:
        """The revision's id: equal options give equal ids, in every release."""
        canonical = json.dumps(self.to_json(), sort_keys=True)
        return "rev_" + hashlib.sha256(canonical.encode()).hexdigest()[:20]

    @property
    def redacted_kinds(self) -> frozenset[str]:
        """With any other kind, masked cards get a label and a tone like the rest."""
        return expanded([*self.redact, "card"] if self.redact and self.mask_cards else self.redact)

    @property
    def runner(self) -> str:
        """What a worker must have in order to claim a job with these options."""
        return self.engine if self.provider else f"{self.engine}:{self.model}"

    @property
    def provider(self) -> str | None:
        """The name of the remote provider that does the work, if one does."""
        return self.engine.removeprefix(REMOTE) if self.engine.startswith(REMOTE) else None


OPTION_NAMES = tuple(field.name for field in fields(Options))
CHANNEL_MODES: tuple[str, ...] = get_args(ChannelMode)


@dataclass(frozen=True)
class Profile:
    """Options, with the name and the price that a tenant has for them, if any.

    `earmark transcribe` ignored this profile until `ignored_until`, and would have used
    `earlier_options`. A submission joins such a job, so that its file is not billed again.
    """

    options: Options
    name: str | None = None
    price_per_minute: Decimal | None = None
    ignored_until: datetime | None = None
    earlier_options: Options | None = None
    version: int = 1
    is_default: bool = False


@dataclass(frozen=True)
class DefaultProfile:
    """A tenant's choice of the profile that applies where none is named."""

    name: str = DEFAULT_PROFILE
    version: int = 1


@dataclass(frozen=True)
class FileLimits:
    max_bytes: int = 5_000_000_000
    max_seconds: float = 10 * 3600


@dataclass(frozen=True)
class AudioInfo:
    """`seconds` is an estimate: headers lie, and only the decoded length is billed."""

    container: str
    codec: str
    channels: int
    sample_rate: int
    seconds: float
    tracks: int = 1  # Those that are read, each as a channel if there are several.
