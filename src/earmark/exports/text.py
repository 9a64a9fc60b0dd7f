"""Plain text: a paragraph for each speaker's turn or, without speakers, at each pause."""

import re
from collections.abc import Iterator, Sequence

from earmark.domain.spacing import join_text
from earmark.domain.transcript import Segment, Transcript

PARAGRAPH_PAUSE_SECONDS = 2.0
# A monologue may never pause that long, so past this length a sentence's end will do.
LONG_PARAGRAPH_CHARACTERS = 600
# Unmarked, an announcement would read as the rest of the turn before it.
NO_SPEAKER = "[No speaker]"

_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_SENTENCE_ENDS = tuple(".!?。！？؟।")


def one_line(text: str) -> str:
    """Turn line breaks and control characters, which give a file its structure, into spaces."""
    return _BLANKS.sub(" ", text).strip()


def to_txt(transcript: Transcript) -> str:
    spoken = [segment for segment in transcript.segments if one_line(segment.text)]
    has_speakers = any(segment.speaker for segment in spoken)
    return "\n".join(f"{_format(paragraph, has_speakers)}\n" for paragraph in _paragraphs(spoken))


def _format(paragraph: Sequence[Segment], has_speakers: bool) -> str:
    speaker = one_line(paragraph[0].speaker or "")
    text = join_text(one_line(segment.text) for segment in paragraph)
    if speaker:
        return f"{speaker}: {text}"
    return f"{NO_SPEAKER} {text}" if has_speakers else text


def _paragraphs(segments: Sequence[Segment]) -> Iterator[list[Segment]]:
    paragraph: list[Segment] = []
    length = 0
    for segment in segments:
        if paragraph and _starts_paragraph(paragraph[-1], segment, length):
            yield paragraph
            paragraph, length = [], 0
        paragraph.append(segment)
        length += len(segment.text)
    if paragraph:
        yield paragraph


def _starts_paragraph(previous: Segment, segment: Segment, length: int) -> bool:
    if previous.speaker or segment.speaker:
        return previous.speaker != segment.speaker
    if segment.start - previous.end >= PARAGRAPH_PAUSE_SECONDS:
        return True
    return length >= LONG_PARAGRAPH_CHARACTERS and previous.text.endswith(_SENTENCE_ENDS)
