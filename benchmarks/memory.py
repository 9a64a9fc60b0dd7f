"""Does memory grow with length? Peaks in each part of one run on hours of unbroken speech."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import run_earmark
from peers import audio
from report import table

from earmark import models
from earmark.domain.errors import EarmarkError
from earmark.runs.evaluation.manifest import read_manifest
from earmark.settings import Settings

PARTS = 10


def without_pauses(clips: list[Path]) -> np.ndarray:
    stereo = audio.is_stereo(clips[0])
    sides = np.concatenate([audio.decode(clip, stereo) for clip in clips], axis=1)
    mask = audio.speech_mask(sides.mean(axis=0), min_silence_duration_ms=100, speech_pad_ms=30)
    if not mask.any():
        sys.exit("The manifest's recordings hold no speech.")
    return sides[:, mask]


def repeat(path: Path, sides: np.ndarray, minutes: float) -> None:
    channels, length = sides.shape
    wanted = round(minutes * 60 * audio.RATE)
    audio.write(path, (sides[:, : wanted - done] for done in range(0, wanted, length)), channels)


def peaks(samples: list[list[int]]) -> list[tuple[int, int]]:
    """For each part of the run, give the peak of all processes together and of the largest."""
    if len(samples) < PARTS:
        sys.exit("The run was too short to be divided. Ask for more minutes.")
    edges = [len(samples) * part // PARTS for part in range(PARTS + 1)]
    parts = [samples[edges[part] : edges[part + 1]] for part in range(PARTS)]
    return [(max(map(sum, part)), max(map(max, part))) for part in parts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--minutes", type=float, default=180)
    args = parser.parse_args()
    clips = [reference.audio for reference in read_manifest(args.manifest)]
    model = models.pull(args.model, Settings().models)
    with tempfile.TemporaryDirectory() as scratch:
        recording = Path(scratch, "recording.wav")
        repeat(recording, without_pauses(clips), args.minutes)
        cost, [transcript] = run_earmark([recording], model.name)

    seconds, words = transcript["duration"], len(transcript["text"].split())
    speed = seconds / cost.wall_seconds
    print(f"{seconds / 60:.0f} minutes and {words} words, at {speed:.1f} times real time.\n")
    parts = peaks(cost.samples)
    named = [*enumerate(parts, 1), ("Whole run", (cost.tree_bytes, cost.largest_bytes))]
    rows = [[str(name), *(f"{peak / 1e6:.0f}" for peak in both)] for name, both in named]
    growth = (f"{late / early:.2f}" for early, late in zip(parts[0], parts[-1], strict=True))
    rows.append(["Last ÷ first", *growth])
    print(table(["Tenth of the run"], ["Peak, all (MB)", "Peak, largest (MB)"], rows))


if __name__ == "__main__":
    try:
        main()
    except EarmarkError as error:
        sys.exit(error.message)
