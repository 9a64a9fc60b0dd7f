"""How far a transcription has come: all that is needed to go on from there."""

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
        """The track whose turn it is. Keeping the tracks level keeps the tape short."""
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
    def of(cls, request: EngineRequest) -> Self:
        """Return the position that the request resumes from, or else the recording's start."""
        if stored := request.resume:
            tracks = tuple(Track.from_json(track) for track in stored["tracks"])
            return cls(tracks, tuple(stored["offsets"]), stored["language"])
        with request.audio.open("rb") as file:
            tracks = choose_tracks(file, request.options.channels, request.limits)
        return cls(tracks, (0,) * len(tracks), request.options.language)
