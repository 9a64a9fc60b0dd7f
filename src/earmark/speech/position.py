"""How far a transcription has come: all that is needed to go on from there."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from earmark.audio.channels import Track
from earmark.domain.engine import SETTLED_SECONDS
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
