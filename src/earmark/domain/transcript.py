"""Transcripts. Times are seconds on the recording's own timeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from earmark.domain.spacing import join_text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Word:
    """`text` has no space around it, and carries the punctuation that touches it."""

    start: float
    end: float
    text: str
    probability: float


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    text: str
    speaker: str | None = None
    channel: int | None = None
    words: tuple[Word, ...] | None = None
    language: str | None = None

    def to_json(self) -> dict[str, Any]:
        words = None if self.words is None else [dict(vars(word)) for word in self.words]
        return vars(self) | {"words": words}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], language: str | None = None) -> Self:
        """Read a segment. `language` is for one that was stored without its own.

        Unknown keys are left out, so that this client can read a newer server's transcripts.
        """
        known = {key: stored[key] for key in stored.keys() & cls.__dataclass_fields__}
        words = None if stored["words"] is None else tuple(Word(**w) for w in stored["words"])
        return cls(**{"language": language, **known, "words": words})


@dataclass(frozen=True)
class Notice:
    """A warning about the recording, such as damage that cost some of its audio."""

    code: str
    message: str


@dataclass(frozen=True)
class Transcript:
    """Segments are in order of start time. Those of different channels may overlap.

    `language` is the one with the most speech. `revision` is 0 for the model's own text, and
    rises with each correction.
    """

    tenant: str
    job: str
    profile: str
    usage_event: str
    language: str | None
    duration: float
    segments: tuple[Segment, ...]
    warnings: tuple[Notice, ...] = ()
    revision: int = 0
    # Channels whose speakers a correction has named, which no submission's names override.
    renamed: frozenset[int] = field(default=frozenset(), compare=False, repr=False)

    @property
    def text(self) -> str:
        return join_text(segment.text for segment in self.segments)

    def with_speakers(self, names: Sequence[str]) -> Self:
        """Replace the speaker labels with names. The first name is for channel 0."""
        given = {channel: name for channel, name in enumerate(names) if channel not in self.renamed}
        named = tuple(
            replace(segment, speaker=given[segment.channel])
            if segment.speaker and segment.channel is not None and segment.channel in given
            else segment
            for segment in self.segments
        )
        return replace(self, segments=named)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "tenant": self.tenant,
            "job": self.job,
            "profile": self.profile,
            "usage_event": self.usage_event,
            "revision": self.revision,
            "language": self.language,
            "duration": self.duration,
            "text": self.text,
            "warnings": [dict(vars(warning)) for warning in self.warnings],
            "segments": [segment.to_json() for segment in self.segments],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        plain = ("tenant", "job", "profile", "usage_event", "language", "duration", "revision")
        return cls(
            **{name: stored[name] for name in plain},
            segments=tuple(Segment.from_json(s, stored["language"]) for s in stored["segments"]),
            warnings=tuple(Notice(**warning) for warning in stored["warnings"]),
        )


def speaker_label(channel: int) -> str:
    return f"Speaker {channel + 1}"
