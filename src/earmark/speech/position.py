"""The state from which a transcription can resume."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from earmark.audio.bookmarks import Bookmark
from earmark.audio.channels import Track, choose_tracks
from earmark.audio.decode import Decoder
from earmark.domain.engine import SETTLED_SECONDS, EngineRequest
from earmark.speech.audio_buffer import first_sample_needed
from earmark.speech.vad import FRAME_SECONDS


@dataclass(frozen=True)
class Position:
    """`offsets` holds, for each track, the first frame that is not yet transcribed.

    Without a `bookmark`, the audio is decoded from its start.
    """

    tracks: tuple[Track, ...]
    offsets: tuple[int, ...]
    language: str | None
    bookmark: Bookmark | None = None

    @property
    def behind(self) -> int:
        """The track to transcribe next. Keeping the tracks level keeps the audio buffer small."""
        return self.offsets.index(min(self.offsets))

    @property
    def seconds(self) -> float:
        return sum(self.offsets) / len(self.offsets) * FRAME_SECONDS

    def moved(self, track: int, offset: int) -> Self:
        return replace(self, offsets=(*self.offsets[:track], offset, *self.offsets[track + 1 :]))

    def bookmarked(self, decoder: Decoder, exact_seconds: float) -> Self:
        """Add the decoder's bookmark for the audio that is still needed.

        Some codecs give slightly different samples after a seek. Those get no bookmark in the
        first `exact_seconds` of a recording.
        """
        frame = min(self.offsets)
        bookmark = decoder.bookmark_before(first_sample_needed(frame))
        may_seek = decoder.is_repeatable or frame * FRAME_SECONDS > exact_seconds
        return replace(self, bookmark=bookmark if may_seek else None)

    def to_json(self) -> dict[str, Any]:
        return {
            "tracks": [track.to_json() for track in self.tracks],
            "offsets": list(self.offsets),
            "language": self.language,
            "bookmark": self.bookmark and asdict(self.bookmark),
            SETTLED_SECONDS: int(min(self.offsets) * FRAME_SECONDS),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        tracks = tuple(Track.from_json(track) for track in stored["tracks"])
        bookmark = Bookmark.from_json(stored["bookmark"]) if stored.get("bookmark") else None
        return cls(tracks, tuple(stored["offsets"]), stored["language"], bookmark)

    @classmethod
    def of(cls, request: EngineRequest) -> Self:
        if request.resume:
            return cls.from_json(request.resume)
        with request.open_audio() as file:
            tracks = choose_tracks(file, request.options.channels, request.limits)
        return cls(tracks, (0,) * len(tracks), request.options.language)
