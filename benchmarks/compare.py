"""earmark beside faster-whisper: speed, error rate and peak memory on the same cores and weights.

A run is `earmark`, or faster-whisper as DECODING[+percore][+split]:

  default   its own defaults (beam of 5)      +percore  one process a core, not one on all cores
  greedy    beam of 1                         +split    stereo channel by channel, not the mix
  batched   its batched pipeline, beam of 1

Each run is saved as it ends, and the table shows all that are saved for these sets and models.
"""

import argparse
import json
import re
import sys
from dataclasses import asdict
from itertools import product
from pathlib import Path

import av
import limit
import report
from measure import run_earmark, run_peer

from earmark import models
from earmark.domain.errors import EarmarkError
from earmark.models import hardware
from earmark.runs.evaluation.manifest import FILE_NAME, read_manifest
from earmark.settings import Settings


def run_name(name: str) -> str:
    if not re.fullmatch(r"earmark|(default|greedy|batched)(\+percore)?(\+split)?", name):
        raise argparse.ArgumentTypeError(f"{name!r} is not earmark or DECODING[+percore][+split]")
    return name


def set_name(manifest: Path) -> str:
    manifest = manifest.resolve()
    return manifest.parent.name if manifest.name == FILE_NAME else manifest.stem


def every_run(manifest: Path) -> list[str]:
    """All the settings that can make a difference on this set."""
    files = [reference.audio for reference in read_manifest(manifest)]
    processes = ("", "+percore") if len(files) > 1 else ("",)
    channels = ("", "+split") if all(map(is_stereo, files)) else ("",)
    settings = product(("default", "greedy", "batched"), processes, channels)
    return ["earmark", *map("".join, settings)]


def is_stereo(file: Path) -> bool:
    with av.open(file) as container:
        return container.streams.audio[0].channels == 2


def side_after_side(manifest: Path) -> list[str | None]:
    """Each reference with its `turns` ordered by channel, as the peer's split runs write them."""
    file = manifest / FILE_NAME if manifest.is_dir() else manifest
    entries = map(json.loads, filter(str.strip, file.read_text("utf-8-sig").split("\n")))
    turns = (sorted(e.get("turns", ()), key=lambda turn: turn["channel"]) for e in entries)
    return [" ".join(turn["text"] for turn in each) or None for each in turns]


def run(name: str, manifest: Path, model: models.LocalModel) -> dict:
    references = read_manifest(manifest)
    texts = side_after_side(manifest) if "split" in name else [each.text for each in references]
    files = [reference.audio for reference in references]
    if name == "earmark":
        cost, transcripts = run_earmark(files, model.name)
    else:
        cost, transcripts = run_peer(name, files, model.ctranslate_path)
    heard = [
        {
            "audio": reference.audio.name,
            "seconds": transcript["duration"],
            "language": reference.language,
            "detected": transcript["language"],
            "reference": text,
            "hypothesis": transcript["text"],
        }
        for reference, text, transcript in zip(references, texts, transcripts, strict=True)
    ]
    return {"run": name, "cores": hardware.usable_cores(), **asdict(cost), "files": heard}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", default=["base", "small"])
    parser.add_argument(
        "--runs",
        nargs="*",
        type=run_name,
        help="what to run now (default: everything); with no names, only print",
    )
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the speeds in")
    args = parser.parse_args()
    if hardware.has_cuda():
        parser.error('this compares CPUs: hide the GPU with CUDA_VISIBLE_DEVICES=""')
    sets = {set_name(manifest): manifest for manifest in args.manifests}
    if len(sets) < len(args.manifests):
        parser.error("two sets have the same name, so their results would be mixed")

    pulled = [models.pull(name, Settings().models) for name in args.models]
    groups = []
    for model, (name, manifest) in product(pulled, sets.items()):
        folder = args.results / re.sub(r"[^\w.-]", "-", model.name) / name
        folder.mkdir(parents=True, exist_ok=True)
        for contender in every_run(manifest) if args.runs is None else args.runs:
            print(f"{model.name}, {name}: {contender}", file=sys.stderr)
            result = json.dumps(run(contender, manifest, model), indent=1, ensure_ascii=False)
            (folder / f"{contender}.json").write_text(result, encoding="utf-8")
        groups.append(report.Group.read(model.name, name, folder))
    print(report.table(groups))
    print("\n" + limit.table([model for model in pulled if model.has_graphs]))
    if args.chart:
        args.chart.write_text(report.chart(groups), encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except EarmarkError as error:
        sys.exit(error.message)
