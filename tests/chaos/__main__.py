import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # A process with threads cannot be forked safely.

from tests.chaos.judge import RULES
from tests.chaos.run import run
from tests.chaos.sabotage import SABOTAGE


def parse():
    parser = argparse.ArgumentParser("python -m tests.chaos", description="See docs/chaos.md.")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--jobs", type=int, default=5000, help="at least this many (5000)")
    parser.add_argument("--tenants", type=int, default=20, help="(20)")
    parser.add_argument("--faults", type=int, default=200, help="at least one of each kind (200)")
    parser.add_argument("--only", default="", metavar="WORDS", help="faults whose name has them")
    parser.add_argument("--engine", choices=["test", "whisper"], default="test")
    parser.add_argument("--embedded", action="store_true", help="SQLite and a folder, no servers")
    parser.add_argument("--without", choices=SABOTAGE, help="take out a safeguard")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    options = parser.parse_args()
    if options.tenants < 2 or options.jobs < 1:
        parser.error("a run needs two tenants and a job")
    return options


def show(report):
    for name, value in report.items():
        if not isinstance(value, dict):
            print(f"{name}: {value:,}")
        elif name != "breaches":
            print(f"{name}: {sum(value.values()):,}")
            print(end="".join(f"  {count:6,}  {kind}\n" for kind, count in value.items()))
    for rule in RULES:
        found = report["breaches"].get(rule.__name__, [])
        print(f"{f'BROKEN {len(found)} times' if found else 'holds'}: {rule.__name__}")
        print(end="".join(f"  {breach}\n" for breach in found[:5]))


def main():
    options, began = parse(), time.monotonic()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    def say(text):
        print(f"{time.monotonic() - began:4.0f} s  {text}", file=sys.stderr, flush=True)

    folder = Path(tempfile.mkdtemp(prefix="earmark-chaos-"))
    say(f"Data and logs are in {folder}, which stays if the run fails.")
    report = run(options, folder, say)
    print(json.dumps(report)) if options.json else show(report)
    if report["breaches"]:
        return "A rule was broken."
    if sum(report["faults"].values()) < options.faults or not all(report["faults"].values()):
        return "Some faults did not take place."
    shutil.rmtree(folder)
    return 0


sys.exit(main())
