"""Diarization of mono recordings: DER, words on the right speaker, counts, roles and CPU time.

    python benchmarks/speakers.py AUDIO [--half tuning] [--set calls] [--cache DIR]

AUDIO has the folders calls, librispeech, ljspeech and meetings, each with a manifest.jsonl as for
`earmark eval`. The calls are stereo, and their turns name a channel. Needs ffmpeg with libgsm.
"""

import argparse
import hashlib
import json
import tempfile
import time
import wave
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import conversations
import numpy as np
from conversations import RATE, Conversation

from earmark.domain.engine import EngineRequest, Progress
from earmark.domain.options import Options
from earmark.domain.transcript import Segment, Word, infer_speakers
from earmark.exports.rttm import Turn
from earmark.models import speakers
from earmark.runs.evaluation.speakers import score_speakers, total_speakers
from earmark.settings import Settings
from earmark.speech.speakers.diarizer import Diarizer
from earmark.speech.whisper.engine import WhisperEngine

SETS = ("calls", "gsm", "tight", "transfers", "holds", "alone", "pairs", "readers", "meetings")
HALVES = {"tuning": (0, None, 2), "test": (1, None, 2), "both": (0, None, 1)}


def transcribe(
    engine: WhisperEngine, model: str, samples: np.ndarray, cache: Path
) -> tuple[list[Segment], float | None]:
    """Return the segments, and the CPU seconds that they took unless they were in the cache."""
    pcm = (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()
    saved = cache / f"{model}-{hashlib.sha256(pcm).hexdigest()[:24]}.json"
    if saved.exists():
        return [Segment.from_json(each) for each in json.loads(saved.read_text())], None
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "mono.wav")
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(pcm)
        engine.load(model)
        started = time.process_time()
        steps = engine.transcribe(EngineRequest("", path, Options(model, "en", words=True)))
        segments = [s for step in steps if isinstance(step, Progress) for s in step.segments]
        seconds = time.process_time() - started
    saved.write_text(json.dumps([segment.to_json() for segment in segments]))
    return segments, seconds


def speaker_at(reference: Sequence[Turn], span: Segment | Word) -> str:
    return max(reference, key=lambda t: min(t.end, span.end) - max(t.start, span.start)).speaker


def with_true_speakers(reference: Sequence[Turn], segments: Sequence[Segment]) -> list[Segment]:
    """Give labelled words their true speakers. The DER that remains comes from the words' times."""
    words = [word for segment in segments if segment.speaker for word in segment.words or ()]
    return [Segment(w.start, w.end, w.text, speaker_at(reference, w)) for w in words]


def has_right_agent(reference: Sequence[Turn], segments: Sequence[Segment]) -> bool:
    agents = [speaker.label for speaker in infer_speakers(segments) if speaker.role == "agent"]
    truly = Counter(speaker_at(reference, s) for s in segments if s.speaker in agents)
    return len(agents) == 1 and truly.most_common(1)[0][0] == "agent"


def without_announcement(reference: Sequence[Turn], segments: Sequence[Segment]) -> list[Segment]:
    """Leave out unlabelled segments outside every turn, which would count as wrong words."""
    return [
        s
        for s in segments
        if s.speaker or any(t.start < (s.start + s.end) / 2 < t.end for t in reference)
    ]


def report(
    name: str, cases: Sequence[Conversation], engine: WhisperEngine, arguments: argparse.Namespace
) -> str:
    diarizer = Diarizer(speakers.pull(Settings().models), threads=1)
    scores, floors, agents, diarizing, transcribing = [], [], 0, 0.0, 0.0
    for case in cases:
        reference = [Turn(turn["start"], turn["end"], turn["speaker"]) for turn in case.turns]
        count = len({turn.speaker for turn in reference}) if arguments.told else None
        segments, seconds = transcribe(engine, arguments.model, case.samples, arguments.cache)
        started = time.process_time()
        *_, state = None, *diarizer.listen([case.samples], segments)
        found = diarizer.label(segments, state, count)
        if seconds:
            diarizing += time.process_time() - started
            transcribing += seconds
        scores.append(score_speakers(reference, without_announcement(reference, found)))
        floors.append(score_speakers(reference, with_true_speakers(reference, found)))
        agents += has_right_agent(reference, found)
    score = total_speakers(scores)
    cells = [
        name,
        f"{score.word_share:.1%}",
        f"{score.rate:.1%}",
        f"{total_speakers(floors).rate:.1%}",
        f"{score.right_counts} of {score.files}",
        f"{agents} of {score.files}" if name in ("calls", "gsm", "tight") else "",
        f"{diarizing / transcribing:.1%}" if transcribing else "",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--model", default="base")
    parser.add_argument("--half", choices=HALVES, default="test")
    parser.add_argument("--set", choices=SETS, action="append")
    parser.add_argument("--told", action="store_true", help="Give the number of speakers.")
    parser.add_argument("--cache", type=Path, help="Keep the words here. Cached ones have no cost.")
    arguments = parser.parse_args()
    engine = WhisperEngine(Settings().models, threads=1, device="cpu")
    print("| Set | Words | DER | DER, true speakers | Count | Agent | More CPU |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        arguments.cache = arguments.cache or Path(scratch)
        arguments.cache.mkdir(parents=True, exist_ok=True)
        for name in arguments.set or SETS:
            cases = islice(getattr(conversations, name)(arguments.audio), *HALVES[arguments.half])
            print(report(name, list(cases), engine, arguments), flush=True)


if __name__ == "__main__":
    main()
