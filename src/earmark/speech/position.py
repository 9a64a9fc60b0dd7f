"""The state from which a transcription can resume."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from earmark.audio.bookmarks import Bookmark
from earmark.audio.channels import Track, open_tracks
from earmark.audio.decode import Decoder
from earmark.domain.engine import SETTLED_SECONDS, TRACKS, EngineRequest
from earmark.domain.transcript import Segment
from earmark.speech.audio_buffer import first_sample_needed
from earmark.speech.vad import FRAME_SECONDS

# Less speech than this, such as a greeting, does not set the language of its side.
_SETTLING_SECONDS = 5.0


@dataclass(frozen=True)
class Position:
    """`offsets` holds, for each track, the first frame that is not yet transcribed.

    Without a `bookmark`, the audio is decoded from its start. `language` was given, or is that of
    the opening. `sides` holds each track's latest language, and `spoken` each language's seconds.
    """

    tracks: tuple[Track, ...]
    offsets: tuple[int, ...]
    language: str | None
    bookmark: Bookmark | None = None
    sides: Mapping[int, str] = field(default_factory=dict)
    spoken: Mapping[str, float] = field(default_factory=dict)

    @property
    def behind(self) -> int:
        """The track to transcribe next. Keeping the tracks level keeps the audio buffer small."""
        return self.offsets.index(min(self.offsets))

    @property
    def seconds(self) -> float:
        return sum(self.offsets) / len(self.offsets) * FRAME_SECONDS

    @property
    def main_language(self) -> str | None:
        """The language with the most speech so far."""
        return max(sorted(self.spoken), key=self.spoken.__getitem__, default=self.language)

    def having_heard(self, track: int, language: str, segments: Sequence[Segment]) -> Self:
        """Count one stretch's segments towards their language."""
        if not segments:
            return self
        seconds = sum(segment.end - segment.start for segment in segments)
        return replace(
            self,
            sides={**self.sides, track: language} if seconds >= _SETTLING_SECONDS else self.sides,
            spoken={**self.spoken, language: round(self.spoken.get(language, 0) + seconds, 3)},
        )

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
            TRACKS: [track.to_json() for track in self.tracks],
            "offsets": list(self.offsets),
            "language": self.language,
            "sides": [self.sides.get(track) for track in range(len(self.tracks))],
            "spoken": dict(self.spoken),
            "bookmark": self.bookmark and asdict(self.bookmark),
            SETTLED_SECONDS: int(min(self.offsets) * FRAME_SECONDS),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        tracks = tuple(Track.from_json(track) for track in stored[TRACKS])
        bookmark = Bookmark.from_json(stored["bookmark"]) if stored.get("bookmark") else None
        offsets, language = tuple(stored["offsets"]), stored["language"]
        sides = {track: code for track, code in enumerate(stored.get("sides", ())) if code}
        # A checkpoint from before languages were counted had one, for all that it had covered.
        spoken = stored.get("spoken", {language: max(offsets) * FRAME_SECONDS} if language else {})
        return cls(tracks, offsets, language, bookmark, sides, spoken)


@contextmanager
def open_recording(request: EngineRequest) -> Iterator[tuple[Position, Decoder]]:
    """Give the position at which a request starts, and a decoder for the audio from there on."""
    options, limits = request.options, request.limits
    with request.open_audio() as file:
        if request.resume:
            position = Position.from_json(request.resume)
            with Decoder(file, limits, position.bookmark) as decoder:
                yield position, decoder
        else:
            with open_tracks(file, options.channels, limits) as (tracks, decoder):
                yield Position(tracks, (0,) * len(tracks), options.language), decoder
