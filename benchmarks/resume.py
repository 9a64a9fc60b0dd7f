"""The CPU time to reach the audio after a checkpoint, early and late in a long recording."""

import argparse
import hashlib
import tempfile
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np

from earmark.audio.channels import Track
from earmark.audio.decode import Decoder
from earmark.domain.options import FileLimits
from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.position import Position
from earmark.speech.vad import frames

RATE = 16_000
TRACKS = (Track(None, (1.0,)),)
# Container, codec and the muxer's options. A live WebM has no index, like a browser's.
KINDS = {
    "WAV": ("wav", "pcm_s16le", {}),
    "FLAC": ("flac", "flac", {}),
    "MP3": ("mp3", "mp3", {}),
    "M4A": ("mp4", "aac", {}),
    "WebM with no index": ("webm", "libopus", {"live": "1"}),
}


def write(path: Path, minutes: int, container: str, codec: str, options: dict[str, str]) -> None:
    random = np.random.default_rng(0)
    with av.open(path, "w", format=container, container_options=options) as output:
        quick = {"compression_level": "0", "aac_coder": "fast"} if codec != "mp3" else {}
        stream = output.add_stream(codec, rate=RATE, layout="mono", options=quick)
        for second in range(60 * minutes):
            samples = random.normal(0, 0.1, (1, RATE)).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(samples, format="flt", layout="mono")
            frame.sample_rate, frame.pts, frame.time_base = RATE, second * RATE, Fraction(1, RATE)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))


def checkpoints(path: Path, *seconds: float) -> list[Position]:
    with path.open("rb") as file, Decoder(file, FileLimits()) as decoder:
        deque(decoder, maxlen=0)
        return [Position(TRACKS, (frames(at),), "en").bookmarked(decoder, 0) for at in seconds]


def resume(path: Path, position: Position) -> None:
    with path.open("rb") as file, Decoder(file, FileLimits(), position.bookmark) as decoder:
        AudioBuffer(decoder, TRACKS, decoder.first_sample).advance_to(position.offsets[0])


def sha256(path: Path) -> None:
    with path.open("rb") as file:
        hashlib.file_digest(file, "sha256")


def cpu_ms(work: Callable[[], None], tries: int = 3) -> float:
    times = []
    for _ in range(tries):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1000 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    minutes = parser.parse_args().minutes
    print(
        "| Format | At 10% (ms) | At 90% (ms) | Ratio | At 90%, with no bookmark (ms) | Hash (ms) |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "recording")
        for name, kind in KINDS.items():
            write(path, minutes, *kind)
            positions = checkpoints(path, 0.1 * 60 * minutes, 0.9 * 60 * minutes)
            early, late = (cpu_ms(partial(resume, path, position)) for position in positions)
            whole = cpu_ms(partial(resume, path, replace(positions[1], bookmark=None)), tries=1)
            hashing = cpu_ms(partial(sha256, path))
            figures = f"{early:.0f} | {late:.0f} | {late / early:.2f} | {whole:.0f} | {hashing:.0f}"
            print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
