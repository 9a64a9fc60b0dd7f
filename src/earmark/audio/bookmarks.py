"""Points in a recording from which decoding can resume."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import av

from earmark.audio.frames import FramesState
from earmark.audio.packets import PacketsState, Place
from earmark.audio.resample import SAMPLE_RATE, Pool, shape_of
from earmark.audio.timeline import TimelineState

# These give the same samples after a seek. Others draw noise from a generator that runs through
# the whole stream (AAC, AC-3, MP2), or have filters that may never settle (Opus, GSM, G.726).
_REPEATABLE = ("pcm_", "flac", "alac", "wavpack", "mp3", "vorbis", "adpcm_ima_wav", "adpcm_ms")


@dataclass(frozen=True)
class Bookmark:
    """The state of every stage of decoding just after the packet `after`.

    The codec's own state cannot be saved, so it is rebuilt by decoding from `warm_up`. The packet's
    last frame has not yet reached the timeline: `time` and `fingerprint` are that frame's.
    A recording with several tracks or legs has the bookmarks of the rest in `others`.
    """

    warm_up: Place
    after: Place
    time: float | None
    fingerprint: str
    packets: PacketsState
    frames: FramesState
    timeline: TimelineState
    pool: Pool
    has_invalid_samples: bool = False
    track: int = 0
    others: tuple["Bookmark", ...] = ()

    @property
    def first_sample(self) -> int:
        """The first sample that is right after a resume, when the resampler has filled again."""
        return max(mark.pool.first_sample for mark in (self, *self.others)) + 2 * SAMPLE_RATE

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        parts = {
            "warm_up": Place,
            "after": Place,
            "packets": PacketsState,
            "frames": FramesState,
            "timeline": TimelineState,
            "pool": Pool,
        }
        read = {name: part(**stored[name]) for name, part in parts.items()}
        others = tuple(map(cls.from_json, stored.get("others", ())))
        return cls(**{**stored, **read, "others": others})


def is_repeatable(stream: av.AudioStream) -> bool:
    return stream.codec_context.codec.canonical_name.startswith(_REPEATABLE)


def fingerprint(frame: av.AudioFrame, stream: av.AudioStream) -> str:
    """Describe a frame by all that must be the same when it is decoded after a seek."""
    content = bytes(frame.planes[0])[: frame.samples * frame.format.bytes]
    return f"{shape_of(frame)} {frame.samples} {is_repeatable(stream) and zlib.crc32(content)}"
