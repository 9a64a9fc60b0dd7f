"""Who speaks when, in NIST's RTTM, which diarization scorers read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

from earmark.domain.transcript import Segment, Transcript
from earmark.exports.timing import milliseconds

UNKNOWN_SPEAKER = "unknown"
TURN_PAUSE_SECONDS = 0.6

# Readers split at any white space, and some of them know quotes and comments.
_UNSAFE = re.compile(r"""[\s\x00-\x1f\x7f-\x9f"';#<>]+""")
# pyannote reads RTTM with pandas, which takes these for a missing value.
_MISSING = {"", "NA", "N/A", "n/a", "NULL", "null", "None", "NaN", "nan", "-NaN", "-nan"}


@dataclass(frozen=True)
class Turn:
    start: float
    end: float
    speaker: str


def attributed(segments: Sequence[Segment]) -> Sequence[Segment]:
    """Give all speech to one unknown speaker, unless speakers were told apart."""
    if any(segment.speaker for segment in segments):
        return segments
    return [replace(segment, speaker=UNKNOWN_SPEAKER) for segment in segments]


def turns(segments: Sequence[Segment]) -> list[Turn]:
    """Return each speaker's stretches of speech in order of start, by word times if there are any.

    Beside segments that have a speaker, one without is an announcement, and is left out.
    """
    spans = [
        Turn(span.start, span.end, segment.speaker)
        for segment in attributed(segments)
        if segment.speaker and segment.text.strip()
        for span in segment.words or (segment,)
    ]
    found: list[Turn] = []
    latest: dict[str, int] = {}
    for span in sorted(spans, key=lambda span: span.start):
        index = latest.get(span.speaker)
        if index is not None and span.start - found[index].end < TURN_PAUSE_SECONDS:
            found[index] = replace(found[index], end=max(found[index].end, span.end))
        else:
            latest[span.speaker] = len(found)
            found.append(span)
    return [turn for turn in found if milliseconds(turn.end) > milliseconds(turn.start)]


def to_rttm(transcript: Transcript, name: str) -> str:
    found = turns(transcript.segments)
    file = field(name or transcript.job)
    speakers = dict(_distinct_fields(turn.speaker for turn in found))
    lines = []
    for turn in found:
        start, end = milliseconds(turn.start), milliseconds(turn.end)
        # Scorers take each channel for a recording of its own, so all turns are on the first.
        lines.append(
            f"SPEAKER {file} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} "
            f"<NA> <NA> {speakers[turn.speaker]} <NA> <NA>\n"
        )
    return "".join(lines)


def field(name: str) -> str:
    """Return a name as one field of a line. A file's name may hold bytes that are not UTF-8."""
    safe = _UNSAFE.sub("_", name.encode(errors="replace").decode().strip())
    return f"{safe}_" if safe in _MISSING else safe


def _distinct_fields(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    taken: set[str] = set()
    # Names that need no change come first, so that they keep their spelling.
    for name in sorted(dict.fromkeys(names), key=lambda name: field(name) != name):
        candidates = chain([field(name)], (f"{field(name)}_{n}" for n in count(2)))
        taken.add(free := next(c for c in candidates if c not in taken))
        yield name, free
