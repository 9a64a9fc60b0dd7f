"""What is not the model: the start beside faster-whisper's, and the queue's share of a batch."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import idle
from measure import run_earmark, run_peer
from peers import Setting

from earmark import models
from earmark.accounts.profiles import Choices
from earmark.app import App
from earmark.exports import FORMATS
from earmark.runs.evaluation.manifest import read_manifest
from earmark.runs.local.run import Request, run
from earmark.runs.outputs import Destination
from earmark.runs.results import Observer
from earmark.settings import Settings
from earmark.worker.messages import EngineSpec


def batch_seconds(files: list[Path], model: str, engine: EngineSpec | None) -> float:
    """Hashing, probing, every transaction and all four outputs, but not creating the database."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(home=Path(scratch, "home"), database_url=None, storage_url=None)
        with App(settings, engine) as app:
            started = time.perf_counter()
            request = Request("local", Choices(model))
            run(app, files, Destination(Path(scratch, "out"), FORMATS), request, Observer())
            return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="short clips; the first times the start")
    parser.add_argument("--model", default="small")
    args = parser.parse_args()
    model = models.pull(args.model, Settings().models)
    files = [reference.audio for reference in read_manifest(args.manifest)]

    greedy = Setting.parse("faster-whisper+greedy")
    turns = [
        (run_earmark(files[:1], model.name), run_peer(greedy, files[:1], model)) for _ in range(3)
    ]
    ours, theirs = (
        statistics.median(cost.wall_seconds for cost, _ in side)
        for side in zip(*turns, strict=True)
    )
    print(f"One clip: {ours:.1f} s, against {theirs:.1f} s for greedy: {ours / theirs:.2f}")
    queue, whole = (batch_seconds(files, model.name, engine) for engine in (idle.SPEC, None))
    print(f"All clips: {queue:.1f} s without the model, {whole:.1f} s with: {queue / whole:.1%}")


if __name__ == "__main__":
    main()
