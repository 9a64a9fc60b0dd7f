"""Precision and recall of rules that match by meaning, at each threshold, and the CPU time.

    python -m benchmarks.meaning [--half development]

Every rule of recall_corpus/meanings.txt meets every sentence there and in the invented calls.
Alternate rules form the two halves. Choose the threshold on the development half.
"""

import argparse
import time

from benchmarks.recall_set import CORPUS, scripts
from earmark.domain.transcript import Segment
from earmark.insights.phrases.finding import PhraseFinder
from earmark.insights.phrases.meaning import LEAST_SIMILARITY, Meanings, sentences
from earmark.insights.phrases.turns import Turn
from earmark.models import install
from earmark.models.kinds import EMBEDDING
from earmark.search.embedder import SentenceModel
from earmark.settings import Settings

HALVES = {"development": slice(0, None, 2), "held-out": slice(1, None, 2)}
THRESHOLDS = sorted({0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, LEAST_SIMILARITY})


def labelled() -> list[tuple[list[str], dict[str, bool]]]:
    """Return each rule's phrases, and whether each of its sentences means the same."""
    rules = []
    for block in (CORPUS / "meanings.txt").read_text().split("\n== ")[1:]:
        phrases, *lines = block.strip().splitlines()
        rules.append((phrases.split(" | "), {line[2:]: line[0] == "+" for line in lines}))
    return rules


def turn(text: str) -> Turn:
    return Turn([Segment(0, 1, text)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, action="append")
    arguments = parser.parse_args()
    settings, rules = Settings(), labelled()
    model = SentenceModel(install.pull(EMBEDDING, settings.embedder_name, settings.models, None))
    meanings = Meanings(model)
    lines = [turn(text) for script in scripts().values() for _, text in script]
    texts = {line.text[start:end] for line in lines for start, end in sentences(line)}
    texts.update(text for _, labels in rules for text in labels)
    print("| Rules | Threshold | Precision | Recall | Near misses matched | Others matched |")
    print("|---|--:|--:|--:|--:|--:|")
    for half in arguments.half or HALVES:
        pairs = []
        for phrases, labels in rules[HALVES[half]]:
            finder = PhraseFinder(phrases)
            for text in texts:
                score = 1 if any(finder.find([turn(text)])) else meanings.similarity(text, phrases)
                pairs.append((score, labels.get(text)))
        every = [label for _, label in pairs]
        for threshold in (*THRESHOLDS, 1):
            found = [label for score, label in pairs if score >= threshold]
            same, near, other = (
                f"{found.count(label)} of {every.count(label):,}" for label in (True, False, None)
            )
            precision = f"{found.count(True) / len(found):.0%}" if found else "none"
            name = "words alone" if threshold == 1 else threshold
            print(f"| {half} | {name} | {precision} | {same} | {near} | {other} |")
    began = time.process_time()
    model.embed(some := sorted(texts)[::5])
    print(f"\nA sentence takes {(time.process_time() - began) * 1000 / len(some):.1f} ms of CPU.")


if __name__ == "__main__":
    main()
