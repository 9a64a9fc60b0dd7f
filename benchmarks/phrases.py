"""Phrase rules on earmark's transcripts, against the same rules on the reference text.

    python -m benchmarks.phrases MANIFEST [--half development] [--disagreements]

The manifest's turns have a speaker, a channel, times and text. Rules are the starters, and phrases
drawn from the reference texts of all calls, with and without a role and a window.
"""

import argparse
import json
import random
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.recall_set import real
from earmark.domain.rules import MAX_PHRASE_CHARACTERS, MAX_PHRASES, Condition
from earmark.domain.speakers.roles import role_named
from earmark.domain.transcript import Segment, Speaker, Transcript
from earmark.insights.matching import Matcher, Subject
from earmark.insights.starters import STARTERS

HALVES = {"development": slice(0, None, 2), "held-out": slice(1, None, 2)}
DRAWN = 1000
Judge = Callable[[Transcript], bool | None]


def transcripts(manifest: Path) -> list[tuple[Transcript, Transcript]]:
    """Return each call's reference, with its true roles, and ours, with the inferred roles."""
    pairs = []
    calls = map(json.loads, manifest.read_text().splitlines())
    for call, ours in zip(calls, real(manifest).values(), strict=True):
        turns = sorted(call["turns"], key=lambda turn: turn["start"])
        said = [Segment(t["start"], t["end"], t["text"], t["speaker"], t["channel"]) for t in turns]
        speakers = tuple(Speaker(name, role_named(name)) for name in {s.speaker for s in said})
        head = "benchmark", call["audio"], "", "", call["language"], call["seconds"]
        reference = Transcript(*head, tuple(said), speakers=speakers)
        pairs.append((reference, Transcript(*head, tuple(ours.segments))))
    return pairs


def drawn(references: list[Transcript], seed: int) -> list[Condition]:
    """Draw distinct rules of one to six words. Half have a role, and half a window."""
    chance = random.Random(seed)
    lines = [(call, line) for call in references for line in call.segments if line.text.split()]
    weights = [len(line.text.split()) for _, line in lines]
    rules = {}
    for _, line in chance.choices(lines, weights, k=DRAWN):
        words = line.text.split()
        length = min(len(words), chance.randint(1, 6))
        start = chance.randint(0, len(words) - length)
        rule = {"phrases": " ".join(words[start : start + length])}
        if chance.random() < 0.5:
            rule["role"] = line.speaker
        if chance.random() < 0.5:
            rule |= {"within": chance.choice([10, 20, 30]), "of": chance.choice(["start", "end"])}
        rules[json.dumps(rule)] = Condition.from_json(rule)
    return list(rules.values())


def subject(transcript: Transcript) -> Subject:
    return Subject(transcript, {})


def tolerant(condition: Condition) -> Judge:
    matcher = Matcher(condition)
    return lambda transcript: matcher.evaluate(subject(transcript)).matched


def exact(condition: Condition) -> Judge:
    """Match the very words, but for case and punctuation, in the same turns and windows."""
    patterns = [r"\W+".join(re.findall(r"\w+", phrase)) for phrase in condition.phrases]
    pattern = re.compile(rf"\b(?:{'|'.join(patterns)})\b", re.IGNORECASE)

    def judge(transcript: Transcript) -> bool | None:
        labels = {each.label for each in transcript.speakers if each.role == condition.role}
        if condition.role and not labels:
            return None
        turns = [t for t in subject(transcript).turns if not condition.role or t.speaker in labels]
        found = [t.evidence(*match.span()) for t in turns for match in pattern.finditer(t.text)]
        if condition.within and condition.of == "start":
            return any(each.start <= condition.within for each in found)
        if condition.within:
            return any(each.end >= transcript.duration - condition.within for each in found)
        return bool(found)

    return judge


def cells(verdicts: list[tuple[bool | None, bool | None]]) -> Iterator[str]:
    for kept in ((True, False), (True,), (False,)):
        agree = [truth == ours for truth, ours in verdicts if truth in kept]
        yield f"{sum(agree) / len(agree):.1%} of {len(agree):,}" if agree else "none"


def cost(calls: list[Transcript]) -> float:
    """Return the CPU milliseconds of one starter on two minutes of a call, with preparation."""
    matchers = [Matcher(starter.condition) for starter in STARTERS.values()] * 20
    began = time.process_time()
    for matcher in matchers:
        for call in calls:
            matcher.evaluate(subject(call))
    seconds = len(matchers) * sum(call.duration for call in calls)
    return (time.process_time() - began) * 1000 * 120 / seconds


def cost_at_the_limits(calls: list[Transcript]) -> float:
    """Return the CPU seconds of the largest rule on ten hours of one speaker who never pauses.

    Its phrases are made of the call's own words, so that no check of the vocabulary rules one out.
    """
    chance = random.Random(0)
    lines = chance.choices([segment.text for call in calls for segment in call.segments], k=12_000)
    said = tuple(Segment(3 * n, 3 * n + 3, text) for n, text in enumerate(lines))
    words = " ".join(lines).split()
    phrases = [
        " ".join(chance.sample(words, 30))[:MAX_PHRASE_CHARACTERS] for _ in range(MAX_PHRASES)
    ]
    began = time.process_time()
    tolerant(Condition.from_json({"phrases": phrases}))(
        replace(calls[0], segments=said, duration=36_000)
    )
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--half", choices=HALVES, action="append")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--disagreements", action="store_true", help="List each one.")
    arguments = parser.parse_args()
    pairs = transcripts(arguments.manifest)
    sets = {
        "starters": [starter.condition for starter in STARTERS.values()],
        "drawn": drawn([reference for reference, _ in pairs], arguments.seed),
    }
    print("| Calls | Rules | Matching | Agree | Where the reference matches | Where it does not |")
    print("|---|---|---|--:|--:|--:|")
    for half in arguments.half or HALVES:
        for name, rules in sets.items():
            for way in (tolerant, exact):
                verdicts = []
                for rule, judge in zip(rules, map(way, rules), strict=True):
                    for reference, ours in pairs[HALVES[half]]:
                        verdicts.append(both := (judge(reference), judge(ours)))
                        if arguments.disagreements and way is tolerant and both[0] != both[1]:
                            print(ours.job, both, rule.to_json())
                print(f"| {' | '.join([half, name, way.__name__, *cells(verdicts)])} |")
    calls = [ours for _, ours in pairs]
    print(f"\nA starter takes {cost(calls):.2f} ms of CPU for two minutes.")
    print(f"The largest rule takes {cost_at_the_limits(calls):.1f} s of CPU for ten hours.")


if __name__ == "__main__":
    main()
