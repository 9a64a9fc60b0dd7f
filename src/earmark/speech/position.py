"""The state from which a transcription can resume."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from earmark.audio.channels import Track, choose_tracks
from earmark.domain.engine import SETTLED_SECONDS, EngineRequest
from earmark.speech.vad import FRAME_SECONDS


@dataclass(frozen=True)
class Position:
    """`offsets` holds, for each track, the first frame that is not yet transcribed."""

    tracks: tuple[Track, ...]
    offsets: tuple[int, ...]
    language: str | None

    @property
    def behind(self) -> int:
        """The track to transcribe next. Keeping the tracks level keeps the audio buffer small."""
        return self.offsets.index(min(self.offsets))

    @property
    def seconds(self) -> float:
        return sum(self.offsets) / len(self.offsets) * FRAME_SECONDS

    def moved(self, track: int, offset: int) -> Self:
        return replace(self, offsets=(*self.offsets[:track], offset, *self.offsets[track + 1 :]))

    def to_json(self) -> dict[str, Any]:
        return {
            "tracks": [track.to_json() for track in self.tracks],
            "offsets": list(self.offsets),
            "language": self.language,
            SETTLED_SECONDS: int(min(self.offsets) * FRAME_SECONDS),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        tracks = tuple(Track.from_json(track) for track in stored["tracks"])
        return cls(tracks, tuple(stored["offsets"]), stored["language"])

    @classmethod
    def of(cls, request: EngineRequest) -> Self:
        if request.resume:
            return cls.from_json(request.resume)
        with request.audio.open("rb") as file:
            tracks = choose_tracks(file, request.options.channels, request.limits)
        return cls(tracks, (0,) * len(tracks), request.options.language)
