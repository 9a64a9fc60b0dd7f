"""Transcripts. Times are seconds on the recording's own timeline."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from earmark.domain.redaction import Redaction
from earmark.domain.spacing import join_text
from earmark.domain.speakers.roles import Role, infer_roles
from earmark.domain.speakers.roster import Roster, SpeakerChanges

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
    """`speech` has the start and end of each stretch of speech that was detected in the segment.

    It is None if speech was not measured. It may be measured later, so equality ignores it.
    """

    start: float
    end: float
    text: str
    speaker: str | None = None
    channel: int | None = None
    words: tuple[Word, ...] | None = None
    language: str | None = None
    speech: tuple[tuple[float, float], ...] | None = field(default=None, compare=False)

    def with_speech(self, detected: Iterable[tuple[float, float]]) -> Self:
        """Keep the parts of the detected stretches that lie within this segment."""
        speech = (
            (round(max(start, self.start), 3), round(min(end, self.end), 3))
            for start, end in detected
            if start < self.end and end > self.start
        )
        return replace(self, speech=tuple((start, end) for start, end in speech if start < end))

    def to_json(self) -> dict[str, Any]:
        words = None if self.words is None else [dict(vars(word)) for word in self.words]
        speech = None if self.speech is None else [list(stretch) for stretch in self.speech]
        return vars(self) | {"words": words, "speech": speech}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], language: str | None = None) -> Self:
        """Read a segment. `language` is for one that was stored without its own.

        Unknown keys are left out, so that this client can read a newer server's transcripts.
        """
        known = {key: stored[key] for key in stored.keys() & cls.__dataclass_fields__}
        words = None if stored["words"] is None else tuple(Word(**w) for w in stored["words"])
        if known.get("speech") is not None:
            known["speech"] = tuple(map(tuple, known["speech"]))
        return cls(**{"language": language, **known, "words": words})


@dataclass(frozen=True)
class Speaker:
    """`label` is the `speaker` of this speaker's segments. `role` is None when it is unclear."""

    label: str
    role: Role | None = None


@dataclass(frozen=True)
class Notice:
    """A warning about the recording, such as damage that cost some of its audio."""

    code: str
    message: str


@dataclass(frozen=True)
class Transcript:
    """Segments are in order of start time. Those of different channels may overlap.

    `language` is the one with the most speech. `revision` is 0 for the model's own text, and
    rises with each correction. `speakers` has every label in the segments, in order of first word.
    If it is not given, the roles are inferred.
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
    renamed: frozenset[int | None] = field(default=frozenset(), compare=False, repr=False)
    speakers: tuple[Speaker, ...] = ()
    _roster: Roster | None = field(default=None, compare=False, repr=False)
    redactions: tuple[Redaction, ...] = ()

    def __post_init__(self) -> None:
        known = {speaker.label: speaker for speaker in self.speakers}
        if known:
            speakers = tuple(known.get(label, Speaker(label)) for label in _labels(self.segments))
        else:
            speakers = infer_speakers(self.segments)
        object.__setattr__(self, "speakers", speakers)

    @property
    def text(self) -> str:
        return join_text(segment.text for segment in self.segments)

    def with_speakers(self, names: Sequence[str]) -> Self:
        """Replace the speaker labels with names.

        The first name is for channel 0. Speakers who were told apart by voice are named in order
        of first word, but a name such as "Agent" goes to the speaker who has that role.
        """
        return with_roster(self, roster_of(self).submitted_as(names)) if names else self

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
            "speakers": [dict(vars(speaker)) for speaker in self.speakers],
            "redactions": [dict(vars(redaction)) for redaction in self.redactions],
            "segments": [segment.to_json() for segment in self.segments],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        plain = ("tenant", "job", "profile", "usage_event", "language", "duration", "revision")
        return cls(
            **{name: stored[name] for name in plain},
            segments=tuple(Segment.from_json(s, stored["language"]) for s in stored["segments"]),
            warnings=tuple(Notice(**warning) for warning in stored["warnings"]),
            speakers=tuple(Speaker(s["label"], s["role"]) for s in stored.get("speakers", ())),
            redactions=tuple(Redaction(**each) for each in stored.get("redactions", ())),
        )


AnyTranscript = TypeVar("AnyTranscript", bound=Transcript)


def infer_speakers(segments: Sequence[Segment]) -> tuple[Speaker, ...]:
    """List the speakers in order of first word, with the roles that their words make clear."""
    roles = infer_roles([(s.speaker, s.text) for s in segments if s.speaker])
    return tuple(Speaker(label, roles.get(label)) for label in _labels(segments))


def roster_of(transcript: Transcript) -> Roster:
    """Return the identities behind the labels. Those of a transcript read from JSON are lost."""
    segments, kept = transcript.segments, transcript._roster
    if kept and kept.labels() == [segment.speaker for segment in segments]:
        return kept
    roles = {speaker.label: speaker.role for speaker in transcript.speakers}
    roster = Roster.of([(segment.speaker, segment.channel) for segment in segments], roles)
    fixed = {
        id: segment.speaker
        for id, segment in zip(roster.owners, segments, strict=True)
        if id is not None and segment.speaker and segment.channel in transcript.renamed
    }
    return roster.revised(fixed, SpeakerChanges({id: roles[name] for id, name in fixed.items()}))


def with_roster(transcript: AnyTranscript, roster: Roster) -> AnyTranscript:
    segments = tuple(
        segment if segment.speaker == label else replace(segment, speaker=label)
        for segment, label in zip(transcript.segments, roster.labels(), strict=True)
    )
    speakers = tuple(Speaker(label, role) for label, role in roster.roles().items())
    return replace(transcript, segments=segments, speakers=speakers, _roster=roster)


def _labels(segments: Sequence[Segment]) -> list[str]:
    return list(dict.fromkeys(segment.speaker for segment in segments if segment.speaker))


def speaker_label(channel: int) -> str:
    return f"Speaker {channel + 1}"
