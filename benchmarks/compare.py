"""earmark beside other transcribers: speed, error rate and memory on the same cores and weights.

A run is `earmark`, or a peer with flags, such as `openvino+vad+percore`. docs/evaluation.md lists
them. Each turn is saved as it ends, so the same command goes on where it was stopped.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path

import charts
import limit
import report
from measure import prepared_weights, run_earmark, run_peer
from peers import PEERS, Setting, audio
from saved import EARMARK, Group

from earmark import models
from earmark.domain.errors import EarmarkError
from earmark.models import hardware
from earmark.runs.evaluation.manifest import FILE_NAME, read_manifest
from earmark.settings import Settings


def run_name(name: str) -> str:
    try:
        return name if name == EARMARK else str(Setting.parse(name))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def set_name(manifest: Path) -> str:
    manifest = manifest.resolve()
    return manifest.parent.name if manifest.name == FILE_NAME else manifest.stem


def candidates(manifest: Path) -> list[str]:
    """List the settings that can make a difference on this set."""
    files = [reference.audio for reference in read_manifest(manifest)]
    channels = ("", "+split") if all(map(audio.is_stereo, files)) else ("",)
    names = [EARMARK]
    for name, peer in PEERS.items():
        parallel = ["+percore"] if len(files) > 1 else ["+pieces"] if "pieces" in peer.FLAGS else []
        names += map("".join, product([name], peer.CANDIDATES, ["", *parallel], channels))
    return list(map(run_name, names))


def missing_turns(wanted: dict[Group, list[str]], repeat: int) -> Iterator[tuple[Group, str]]:
    """Take every run once before any twice, so that a slow spell falls on all of them alike."""
    for number in range(repeat):
        for group, names in wanted.items():
            yield from ((group, name) for name in names if len(group.turns(name)) <= number)


def side_after_side(manifest: Path) -> list[str | None]:
    """Order each reference's `turns` by channel, as the peers' split runs write them."""
    file = manifest / FILE_NAME if manifest.is_dir() else manifest
    entries = map(json.loads, filter(str.strip, file.read_text("utf-8-sig").split("\n")))
    turns = (sorted(e.get("turns", ()), key=lambda turn: turn["channel"]) for e in entries)
    return [" ".join(turn["text"] for turn in each) or None for each in turns]


def warm_up(name: str, manifest: Path, model: models.LocalModel, cores: int) -> None:
    """Transcribe a few seconds, to read the files from disk and to fill any compile cache."""
    start = audio.decode(read_manifest(manifest)[0].audio, stereo=False)[:, : 3 * audio.RATE]
    with tempfile.TemporaryDirectory() as scratch:
        audio.write(clip := Path(scratch, "clip.wav"), [start])
        transcribe(name, [clip], model, cores)


def transcribe(name: str, files: list[Path], model: models.LocalModel, cores: int):
    if name == EARMARK:
        return run_earmark(files, model.name, cores)
    return run_peer(Setting.parse(name), files, model, cores)


def take_turn(name: str, manifest: Path, model: models.LocalModel, cores: int) -> dict:
    references = read_manifest(manifest)
    texts = side_after_side(manifest) if "+split" in name else [each.text for each in references]
    cost, transcripts = transcribe(name, [each.audio for each in references], model, cores)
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
    return {key: value for key, value in asdict(cost).items() if key != "samples"} | {
        "files": heard
    }


def check_same_files(group: Group, manifest: Path) -> None:
    names = [reference.audio.name for reference in read_manifest(manifest)]
    for turn in group.turns("*"):
        if [file["audio"] for file in turn["files"]] != names:
            sys.exit(f"{group.folder} holds runs on other files. Remove it, or rename the set.")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, usable = parser.add_argument, hardware.usable_cores()
    add("manifests", nargs="+", type=Path)
    add("--models", nargs="+", default=["base", "small"])
    add("--runs", nargs="*", type=run_name, help="default: all candidates; with none, only print")
    add("--repeat", type=int, default=1, metavar="N", help="go on until each run has N saved turns")
    add("--cores", nargs="+", type=int, default=[usable], metavar="N", help="default: all")
    add("--results", type=Path, default=Path(__file__).with_name("results"))
    add("--chart", type=Path, help="an SVG file to draw the speeds in")
    add("--cost-chart", type=Path, help="an SVG file to draw earmark's errors against cost in")
    add("--limit", action="store_true", help="also measure the processor's limit")
    args = parser.parse_args()
    if hardware.has_cuda():
        parser.error('this compares CPUs: hide the GPU with CUDA_VISIBLE_DEVICES=""')
    if len(set(map(set_name, args.manifests))) < len(args.manifests):
        parser.error("two sets have the same name, so their results would be mixed")
    if not all(1 <= cores <= usable for cores in args.cores):
        parser.error(f"--cores must be from 1 to {usable} here")
    return args


def main() -> None:
    args = arguments()
    sets = {set_name(manifest): manifest for manifest in args.manifests}
    pulled = {m.name: m for m in (models.pull(name, Settings().models) for name in args.models)}
    wanted = {
        Group(args.results, model, name, cores): (
            candidates(sets[name]) if args.runs is None else args.runs
        )
        for model, name, cores in product(pulled, sets, sorted(args.cores))
    }
    for group, names in wanted.items():
        check_same_files(group, sets[group.name])
        for name in set(names) - {EARMARK}:
            prepared_weights(Setting.parse(name), pulled[group.model])

    warm = set()
    for group, name in missing_turns(wanted, args.repeat):
        work = name, sets[group.name], pulled[group.model], group.cores
        if (name, group.model, group.cores) not in warm:
            warm_up(*work)
            warm.add((name, group.model, group.cores))
        group.save(name, turn := take_turn(*work))
        times = f"{turn['wall_seconds']:.1f} s, {turn['cpu_seconds']:.1f} s of CPU"
        print(f"{group.model}, {group.name}, {name} on {group.cores}: {times}", file=sys.stderr)

    everything = {group: group.runs() for group in wanted}
    results = {group: runs for group, runs in everything.items() if group.cores == max(args.cores)}
    if not any(results.values()):
        sys.exit(f"{args.results} holds no run of these models on these sets and cores.")
    tables = [report.every_run(results), report.against_the_fastest(results)]
    if len(args.cores) > 1:
        tables.append(report.scaling(everything))
    if args.chart:
        args.chart.write_text(charts.speeds(results), encoding="utf-8")
    if args.cost_chart:
        args.cost_chart.write_text(charts.errors_against_cost(results), encoding="utf-8")
        tables.append(report.costs(results))
    if args.limit:
        tables.append(limit.table([model for model in pulled.values() if model.has_graphs]))
    print("\n\n".join(filter(None, tables)))


if __name__ == "__main__":
    try:
        main()
    except EarmarkError as error:
        sys.exit(error.message)
