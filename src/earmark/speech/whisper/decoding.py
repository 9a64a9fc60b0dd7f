"""Get a window's words from the model, and try again where the result cannot be right.

No step samples at random, so a window always gives the same words.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from earmark.speech.whisper import checks
from earmark.speech.whisper.network import FULL_SECONDS, MAX_TOKENS, Encoded, Hypothesis, Network
from earmark.speech.whisper.vocabulary import Prompt
from earmark.speech.whisper.windows import Window
from earmark.speech.whisper.words import Spoken, spoken_words

# Seconds: the least input, and the silence after the audio.
_USUAL_INPUT, _SHORT_INPUT = (15, 3), (10, 2)
_SHORTEST_TO_HALVE = 4.0
_CONVINCING = 0.5


def encode(network: Network, window: Window) -> Encoded:
    """Encode little more than the audio: the encoder's cost follows the length of its input."""
    least, silence = _SHORT_INPUT if network.takes_short_input else _USUAL_INPUT
    seconds = max(math.ceil(window.seconds + silence), least)
    return network.encode(window.samples, min(seconds, FULL_SECONDS))


class Recognizer:
    def __init__(self, network: Network, prompt: Prompt) -> None:
        self._network = network
        self._prompt = prompt

    def recognize(self, batch: Sequence[tuple[Window, Encoded]]) -> list[list[Spoken]]:
        """Each window's words. The first tries are made together, and second tries alone."""
        return [
            self._carefully(window, encoded if _had_all(window, encoded) else None)
            if spoken is None
            else self._with_skipped_speech(window, spoken)
            for (window, encoded), spoken in zip(batch, self._quickly(batch), strict=True)
        ]

    def _quickly(self, batch: Sequence[tuple[Window, Encoded]]) -> list[list[Spoken] | None]:
        """The words, or None where they show signs of a loop."""
        if len(batch) > (most := self._network.batch):
            return self._quickly(batch[:most]) + self._quickly(batch[most:])
        windows, encoded = zip(*batch, strict=True)
        hypotheses = self._network.decode(encoded, self._prompt, list(map(_first_limit, windows)))
        return list(map(self._unless_looping, windows, hypotheses))

    def _unless_looping(self, window: Window, hypothesis: Hypothesis) -> list[Spoken] | None:
        if checks.loops(hypothesis):
            return None
        spoken = self._words(window, hypothesis)
        return None if checks.is_crammed(spoken) else spoken

    def _carefully(self, window: Window, failed: Encoded | None = None) -> list[Spoken]:
        """The full input that the model was trained on; then halves; then a ban on repeats."""
        encoded = failed or self._network.encode(window.samples, FULL_SECONDS)
        if failed is None:
            [hypothesis] = self._network.decode([encoded], self._prompt, [MAX_TOKENS])
            if not checks.loops(hypothesis):
                return self._with_skipped_speech(window, self._words(window, hypothesis))
        if window.seconds >= _SHORTEST_TO_HALVE:
            return [each for half in window.halves() for each in self._carefully(half)]
        [hypothesis] = self._network.decode([encoded], self._prompt, [MAX_TOKENS // 2], no_repeat=3)
        return self._words(window, hypothesis) if hypothesis.complete else []

    def _with_skipped_speech(self, window: Window, spoken: list[Spoken]) -> list[Spoken]:
        """If speech went without words, listen to each half alone and keep the fuller account.

        One account replaces the other whole. Patching the hole would repeat any word that was
        there but badly aligned.
        """
        if window.seconds < _SHORTEST_TO_HALVE or not checks.skips_speech(window, spoken):
            return spoken
        halves = window.halves()
        heard = self._quickly([(half, encode(self._network, half)) for half in halves])
        again = [each for look in map(self._second_look, halves, heard) for each in look]
        return max(spoken, again, key=_letters)

    def _second_look(self, window: Window, spoken: list[Spoken] | None) -> list[Spoken]:
        """What was skipped may be no speech at all, so only convincing words count."""
        if not spoken or fmean(each.word.probability for each in spoken) < _CONVINCING:
            return []
        return self._with_skipped_speech(window, spoken)

    def _words(self, window: Window, hypothesis: Hypothesis) -> list[Spoken]:
        if checks.is_noise(hypothesis):
            return []
        return spoken_words(window, self._prompt.tokenizer, hypothesis.tokens, hypothesis.alignment)


def _first_limit(window: Window) -> int:
    """Few people speak faster than this, and a loop is cheaper the sooner it is stopped."""
    return min(int(24 + 10 * window.seconds), MAX_TOKENS)


def _had_all(window: Window, encoded: Encoded) -> bool:
    """Whether the first try had the full input and every token, so that a second is no better."""
    return encoded.seconds == FULL_SECONDS and _first_limit(window) == MAX_TOKENS


def _letters(spoken: list[Spoken]) -> int:
    return sum(character.isalnum() for each in spoken for character in each.word.text)
