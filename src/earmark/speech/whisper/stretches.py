"""Find where the language changes inside a window.

The model rates a mixed window as surely one language, and then drops or translates the rest. So
each window's parts are rated too. That costs a step of the decoder and no more encoding, because
the decoder is shown only the part's positions of the window's encoding.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, pairwise
from statistics import fmean

import numpy as np

from earmark.speech.vad import FRAME_SECONDS
from earmark.speech.whisper.decoding import encode
from earmark.speech.whisper.network import Encoded, Network
from earmark.speech.whisper.windows import SpeechRegion, Window

# Seconds of speech. Less than this says too little about its language.
SHORTEST_STRETCH = 1.5

_LONGEST_PART = 5.0
_LONGEST_PHRASE = 3.0
# A second language with this probability in any part is worth a closer look.
_SUSPECT = 0.08
_CLEAR = 0.8
# A lower probability counts as this one, so that no short phrase outweighs its neighbours.
_IMPLAUSIBLE = 0.01
# Expected languages that together get less than this are not made certain by rescaling.
_LEAST_EXPECTED = 0.25
# In seconds of speech times log probability: a change, and its discount at a pause of a second.
_CHANGE_COST, _PAUSE_DISCOUNT = 5.0, 3.0

Probabilities = Mapping[str, float]


@dataclass(frozen=True)
class Stretch:
    """Speech that seems to be in one language."""

    window: Window
    probabilities: Probabilities


@dataclass
class Encodings:
    """The encodings of one window and its stretches, so that none is made twice."""

    network: Network
    _made: dict[tuple[SpeechRegion, ...], Encoded] = field(default_factory=dict)

    def of(self, window: Window) -> Encoded:
        if window.regions not in self._made:
            self._made[window.regions] = encode(self.network, window)
        return self._made[window.regions]


def stretches(window: Window, encodings: Encodings, expected: Sequence[str]) -> list[Stretch]:
    """Split a window where its language seems to change, and rate each stretch alone."""
    network = encodings.network

    def rate_parts(lengths: Sequence[float]) -> list[Probabilities]:
        spans = list(pairwise(accumulate(lengths, initial=0.0)))
        return [_among(expected, p) for p in network.languages_in(encodings.of(window), spans)]

    def rated_alone(piece: Window) -> Stretch:
        return Stretch(piece, _among(expected, network.languages(encodings.of(piece))))

    if (count := math.ceil(window.seconds / _LONGEST_PART)) < 2:
        return [rated_alone(window)]
    parts = rate_parts([window.seconds / count] * count)
    mean = {code: fmean(part[code] for part in parts) for code in parts[0]}
    main = max(mean, key=mean.__getitem__)
    if any(p >= _SUSPECT for part in parts for code, p in part.items() if code != main):
        phrases = list(_phrases(window))
        shares = [each[main] for each in rate_parts([phrase.seconds for phrase in phrases])]
        if len(pieces := _grouped(phrases, _in_main_language(phrases, shares))) > 1:
            # The rest of the window colours a part's rating, so each piece is encoded alone.
            return [each for piece in pieces for each in stretches(piece, encodings, expected)]
    return [Stretch(window, mean) if mean[main] >= _CLEAR else rated_alone(window)]


def joined(windows: Sequence[Window]) -> Window:
    """Put consecutive pieces of a window together again, mending regions that were cut."""
    regions: list[SpeechRegion] = []
    for region in (region for window in windows for region in window.regions):
        if regions and regions[-1].speech_end == region.speech_start:
            regions[-1] = replace(regions[-1], speech_end=region.speech_end, end=region.end)
        else:
            regions.append(region)
    return Window(tuple(regions), np.concatenate([window.samples for window in windows]))


def _among(expected: Sequence[str], probabilities: Probabilities) -> Probabilities:
    if not expected:
        return probabilities
    total = max(sum(probabilities[code] for code in expected), _LEAST_EXPECTED)
    return {code: probabilities[code] / total for code in expected}


def _phrases(window: Window) -> Iterator[Window]:
    """Cut at every pause, and cut long unbroken speech where it is quietest."""
    if len(window.regions) == 1 and window.speech_seconds <= _LONGEST_PHRASE:
        yield window
    else:
        for half in window.halves():
            yield from _phrases(half)


def _in_main_language(phrases: Sequence[Window], shares: Sequence[float]) -> list[bool]:
    """Find the likeliest answers by the Viterbi algorithm, with a cost for each change."""
    paths: dict[bool, tuple[float, list[bool]]] = {True: (0.0, []), False: (0.0, [])}
    previous_end = phrases[0].regions[0].speech_start
    for phrase, share in zip(phrases, shares, strict=True):
        [region] = phrase.regions
        pause = (region.speech_start - previous_end) * FRAME_SECONDS
        best_score, best_path = max(paths.values())
        changed = best_score - _CHANGE_COST + _PAUSE_DISCOUNT * min(pause, 1), best_path
        for is_main, probability in ((True, share), (False, 1 - share)):
            score, path = max(paths[is_main], changed)
            fit = region.speech_seconds * math.log(max(probability, _IMPLAUSIBLE))
            paths[is_main] = score + fit, [*path, is_main]
        previous_end = region.speech_end
    return max(paths.values())[1]


def _grouped(phrases: Sequence[Window], in_main: Sequence[bool]) -> list[Window]:
    """Join each run of phrases with one answer. A short run goes with its neighbour."""
    groups: list[list[Window]] = [[]]
    current = None
    for is_main, pairs in groupby(zip(in_main, phrases, strict=True), lambda pair: pair[0]):
        run = [phrase for _, phrase in pairs]
        if sum(phrase.speech_seconds for phrase in run) >= SHORTEST_STRETCH:
            if current not in (None, is_main):
                groups.append([])
            current = is_main
        groups[-1] += run
    return [joined(group) for group in groups]
