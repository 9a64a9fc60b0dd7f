"""How often an extracted summary points at a right line of the invented calls.

    python -m benchmarks.summaries [--half development|held-out] [--show]
    python -m benchmarks.summaries --real MANIFEST

The second form prints the summaries of real calls' reference turns, for reading.
"""

import argparse
import csv
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.recall_set import CORPUS, SIDES, scripts
from earmark.domain.summaries import Point, Summary
from earmark.domain.transcript import Segment, Transcript
from earmark.insights.summary import Draft

HALVES = ("development", "held-out")
TURN_SECONDS = 10
WORDS_A_PIECE = 8
COLUMNS = ("reason", "outcome", "promises")


def without_speakers(turn: Segment) -> Iterator[Segment]:
    yield replace(turn, speaker=None)


def in_pieces(turn: Segment) -> Iterator[Segment]:
    """Cut a turn every few words, and take away its punctuation and capitals."""
    words = re.sub(r"[.,?!]", "", turn.text.lower()).split()
    pace = (turn.end - turn.start) / len(words)
    for at in range(0, len(words), WORDS_A_PIECE):
        piece = words[at : at + WORDS_A_PIECE]
        start = turn.start + at * pace
        yield replace(turn, start=start, end=start + len(piece) * pace, text=" ".join(piece))


FORMS: dict[str, Callable[[Segment], Iterator[Segment]]] = {
    "With roles": lambda turn: iter([turn]),
    "No speakers": without_speakers,
    "No punctuation": in_pieces,
}


def transcript_of(segments: Sequence[Segment]) -> Transcript:
    return Transcript("", "", "", "", "en", segments[-1].end, tuple(segments))


def summary_of(segments: Sequence[Segment]) -> Summary:
    return Draft.of(transcript_of(segments)).summary()


def turns_of(script: Sequence[tuple[int, str]]) -> list[Segment]:
    """Place turn N at N times `TURN_SECONDS`, so that a point's time tells its turn."""
    return [
        Segment(n * TURN_SECONDS, (n + 1) * TURN_SECONDS - 1, text, SIDES[side])
        for n, (side, text) in enumerate(script, 1)
    ]


def points(summary: Summary) -> dict[str, list[Point]]:
    found = [summary.reason], [summary.outcome], summary.promises
    return {name: [p for p in some if p] for name, some in zip(COLUMNS, found, strict=True)}


def score(half: str, form: str, show: bool) -> Counter[tuple[str, str]]:
    """Count for each column the points given, those that are right, and the labels found."""
    lines = (CORPUS / "summaries.tsv").read_text().splitlines()
    rows = csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t", restval="")
    calls, counts = scripts(), Counter[tuple[str, str]]()
    for row in (row for row in rows if row["half"] == half):
        segments = [piece for turn in turns_of(calls[row["call"]]) for piece in FORMS[form](turn)]
        for column, given in points(summary_of(segments)).items():
            wanted = set(map(int, row[column].split()))
            allowed = set(map(int, row["allowed"].split())) if column == "promises" else set()
            turns = {int(point.start // TURN_SECONDS) for point in given}
            counts[column, "given"] += len(turns)
            counts[column, "right"] += len(turns & (wanted | allowed))
            counts[column, "wanted"] += len(wanted) if column == "promises" else bool(wanted)
            counts[column, "found"] += len(turns & wanted)
            if show:
                texts = [point.text for point in given]
                print(f"{row['call']} {column}: {sorted(turns)} of {sorted(wanted)} {texts}")
    return counts


def print_table(halves: Sequence[str], show: bool) -> None:
    print("| Half | Text |", " | ".join(f"{c}: found | {c}: wrong" for c in COLUMNS), "|")
    for half in halves:
        for form in FORMS:
            counts = score(half, form, show)
            cells = (
                f"{counts[c, 'found']} of {counts[c, 'wanted']} | "
                f"{counts[c, 'given'] - counts[c, 'right']}"
                for c in COLUMNS
            )
            print(f"| {half} | {form} |", " | ".join(cells), "|")


def print_times() -> None:
    turns = [turn for script in scripts().values() for turn in script]
    summary_of(turns_of(turns[:8]))  # The first call compiles the patterns.
    for minutes in (2, 60, 600):
        count = minutes * 60 // TURN_SECONDS
        transcript = transcript_of(turns_of([turns[n % len(turns)] for n in range(count)]))
        started = time.process_time()
        Draft.of(transcript).summary()
        print(f"{minutes} minutes: {(time.process_time() - started) * 1000:.0f} ms of CPU")


def print_real(manifest: Path) -> None:
    for call in map(json.loads, manifest.read_text().splitlines()):
        turns = [Segment(t["start"], t["end"], t["text"], t["speaker"]) for t in call["turns"]]
        print(Path(call["audio"]).stem)
        for column, given in points(summary_of(turns)).items():
            print(f"  {column}: {' | '.join(point.text for point in given) or '-'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--show", action="store_true", help="print every point")
    parser.add_argument("--real", type=Path, metavar="MANIFEST")
    arguments = parser.parse_args()
    if arguments.real:
        print_real(arguments.real)
    else:
        print_table([arguments.half] if arguments.half else HALVES, arguments.show)
        print_times()


if __name__ == "__main__":
    main()
