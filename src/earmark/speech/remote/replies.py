"""A provider's reply for one piece, and its times on the recording's timeline."""

import math
from bisect import bisect_right

from pydantic import BaseModel, Field, JsonValue

from earmark.domain.errors import InvalidRequest
from earmark.domain.transcript import Segment, Word, speaker_label
from earmark.speech.languages import language_code

_MAX_REPORTED_SECONDS = 86_400


class _Timed(BaseModel, allow_inf_nan=False):
    start: float
    end: float


class _Word(_Timed):
    word: str
    probability: float | None = Field(default=None, ge=0, le=1)


class _Segment(_Timed):
    text: str
    avg_logprob: float | None = None
    speaker: JsonValue = None  # Any value, since a job that does not use it must not fail on it.


class _Usage(BaseModel, allow_inf_nan=False):
    seconds: float | None = Field(default=None, ge=0, le=_MAX_REPORTED_SECONDS)


class _Language(BaseModel):
    code: str


class Reply(BaseModel):
    """OpenAI's `verbose_json` format. Its `json` format is a subset."""

    text: str
    language: str | None = None
    languages: list[_Language | str] | None = None
    segments: list[_Segment] | None = None
    words: list[_Word] | None = None
    usage: _Usage | None = None

    @property
    def reported_seconds(self) -> float | None:
        """Return the reported seconds, or None if usage is missing or is given in tokens."""
        return self.usage.seconds if self.usage else None

    @property
    def language_code(self) -> str | None:
        first = self.language or next(iter(self.languages or ()), "")
        try:
            return language_code(first if isinstance(first, str) else first.code)
        except InvalidRequest:
            return None

    @property
    def speakers(self) -> list[JsonValue]:
        """The provider's own names for the speakers, in the order in which they first speak."""
        spoken = sorted(self.segments or (), key=lambda part: part.start)
        names = (part.speaker for part in spoken if part.text.strip())
        return list(dict.fromkeys(name for name in names if isinstance(name, str | int)))

    def placed(
        self, start: float, end: float, channel: int | None, *, own_speakers: bool = False
    ) -> tuple[Segment, ...]:
        """Return the segments, with times shifted and clamped to the piece's `start` and `end`."""

        def span(timed: _Timed) -> tuple[float, float]:
            times = (timed.start, max(timed.start, timed.end))
            first, last = (round(min(start + max(time, 0), end), 3) for time in times)
            return first, last

        given = self.segments or [_Segment(start=0, end=end - start, text=self.text)]
        spoken = sorted((part for part in given if part.text.strip()), key=lambda part: part.start)
        names = self.speakers
        segments = []
        for part, words in zip(spoken, self._words_of(spoken), strict=True):
            own = names.index(part.speaker) if part.speaker in names else None
            number = own if own_speakers else channel
            speaker = None if number is None else speaker_label(number)
            likelihood = math.exp(min(part.avg_logprob or 0, 0))
            timed = tuple(
                Word(*span(word), text, _probability(word, likelihood))
                for word, text in zip(words, _spellings(part, words), strict=True)
            )
            text = " ".join(part.text.split())
            segments.append(Segment(*span(part), text, speaker, channel, timed or None))
        return tuple(segments)

    def _words_of(self, segments: list[_Segment]) -> list[list[_Word]]:
        starts = [segment.start for segment in segments]
        groups: list[list[_Word]] = [[] for _ in segments]
        for word in self.words or ():
            if groups and word.word.strip():
                groups[max(0, bisect_right(starts, (word.start + word.end) / 2) - 1)].append(word)
        return groups


def _spellings(segment: _Segment, words: list[_Word]) -> list[str]:
    """Take the words' punctuation from the text where the two line up. OpenAI's have none."""
    written = segment.text.split()
    return written if len(written) == len(words) else [word.word.strip() for word in words]


def _probability(word: _Word, otherwise: float) -> float:
    return round(otherwise if word.probability is None else word.probability, 3)
