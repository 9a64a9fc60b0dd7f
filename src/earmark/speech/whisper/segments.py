"""Group a window's words into segments: sentences, broken wherever the speaker paused."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from earmark.domain.spacing import split_where
from earmark.domain.transcript import Segment, Word, speaker_label
from earmark.speech.vad import FRAME_SECONDS
from earmark.speech.whisper.words import AlignedWord

# Long enough for the other side of a call to say something.
_TURN_PAUSE = 0.8
_LONGEST = 12.0
_SENTENCE_ENDS = tuple(".?!…。？！؟।")
_CLAUSE_ENDS = tuple(",;:，、；：،")


def segments(
    aligned: Sequence[AlignedWord],
    channel: int | None,
    *,
    duration: float,
    words: bool,
    language: str | None = None,
) -> Iterator[Segment]:
    for sentence in split_where(_extend_to_regions(aligned), _ends_sentence):
        for phrase in _shorten(sentence):
            timed = tuple(_rounded(each.word, duration) for each in phrase)
            yield Segment(
                start=timed[0].start,
                end=timed[-1].end,
                text="".join(" " * each.spaced + each.word.text for each in phrase).strip(),
                speaker=None if channel is None else speaker_label(channel),
                channel=channel,
                words=timed if words else None,
                language=language,
            )


def _extend_to_regions(aligned: Sequence[AlignedWord]) -> list[AlignedWord]:
    """Take the edges of speech from the VAD, which finds them better than alignment does."""
    filled = []
    for index, each in enumerate(aligned):
        word = each.word
        if index == 0 or aligned[index - 1].last_region != each.region:
            word = replace(word, start=each.region.speech_start * FRAME_SECONDS)
        if index == len(aligned) - 1 or aligned[index + 1].region != each.last_region:
            word = replace(word, end=each.last_region.speech_end * FRAME_SECONDS)
        filled.append(replace(each, word=word))
    return filled


def _ends_sentence(before: AlignedWord, after: AlignedWord) -> bool:
    if (after.region.speech_start - before.last_region.speech_end) * FRAME_SECONDS >= _TURN_PAUSE:
        return True
    text = before.word.text.rstrip("\"'”’»」")
    # "Mr." and "J." end nothing, unless the speaker also stops there.
    abbreviation = text.endswith(".") and len(text) <= 4 and text[0].isupper()
    if abbreviation or after.word.text[0].islower():
        return text.endswith(_SENTENCE_ENDS) and before.last_region != after.region
    return text.endswith(_SENTENCE_ENDS)


def _shorten(sentence: Sequence[AlignedWord]) -> Iterator[Sequence[AlignedWord]]:
    """Break a long sentence at a pause or comma, the nearer its middle the better."""
    start, end = sentence[0].word.start, sentence[-1].word.end
    if end - start <= _LONGEST or len(sentence) == 1:
        yield sentence
        return

    def merit(index: int) -> float:
        before, after = sentence[index - 1].word, sentence[index].word
        off_centre = abs(after.start - (start + end) / 2) / (end - start)
        return after.start - before.end + before.text.endswith(_CLAUSE_ENDS) / 2 - off_centre

    cut = max(range(1, len(sentence)), key=merit)
    yield from _shorten(sentence[:cut])
    yield from _shorten(sentence[cut:])


def _rounded(word: Word, duration: float) -> Word:
    last = int(duration * 1000) / 1000
    return replace(word, start=min(round(word.start, 3), last), end=min(round(word.end, 3), last))
