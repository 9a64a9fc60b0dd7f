"""How often search finds the passage that answers a question, and ask knows that there is none.

    python -m benchmarks.recall [--misses] [--sweep]

It uses EARMARK_EMBEDDING_MODEL. The calls are written text and the questions are model-labelled.
Thresholds and weights are chosen on every other question; the rest are reported as held out.
"""

import argparse
import csv
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.app import App
from earmark.background.schedule import index_now
from earmark.db import Store
from earmark.domain.engine import Finished
from earmark.domain.search import Hit
from earmark.domain.transcript import Segment
from earmark.search.ask import Asker
from earmark.settings import Settings
from tests.support.queue import claim, submit

CORPUS = Path(__file__).with_name("recall_corpus")
TENANT = "acme"
Calls = dict[str, list[Segment]]


@dataclass(frozen=True)
class Question:
    text: str
    kind: str
    call: str
    turn: str | None
    held_out: bool

    def is_answered(self, hits: list[Hit]) -> bool:
        """The right call is not enough: the passage must hold the labelled turn."""
        return any(hit.name == self.call and self.turn in hit.text for hit in hits)


def read_calls() -> Calls:
    calls: Calls = {}
    for block in (CORPUS / "calls.txt").read_text().split("\n== ")[1:]:
        name, *lines = block.strip().splitlines()
        turns = [line.replace(":", "", 1).split(" ", 2) for line in lines]
        starts = [float(second) for second, _, _ in turns]
        ends = [*starts[1:], starts[-1] + 5]
        calls[name] = [
            Segment(start, end, text, speaker)
            for start, end, (_, speaker, text) in zip(starts, ends, turns, strict=True)
        ]
    return calls


def read_questions(calls: Calls) -> list[Question]:
    turns = {(name, f"{s.start:g}"): s.text for name, said in calls.items() for s in said}
    rows = csv.DictReader((CORPUS / "questions.tsv").read_text().splitlines(), delimiter="\t")
    return [
        Question(
            row["question"],
            row["kind"],
            row["call"],
            turns[row["call"], row["second"]] if row["call"] else None,
            held_out=number % 2 == 1,
        )
        for number, row in enumerate(rows)
    ]


def add_calls(store: Store, calls: Calls) -> None:
    for name, segments in calls.items():
        submit(store, TENANT, name=name)
        seconds = segments[-1].end
        store.leases.complete(claim(store), segments, Finished("en", seconds, seconds))


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.2f} ({sum(outcomes)}/{len(outcomes)})"


def print_recall(app: App, questions: list[Question], misses: bool) -> None:
    groups = {
        "all": questions,
        "direct": [q for q in questions if q.kind == "direct"],
        "paraphrase": [q for q in questions if q.kind == "paraphrase"],
        "held out": [q for q in questions if q.held_out],
    }
    print(f"{'':18}", *(f"{name:14}" for name in groups))
    for mode in ("words", "meaning", "both"):
        hits = {q: app.finder.search(TENANT, q.text, limit=5, mode=mode) for q in questions}
        for depth in (5, 1):
            found = ([q.is_answered(hits[q][:depth]) for q in group] for group in groups.values())
            print(f"recall@{depth} {mode:9}", *(f"{share(each):14}" for each in found))
    for question in questions if misses else ():
        if not question.is_answered(hits[question]):
            print("  missed:", question.text)


def print_asking(asker: Asker, questions: list[Question]) -> None:
    answers = {q: asker.ask(TENANT, q.text) for q in questions}
    for name, held_out in (("tuning", [False]), ("held out", [True]), ("all", [False, True])):
        some = [(q, answer) for q, answer in answers.items() if q.held_out in held_out]
        print(
            f"ask at {asker.least_evidence:.3f}, {name:9}",
            f'rightly "no answer" {share([not a.found for q, a in some if not q.turn]):14}',
            f"wrongly {share([not a.found for q, a in some if q.turn]):14}",
            f"quotes the answer {share([q.is_answered(a.passages) for q, a in some if q.turn])}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="List what the fusion missed.")
    parser.add_argument("--sweep", action="store_true", help="Try other thresholds for ask.")
    asked = parser.parse_args()
    calls = read_calls()
    questions = read_questions(calls)
    with (
        tempfile.TemporaryDirectory() as home,
        App(Settings(home=home, database_url=None, broker_url=None, storage_url=None)) as app,
    ):
        model = app.pull_embedder()
        add_calls(app.store, calls)
        index_now(app.store, model)
        print(
            f"{len(calls)} calls, {app.store.search.size(TENANT)} passages,", model and model.name
        )
        print_recall(app, [q for q in questions if q.turn], asked.misses)
        asker = replace(app.asker, chat=None)
        for least in [n / 20 for n in range(6, 11)] if asked.sweep else [asker.least_evidence]:
            print_asking(replace(asker, least_evidence=least), questions)


if __name__ == "__main__":
    main()
