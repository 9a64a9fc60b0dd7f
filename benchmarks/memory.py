"""Does memory grow with length? Peaks for a short and a long file made of the same speech."""

import argparse
import itertools
import sys
import tempfile
import wave
from collections.abc import Iterator
from pathlib import Path

import av
from measure import run_earmark

from earmark import models
from earmark.domain.errors import EarmarkError
from earmark.runs.evaluation.manifest import read_manifest
from earmark.settings import Settings

RATE = 16000


def pcm(clips: list[Path], channels: int) -> Iterator[bytes]:
    """The clips, over and over."""
    for clip in itertools.cycle(clips):
        resampler = av.AudioResampler("s16", "stereo" if channels == 2 else "mono", RATE)
        with av.open(str(clip)) as container:
            for frame in container.decode(audio=0):
                for converted in resampler.resample(frame):
                    yield converted.to_ndarray().tobytes()


def build(path: Path, clips: list[Path], minutes: float) -> None:
    with av.open(str(clips[0])) as first:
        channels = min(2, first.streams.audio[0].channels)
    left = round(minutes * 60 * RATE) * 2 * channels
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, RATE, 0, "NONE", ""))
        for block in pcm(clips, channels):
            file.writeframesraw(block[:left])
            left -= len(block)
            if left <= 0:
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--model", default="tiny")
    parser.add_argument(
        "--minutes", nargs=2, type=float, default=[18, 180], metavar=("SHORT", "LONG")
    )
    args = parser.parse_args()
    clips = [reference.audio for reference in read_manifest(args.manifest)]
    model = models.pull(args.model, Settings().models)

    print("| Minutes | Speed (× real time) | Peak, all (MB) | Peak, largest (MB) |")
    print("|--:|--:|--:|--:|")
    costs = []
    for minutes in args.minutes:
        with tempfile.TemporaryDirectory() as scratch:
            recording = Path(scratch, "recording.wav")
            build(recording, clips, minutes)
            cost, [transcript] = run_earmark([recording], model.name)
        costs.append(cost)
        print(
            f"| {transcript['duration'] / 60:.1f} "
            f"| {transcript['duration'] / cost.wall_seconds:.1f} "
            f"| {cost.tree_bytes / 1e6:.0f} | {cost.largest_bytes / 1e6:.0f} |",
            flush=True,
        )
    short, long = costs
    print(
        f"| Long ÷ short | | {long.tree_bytes / short.tree_bytes:.2f} "
        f"| {long.largest_bytes / short.largest_bytes:.2f} |"
    )


if __name__ == "__main__":
    try:
        main()
    except EarmarkError as error:
        sys.exit(error.message)
