"""Speakers as OpenAI's clients expect them: by the names given, or else by letter."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from earmark.domain.transcript import Segment, Transcript, speaker_label
from earmark.exports.rttm import UNKNOWN_SPEAKER

_LETTERS = {speaker_label(number): letter for number, letter in enumerate(ascii_uppercase)}


def by_channel(segment: Segment, names: Sequence[str]) -> Segment:
    """Give a segment its channel's name or else, as OpenAI does, a letter."""
    labels = [*names, *ascii_uppercase[len(names) :]]
    if segment.speaker and segment.channel is not None and segment.channel < len(labels):
        return replace(segment, speaker=labels[segment.channel])
    return replace(segment, speaker=segment.speaker or "A")


def lettered(transcript: Transcript, names: Sequence[str]) -> list[Segment]:
    """Return the segments, each with its speaker's name or letter.

    A channel keeps its letter until a revision merges it with another or moves a line.
    """
    voices = {(segment.speaker, segment.channel) for segment in transcript.segments}
    channels = {channel for _, channel in voices}
    is_merged = transcript.revision and len(transcript.speakers) < len(channels)
    is_by_channel = len(voices) == len(channels) and None not in channels and not is_merged
    if is_by_channel or not transcript.speakers:
        return [by_channel(segment, names) for segment in transcript.segments]
    return [
        replace(segment, speaker=_LETTERS.get(label := segment.speaker or UNKNOWN_SPEAKER, label))
        for segment in transcript.with_speakers(names).segments
    ]
