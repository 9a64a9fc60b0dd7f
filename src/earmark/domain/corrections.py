"""A tenant's edits of a transcript. Revision 0 is the model's, and each edit makes the next."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import accumulate, groupby, pairwise

from rapidfuzz.distance import LCSseq

from earmark.domain.spacing import is_unspaced
from earmark.domain.speakers.roster import SpeakerChanges, SpeakerId
from earmark.domain.transcript import Segment, Transcript, Word, roster_of, with_roster
from earmark.domain.users import Author

MAX_REVISIONS = 1000
MAX_SEGMENTS_AN_EDIT = 200
MAX_SEGMENT_CHARACTERS = 2000
# Every read of a transcript reads all of its edits.
MAX_CHARACTERS_A_JOB = 1_000_000


@dataclass(frozen=True)
class Edit:
    """One revision's changes: segments by their index, and speakers' names by their id."""

    revision: int
    segments: Mapping[int, Segment]
    speakers: Mapping[SpeakerId, str]
    created_at: datetime
    speaker_changes: SpeakerChanges = field(default_factory=SpeakerChanges)
    is_redaction: bool = False
    author: Author | None = None


def edited(original: Transcript, edits: Sequence[Edit]) -> Transcript:
    if not edits:
        return original
    segments, roster = list(original.segments), roster_of(original)
    for edit in edits:
        for index, segment in edit.segments.items():
            segments[index] = replace(segments[index], text=segment.text, words=segment.words)
        roster = roster.revised(edit.speakers, edit.speaker_changes)
    renamed = frozenset(id for edit in edits for id in edit.speakers if isinstance(id, int))
    revised = replace(
        original, segments=tuple(segments), revision=edits[-1].revision, renamed=renamed
    )
    return with_roster(revised, roster)


def reworded(segment: Segment, text: str) -> Segment:
    """Replace the text. Unchanged words keep their times, and new ones share the gaps."""
    if text == segment.text or segment.words is None:
        return replace(segment, text=text)
    old, new = segment.words, list(split_words(text))
    # difflib would take cubic time over text that repeats itself.
    kept = LCSseq.editops([_bare(word.text) for word in old], [*map(_bare, new)])
    words: list[Word] = []
    old_done = new_done = 0
    for old_at, new_at, size in kept.as_matching_blocks():  # The last is empty, at the very end.
        if gone := old[old_done:old_at]:
            start, end = gone[0].start, gone[-1].end
        else:
            start = words[-1].end if words else segment.start
            end = old[old_at].start if size else segment.end
        if added := new[new_done:new_at]:
            words += _spread(added, start, end)
        old_done, new_done = old_at + size, new_at + size
        pairs = zip(old[old_at:old_done], new[new_at:new_done], strict=True)
        words += (replace(word, text=spelling) for word, spelling in pairs)
    return replace(segment, text=text, words=tuple(words))


def split_words(text: str) -> Iterator[str]:
    """Split at spaces, and at each letter of a script that has none."""
    for spaced in text.split():
        pieces: list[str] = []
        for unspaced, characters in groupby(spaced, is_unspaced):
            for piece in characters if unspaced else ["".join(characters)]:
                if pieces and not _bare(piece):
                    pieces[-1] += piece
                else:
                    pieces.append(piece)
        yield from pieces


def _bare(word: str) -> str:
    return re.sub(r"\W", "", word).casefold()


def _spread(texts: Sequence[str], start: float, end: float) -> Iterator[Word]:
    marks = list(accumulate(map(len, texts), initial=0))
    times = [round(start + max(end - start, 0) * mark / marks[-1], 3) for mark in marks]
    for text, (begins, ends) in zip(texts, pairwise(times), strict=True):
        yield Word(begins, ends, text, 1.0)
