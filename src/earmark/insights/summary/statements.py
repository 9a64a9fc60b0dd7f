"""Reading a transcript as whole sentences, wherever the recognizer cut its segments."""

from collections.abc import Sequence
from dataclasses import replace

import regex

from earmark.domain.search import Line
from earmark.domain.spacing import join_text
from earmark.domain.transcript import Transcript
from earmark.redaction.words.vocabulary import BACKCHANNEL, words
from earmark.search.cutting import cut
from earmark.search.sentences import joined

_MOST_CHARACTERS = 400
_LONGEST_PAUSE_SECONDS = 2.0
_BREATH_SECONDS = 0.5
_FULL_STOP = regex.compile(r"(?<!\b(?:Mrs?|Ms|Dr|St)|\.\.)[.?!।؟。？！][\"”’)」』]*\Z")
_LETTERS = regex.compile(r"\w+")
_UNFINISHED = words("""
    a about an and are at be because been but by for from has have i i'd i'll i'm i've if is my of
    on or our the their to was we we'll we've will with within would you'll your
""")


def statements(transcript: Transcript) -> list[Line]:
    """List the sentences in order. A speaker's sentence survives another's "uh-huh"."""
    pieces = joined(cut(transcript.segments, transcript.speakers))
    is_punctuated = _is_punctuated(pieces)
    found: list[Line] = []
    for piece in pieces:
        if BACKCHANNEL.issuperset(_LETTERS.findall(piece.text.lower())):
            continue
        if found and _continues(found[-1], piece, is_punctuated):
            text = join_text((found[-1].text, piece.text))
            found[-1] = replace(found[-1], end=max(found[-1].end, piece.end), text=text)
        else:
            found.append(replace(piece, marks=()))
    return found


def _is_punctuated(pieces: Sequence[Line]) -> bool:
    return 4 * sum(bool(_FULL_STOP.search(piece.text)) for piece in pieces) >= len(pieces)


def _continues(said: Line, piece: Line, is_punctuated: bool) -> bool:
    pause = piece.start - said.end
    if (
        piece.speaker != said.speaker
        or pause > _LONGEST_PAUSE_SECONDS
        or len(said.text) + len(piece.text) > _MOST_CHARACTERS
        or _FULL_STOP.search(said.text)
    ):
        return False
    if is_punctuated or said.text.rpartition(" ")[2].lower() in _UNFINISHED:
        return True
    # With neither punctuation nor speakers, a short pause may as well be a change of speaker.
    return said.speaker is not None and pause < _BREATH_SECONDS
