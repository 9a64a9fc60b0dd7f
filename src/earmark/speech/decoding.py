"""Get a window's words from the model, and try again where the result cannot be right.

No step samples at random, so a window always gives the same words.
"""

import math
from statistics import fmean

from earmark.speech import checks
from earmark.speech.network import FULL_SECONDS, MAX_TOKENS, Encoded, Hypothesis, Network, Prompt
from earmark.speech.windows import Window
from earmark.speech.words import Spoken, spoken_words

_SHORTEST_INPUT = 15
_TRAILING_SILENCE = 3
_BEAMS = 5
_SHORTEST_TO_HALVE = 4.0
_CONVINCING = 0.5


def encode(network: Network, window: Window) -> Encoded:
    """Encode little more than the audio: the encoder's cost follows the length of its input."""
    seconds = max(math.ceil(window.seconds + _TRAILING_SILENCE), _SHORTEST_INPUT)
    return network.encode(window.samples, min(seconds, FULL_SECONDS))


class Recognizer:
    def __init__(self, network: Network, prompt: Prompt) -> None:
        self._network = network
        self._prompt = prompt

    def recognize(self, window: Window, encoded: Encoded) -> list[Spoken]:
        spoken = self._quickly(window, encoded)
        if spoken is None:
            return self._carefully(window, encoded if encoded.seconds == FULL_SECONDS else None)
        return self._with_skipped_speech(window, spoken)

    def _quickly(self, window: Window, encoded: Encoded) -> list[Spoken] | None:
        """The words, or None if they show signs of a loop."""
        # Few people speak faster than this, and a loop is cheaper the sooner it is stopped.
        limit = min(int(24 + 10 * window.seconds), MAX_TOKENS)
        hypothesis = self._network.decode(encoded, self._prompt, beams=_BEAMS, limit=limit)
        if checks.loops(hypothesis):
            return None
        spoken = self._words(window, encoded, hypothesis)
        return None if checks.is_crammed(spoken) else spoken

    def _carefully(self, window: Window, failed: Encoded | None = None) -> list[Spoken]:
        """The full input that the model was trained on; then halves; then a ban on repeats."""
        encoded = failed or self._network.encode(window.samples, FULL_SECONDS)
        if failed is None:
            hypothesis = self._network.decode(encoded, self._prompt, beams=_BEAMS, limit=MAX_TOKENS)
            if not checks.loops(hypothesis):
                spoken = self._words(window, encoded, hypothesis)
                return self._with_skipped_speech(window, spoken)
        if window.seconds >= _SHORTEST_TO_HALVE:
            return [each for half in window.halves() for each in self._carefully(half)]
        hypothesis = self._network.decode(
            encoded, self._prompt, beams=_BEAMS, limit=MAX_TOKENS // 2, no_repeat=3
        )
        return self._words(window, encoded, hypothesis) if hypothesis.complete else []

    def _with_skipped_speech(self, window: Window, spoken: list[Spoken]) -> list[Spoken]:
        """If speech went without words, listen to each half alone and keep the fuller account.

        One account replaces the other whole. Patching the hole would repeat any word that was
        there but badly aligned.
        """
        if window.seconds < _SHORTEST_TO_HALVE or not checks.skips_speech(window, spoken):
            return spoken
        again = [each for half in window.halves() for each in self._second_look(half)]
        return max(spoken, again, key=_letters)

    def _second_look(self, window: Window) -> list[Spoken]:
        """What was skipped may be no speech at all, so only convincing words count."""
        spoken = self._quickly(window, encode(self._network, window))
        if not spoken or fmean(each.word.probability for each in spoken) < _CONVINCING:
            return []
        return self._with_skipped_speech(window, spoken)

    def _words(self, window: Window, encoded: Encoded, hypothesis: Hypothesis) -> list[Spoken]:
        if checks.is_noise(hypothesis):
            return []
        alignment = self._network.align(encoded, self._prompt, hypothesis.tokens)
        return spoken_words(window, self._prompt.tokenizer, hypothesis.tokens, alignment)


def _letters(spoken: list[Spoken]) -> int:
    return sum(character.isalnum() for each in spoken for character in each.word.text)
