"""Choose what to transcribe: each party's channel alone, or one mix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from typing import Any, BinaryIO, Self

import numpy as np

from earmark.audio.decode import Decoder
from earmark.audio.echo.cancel import without_echo
from earmark.audio.echo.delays import SHORTEST_DELAY, find_echoes
from earmark.audio.parties import are_unrelated, audible_channels, speaks_alone, take_turns
from earmark.audio.resample import SAMPLE_RATE, Samples
from earmark.audio.survey import Survey
from earmark.domain.options import ChannelMode, FileLimits

_FIRST_LOOK_SECONDS = 120.0
_CENTRE = "FC"
_ECHO_LOOK = 30 * SAMPLE_RATE
# Channels that are this alike at the same instant hold one signal, and not a call with echo.
_SIMULTANEOUS = 0.5
# A copy that comes later than this blurs a mix.
_BLURRING_DELAY = round(0.02 * SAMPLE_RATE)


@dataclass(frozen=True)
class Track:
    """One signal to transcribe. `channel` is None for mono and for a mix."""

    channel: int | None
    weights: tuple[float, ...]

    def mix(self, block: Samples) -> Samples:
        # Not a matrix product, whose BLAS threads would compete with the model's.
        mixed = np.zeros(block.shape[1], dtype=np.float32)
        for weight, samples in zip(self.weights, block, strict=True):
            if weight:
                mixed += weight * samples
        return mixed

    def to_json(self) -> dict[str, Any]:
        return {"channel": self.channel, "weights": list(self.weights)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["channel"], tuple(stored["weights"]))


def choose_tracks(file: BinaryIO, mode: ChannelMode, limits: FileLimits) -> tuple[Track, ...]:
    with Decoder(file, limits) as decoder:
        return _choose(decoder, file, mode, limits)


@contextmanager
def open_tracks(
    file: BinaryIO, mode: ChannelMode, limits: FileLimits
) -> Iterator[tuple[tuple[Track, ...], Decoder]]:
    """Choose the tracks, and give a decoder that reuses the audio which the choice decoded."""
    with Decoder(file, limits) as decoder:
        tracks = _choose(decoder, file, mode, limits)
        if not decoder.has_lost_preview:
            yield tracks, decoder
            return
    with Decoder(file, limits) as decoder:
        yield tracks, decoder


def _choose(
    decoder: Decoder, file: BinaryIO, mode: ChannelMode, limits: FileLimits
) -> tuple[Track, ...]:
    count, names = decoder.channels, decoder.channel_names
    if count == 1:
        return (Track(None, (1.0,)),)
    if mode == "split":
        return tuple(_alone(channel, count) for channel in range(count))
    survey = _survey(decoder, stop_early=mode == "auto")
    audible = audible_channels(survey.levels())
    if mode == "mix" or not audible:
        return (Track(None, _weights(survey, audible or list(range(count)), names)),)
    if len(audible) == 1:
        return (_alone(audible[0], count),)
    parties = _parties(survey, audible, is_surround=_CENTRE in names)
    if len(parties) == 1:
        may_be_echo = len(audible) == 2 and (
            survey.likeness(audible[0], audible[1], within=SHORTEST_DELAY) < _SIMULTANEOUS
        )
        sides = _sides_under_echo(file, limits, audible) if may_be_echo else []
        if may_be_echo and not sides and decoder.tracks > 1:
            sides = audible  # Legs and tracks were recorded apart, so they need not take turns.
        if len(sides) == 2:
            return tuple(_alone(channel, count) for channel in sides)
        return (Track(None, _weights(survey, sides or audible, names)),)
    return tuple(Track(party[0], _weights(survey, party, names)) for party in parties)


def regroup(blocks: Iterable[Samples], size: int) -> Iterator[Samples]:
    """Regroup the audio into arrays of `size` samples, and a shorter last one."""
    pending: list[Samples] = []
    count = 0
    for block in blocks:
        pending.append(block)
        count += block.shape[1]
        while count >= size:
            joined = np.concatenate(pending, axis=1)
            yield joined[:, :size]
            pending, count = [joined[:, size:]], count - size
    if count:
        yield np.concatenate(pending, axis=1)


def _survey(decoder: Decoder, *, stop_early: bool) -> Survey:
    """Measure the channels. Ruling out a call takes the whole file, as a party may speak late."""
    survey, next_look = Survey(decoder.channels), _FIRST_LOOK_SECONDS
    for block in decoder.preview():
        survey.add(block)
        if stop_early and decoder.seconds >= next_look:
            next_look *= 2
            levels = survey.levels()
            if len(audible_channels(levels)) == len(levels) and all(
                take_turns(a, b) for a, b in combinations(levels, 2)
            ):
                return survey
    survey.finish()
    return survey


def _sides_under_echo(file: BinaryIO, limits: FileLimits, pair: list[int]) -> list[int]:
    """Look again at two channels that seemed to be one signal, this time without their echo.

    Return the channels that have a party of their own, or none if the two are best mixed.
    """
    recorded, cleaned, longest = Survey(2), Survey(2), 0
    with Decoder(file, limits) as decoder:
        for samples in regroup((block[pair] for block in decoder), _ECHO_LOOK):
            delay = max((echo.delay for echo in find_echoes(samples)), default=0)
            longest = max(longest, delay)
            recorded.add(samples)
            cleaned.add(without_echo(samples) if delay >= SHORTEST_DELAY else samples)
            if longest >= SHORTEST_DELAY and all(speaks_alone(cleaned.levels(), recorded.levels())):
                return pair
    if longest < _BLURRING_DELAY:
        return []
    speaking = speaks_alone(cleaned.levels(), recorded.levels())
    return [channel for channel, speaks in zip(pair, speaking, strict=True) if speaks]


def _parties(survey: Survey, audible: list[int], *, is_surround: bool) -> list[list[int]]:
    """Group the channels that hold the same signal."""
    levels = survey.levels()
    if is_surround:
        # Many formats call any six channels 5.1, so the name alone does not settle it.
        is_conference = all(take_turns(a, b) for a, b in combinations(levels[audible], 2))
        return [[channel] for channel in audible] if is_conference else [audible]
    parties: list[list[int]] = []
    for channel in audible:
        for party in parties:
            first = party[0]
            if not (
                are_unrelated(survey, first, channel) or take_turns(levels[first], levels[channel])
            ):
                party.append(channel)
                break
        else:
            parties.append([channel])
    return parties


def _weights(survey: Survey, channels: list[int], names: tuple[str, ...]) -> tuple[float, ...]:
    """Weigh a mix so that nothing cancels and the centre channel, with the dialogue, leads."""
    loudest = max(channels, key=survey.energy)
    weights = [0.0] * survey.channels
    for channel in channels:
        correlation = survey.correlation(loudest, channel)
        # A delayed copy adds nothing, and would cancel some pitches whatever its sign.
        if abs(correlation) < 0.7 and survey.explained(channel, by=loudest) > 0.98:
            continue
        sign = -1.0 if correlation < -0.1 else 1.0
        weights[channel] = sign * (len(channels) if names[channel] == _CENTRE else 1)
    total = sum(map(abs, weights))
    return tuple(weight / total for weight in weights)


def _alone(channel: int, count: int) -> Track:
    return Track(channel, tuple(float(other == channel) for other in range(count)))
