"""earmark beside faster-whisper: speed, error rate and peak memory on the same cores and weights.

A run is `earmark`, or faster-whisper as DECODING[+percore][+split]:

  default   its own defaults (beam of 5)      +percore  one process a core, not one on all cores
  greedy    beam of 1                         +split    stereo channel by channel, not the mix
  batched   its batched pipeline, beam of 1

Each run is saved as it ends, and the table shows all that are saved for these sets and this model.
"""

import argparse
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path

from measure import Cost, measure, run_earmark

from earmark.domain.errors import EarmarkError
from earmark.evaluation.manifest import FILE_NAME, Reference, read_manifest
from earmark.evaluation.scoring import score, total
from earmark.settings import Settings
from earmark.speech import hardware, models

HEADER = (
    "| Set | Run | Speed (× real time) | WER | Peak, all (MB) | Peak, largest (MB) "
    "| earmark's speed ÷ this | earmark's peak ÷ this |\n|---|---|--:|--:|--:|--:|--:|--:|"
)


def run_name(name: str) -> str:
    if not re.fullmatch(r"earmark|(default|greedy|batched)(\+percore)?(\+split)?", name):
        raise argparse.ArgumentTypeError(f"{name!r} is not earmark or DECODING[+percore][+split]")
    return name


def set_name(manifest: Path) -> str:
    manifest = manifest.resolve()
    return manifest.parent.name if manifest.name == FILE_NAME else manifest.stem


def run_peer(name: str, files: list[Path], weights: Path) -> tuple[Cost, list[dict]]:
    decoding, *flags = name.split("+")
    cores = hardware.usable_cores()
    processes, threads = (cores, 1) if "percore" in flags else (1, cores)
    command = [sys.executable, Path(__file__).with_name("peer.py"), weights, *files]
    command += ["--decoding", decoding, "--processes", processes, "--threads", threads]
    command += ["--split"] if "split" in flags else []
    cost, output = measure([str(part) for part in command])
    return cost, json.loads(output)


def run(name: str, references: list[Reference], model: models.LocalModel) -> dict:
    files = [reference.audio for reference in references]
    if name == "earmark":
        cost, transcripts = run_earmark(files, model.name)
    else:
        cost, transcripts = run_peer(name, files, model.path)
    heard = [
        {
            "audio": reference.audio.name,
            "seconds": transcript["duration"],
            "language": reference.language,
            "detected": transcript["language"],
            "reference": reference.text,
            "hypothesis": transcript["text"],
        }
        for reference, transcript in zip(references, transcripts, strict=True)
    ]
    return {"run": name, "cores": hardware.usable_cores(), **asdict(cost), "files": heard}


def speed(result: dict) -> float:
    return sum(file["seconds"] for file in result["files"]) / result["wall_seconds"]


def error_rate(result: dict) -> float | None:
    return total(
        score(file["reference"], file["hypothesis"], file["language"] or file["detected"])
        for file in result["files"]
        if file["reference"] is not None
    ).rate


def row(name: str, result: dict, ours: dict | None) -> str:
    rate = error_rate(result)
    cells = [name, result["run"], f"{speed(result):.1f}", "–" if rate is None else f"{rate:.1%}"]
    cells += [f"{result[peak] / 1e6:.0f}" for peak in ("tree_bytes", "largest_bytes")]
    if ours and ours is not result:
        ratios = speed(ours) / speed(result), ours["tree_bytes"] / result["tree_bytes"]
        cells += [f"{ratio:.2f}" for ratio in ratios]
    else:
        cells += ["", ""]
    return f"| {' | '.join(cells)} |"


def print_table(folders: dict[str, Path]) -> None:
    print(HEADER)
    for name, folder in folders.items():
        saved = {file.stem: json.loads(file.read_bytes()) for file in folder.glob("*.json")}
        for key in sorted(saved, key=lambda key: (key != "earmark", key)):
            print(row(name, saved[key], saved.get("earmark")))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument(
        "--runs",
        nargs="*",
        type=run_name,
        default=["earmark", "default", "batched"],
        help="what to run now (default: earmark default batched); none only prints the table",
    )
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    args = parser.parse_args()
    if hardware.has_cuda():
        parser.error('this compares CPUs: hide the GPU with CUDA_VISIBLE_DEVICES=""')
    sets = {set_name(manifest): read_manifest(manifest) for manifest in args.manifests}
    if len(sets) < len(args.manifests):
        parser.error("two sets have the same name, so their results would be mixed")

    model = models.pull(args.model, Settings().models)
    folders = {name: args.results / re.sub(r"[^\w.-]", "-", model.name) / name for name in sets}
    for name, references in sets.items():
        folders[name].mkdir(parents=True, exist_ok=True)
        for contender in args.runs:
            print(f"{name}: {contender}", file=sys.stderr)
            result = json.dumps(run(contender, references, model), indent=1, ensure_ascii=False)
            (folders[name] / f"{contender}.json").write_text(result, encoding="utf-8")
    print_table(folders)


if __name__ == "__main__":
    try:
        main()
    except EarmarkError as error:
        sys.exit(error.message)
