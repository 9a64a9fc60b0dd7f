"""The error of talk share against a manifest's turn times, in stereo and mixed to mono.

    python benchmarks/talk.py CALLS/manifest.jsonl [--model base] [--home DIR]

The manifest is as for `earmark eval`, with `turns`. A call's error is that of its worst speaker,
in percentage points. The calls alternate between a tuning half and a test half.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from statistics import fmean

import earmark
from earmark.domain.transcript import Transcript
from earmark.insights.figures import figures_of
from earmark.settings import Settings

HALVES = {"tuning": slice(0, None, 2), "test": slice(1, None, 2)}
MONO = {"channels": "mix", "diarize": True}
LAYOUTS = {"Stereo": {}, "Mono": MONO, "Mono, told of two speakers": MONO | {"num_speakers": 2}}


def share_error(transcript: Transcript, turns: Sequence[dict]) -> float:
    """Pair labels with true speakers one to one, so that they have the most time in common."""
    truth, common = Counter(), Counter()
    for turn in turns:
        truth[turn["speaker"]] += turn["end"] - turn["start"]
        for segment in transcript.segments:
            both = min(turn["end"], segment.end) - max(turn["start"], segment.start)
            common[turn["speaker"], segment.speaker] += max(both, 0)
    shares = {label: talk.share or 0 for label, talk in figures_of(transcript).speakers.items()}
    labels = [*shares, *[""] * (len(truth) - len(shares))]
    pairings = (list(zip(truth, each, strict=True)) for each in permutations(labels, len(truth)))
    pairs = max(pairings, key=lambda pairs: sum(common[pair] for pair in pairs))
    return 100 * max(abs(shares.get(label, 0) - truth[who] / truth.total()) for who, label in pairs)


def by_bounds(transcript: Transcript) -> Transcript:
    """Count the whole of each segment as speech, for comparison."""
    segments = tuple(replace(s, speech=((s.start, s.end),)) for s in transcript.segments)
    return replace(transcript, segments=segments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--model", default="base")
    parser.add_argument("--home", type=Path, help="Keep the transcripts here for the next run.")
    arguments = parser.parse_args()
    calls = [json.loads(line) for line in arguments.manifest.read_text().splitlines()]
    paths = [arguments.manifest.parent / call["audio"] for call in calls]
    print("| Audio | Half | Calls | Mean error | Worst | By segment bounds: mean | Worst |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.home or scratch
        settings = Settings(home=home, database_url=None, broker_url=None, storage_url=None)
        for layout, options in LAYOUTS.items():
            results = earmark.transcribe(
                paths, model=arguments.model, language="en", workers=1, settings=settings, **options
            )
            cases = [(r.transcript, call["turns"]) for r, call in zip(results, calls, strict=True)]
            for name, half in HALVES.items():
                ours = [share_error(found, turns) for found, turns in cases[half]]
                bounds = [share_error(by_bounds(found), turns) for found, turns in cases[half]]
                errors = [f"{of(each):.1f}" for each in (ours, bounds) for of in (fmean, max)]
                print(f"| {layout} | {name} | {len(ours)} | {' | '.join(errors)} |", flush=True)


if __name__ == "__main__":
    main()
