"""Recordings made of tones and noise, encoded with PyAV."""

import io
from fractions import Fraction

import av
import numpy as np

RATE = 16_000


def silence(seconds, rate=RATE):
    return np.zeros(round(seconds * rate), dtype=np.float32)


def tone(seconds, hertz=440, level=0.3, rate=RATE):
    time = np.arange(round(seconds * rate)) / rate
    return (level * np.sin(2 * np.pi * hertz * time)).astype(np.float32)


def noise(seconds, level=0.1, seed=0, rate=RATE):
    return np.random.default_rng(seed).normal(0, level, round(seconds * rate)).astype(np.float32)


def babble(seconds, seed=0, rate=RATE):
    """A buzz that rises and falls in syllables: like a voice to a level meter, not to a model."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    knots = np.arange(0, seconds + 0.2, 0.2)
    pitch = np.interp(time, knots, random.uniform(100, 250, len(knots)))
    loudness = np.interp(time, knots, random.uniform(0.2, 1, len(knots)) ** 2)
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    buzz = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 13))
    return (0.2 * loudness * buzz).astype(np.float32)


def encode(
    samples,
    container="wav",
    codec="pcm_s16le",
    *,
    rate=RATE,
    layout=None,
    bit_rate=None,
    options=None,
    tags=None,
    streamed=False,
    retime=None,
    video_seconds=0,
):
    """The bytes of a file that holds `samples`, of shape (n,) or (channels, n), taken at `rate`.

    A `streamed` file cannot go back to finish its header. `retime` maps each packet's time in
    seconds to the time that it is stamped with.
    """
    samples = np.atleast_2d(np.asarray(samples, dtype=np.float32))
    target = _Pipe() if streamed else io.BytesIO()
    with av.open(target, "w", format=container, container_options=options or {}) as output:
        output.metadata.update(tags or {})
        video = _add_video(output) if video_seconds else None
        stream = output.add_stream(codec, rate=rate, layout=layout or f"{len(samples)}c")
        if bit_rate:
            stream.bit_rate = bit_rate
        if video:
            _write_video(output, video, video_seconds)
        _write_audio(output, stream, samples, retime)
    return target.getvalue()


def write(path, samples, *args, **kwargs):
    """Write what `encode` makes, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(samples, *args, **kwargs))
    return path


def several_tracks(tracks, default, traits=None):
    """A Matroska file with one audio track for each signal, mono unless its `traits` differ."""
    target = io.BytesIO()
    with av.open(target, "w", format="matroska") as output:
        streams = []
        for its in traits or [{}] * len(tracks):
            streams.append(output.add_stream("flac", rate=RATE, layout=its.get("layout", "mono")))
            streams[-1].metadata["language"] = its.get("language", "und")
            streams[-1].disposition = its.get("disposition", 0)
        streams[default].disposition = av.stream.Disposition.default
        for stream, samples in zip(streams, tracks, strict=True):
            _write_audio(output, stream, np.tile(samples, (stream.channels, 1)), None)
    return target.getvalue()


def video_without_audio(seconds=1):
    target = io.BytesIO()
    with av.open(target, "w", format="mp4") as output:
        _write_video(output, _add_video(output), seconds)
    return target.getvalue()


def _write_audio(output, stream, samples, retime):
    interleaved = np.ascontiguousarray(samples.T).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(interleaved, format="flt", layout=stream.layout.name)
    frame.sample_rate, frame.pts, frame.time_base = stream.rate, 0, Fraction(1, stream.rate)
    for packet in [*stream.encode(frame), *stream.encode(None)]:
        if retime:
            time = retime(float(packet.pts * packet.time_base))
            packet.pts = packet.dts = round(time / packet.time_base)
        output.mux(packet)


def _add_video(output):
    return output.add_stream("mpeg4", rate=5, width=32, height=32)


def _write_video(output, stream, seconds):
    for index in range(round(5 * seconds)):
        frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), dtype=np.uint8), format="rgb24")
        frame.pts = index
        output.mux(stream.encode(frame))
    output.mux(stream.encode(None))


class CountingFile(io.BytesIO):
    """Counts the bytes that are read from it."""

    count = 0

    def read(self, size):
        data = super().read(size)
        self.count += len(data)
        return data


class _Pipe(io.BytesIO):
    def seekable(self):
        return False
