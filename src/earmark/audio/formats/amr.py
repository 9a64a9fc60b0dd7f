"""AMR with discontinuous transmission, whose pauses are frames that FFmpeg refuses to decode."""

from collections.abc import Iterator

import av

# By frame type, the bytes of a frame of speech and those of a frame of a pause: a description of
# the background noise, or no data at all.
_SPEECH = {
    "amr_nb": dict(enumerate((13, 14, 16, 18, 20, 21, 27, 32))),
    "amr_wb": dict(enumerate((18, 24, 33, 37, 41, 47, 51, 59, 61))),
}
_PAUSE = {"amr_nb": {8: 6, 15: 1}, "amr_wb": {9: 6, 15: 1}}
_FRAMES_A_SECOND = 50


def is_amr(stream: av.AudioStream) -> bool:
    return stream.codec_context.codec.canonical_name in _SPEECH and stream.channels == 1


def decode(packet: "av.Packet[av.AudioStream]") -> list[av.AudioFrame]:
    """Decode a packet of AMR. A pause gives silence of its length."""
    codec = packet.stream.codec_context
    parts = list(_split(bytes(packet), codec.codec.canonical_name))
    if all(parts):
        return packet.decode()
    frames = [
        frame
        for part in parts
        for frame in (codec.decode(av.Packet(part)) if part else [_silence(codec)])
    ]
    for frame in frames:
        frame.pts, frame.time_base = None, packet.time_base
    frames[0].pts = packet.pts
    return frames


def seconds_per_byte(data: bytes, stream: av.AudioStream) -> float:
    frames = sum(1 for _ in _split(data, stream.codec_context.codec.canonical_name))
    return frames / _FRAMES_A_SECOND / len(data)


def _split(data: bytes, name: str) -> Iterator[bytes]:
    """Yield each frame, of which 3GP puts several in a packet. That of a pause is empty."""
    at = 0
    while at < len(data):
        kind = data[at] >> 3 & 15
        size = _PAUSE[name].get(kind) or _SPEECH[name].get(kind) or len(data)
        yield b"" if kind in _PAUSE[name] else data[at : at + size]
        at += size


def _silence(codec: av.AudioCodecContext) -> av.AudioFrame:
    frame = av.AudioFrame(codec.format.name, codec.layout, codec.sample_rate // _FRAMES_A_SECOND)
    frame.sample_rate = codec.sample_rate
    frame.planes[0].update(bytes(frame.planes[0].buffer_size))
    return frame
