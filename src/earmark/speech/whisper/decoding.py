"""Get a window's words from the model, and try again where the result cannot be right.

No step samples at random, so a window always gives the same words.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from earmark.speech.whisper import checks, digits, spelling
from earmark.speech.whisper.network import FULL_SECONDS, MAX_TOKENS, Encoded, Hypothesis, Network
from earmark.speech.whisper.vocabulary import Prompt
from earmark.speech.whisper.windows import Window
from earmark.speech.whisper.words import AlignedWord, aligned_words

# Seconds: the minimum input length, and the silence after the audio.
_USUAL_INPUT, _SHORT_INPUT = (15, 3), (10, 2)
_SHORTEST_TO_HALVE = 4.0
_CONFIDENT = 0.5


def encode(network: Network, window: Window) -> Encoded:
    """Encode the audio with little padding, since the encoder's cost grows with its input."""
    least, silence = _SHORT_INPUT if network.takes_short_input else _USUAL_INPUT
    seconds = max(math.ceil(window.seconds + silence), least)
    return network.encode(window.samples, min(seconds, FULL_SECONDS))


class Recognizer:
    def __init__(self, network: Network, prompt: Prompt) -> None:
        self._network = network
        self._prompt = prompt

    def recognize(self, batch: Sequence[tuple[Window, Encoded]]) -> list[list[AlignedWord]]:
        """Return each window's words. The first pass is batched, and fallbacks run one by one."""
        return [
            self._checked(window, encoded, aligned)
            for (window, encoded), aligned in zip(batch, self._first_pass(batch), strict=True)
        ]

    def _checked(
        self, window: Window, encoded: Encoded, aligned: list[AlignedWord] | None
    ) -> list[AlignedWord]:
        if aligned is None:
            words = self._fall_back(window, encoded if _was_full_length(window, encoded) else None)
        else:
            words = self._with_skipped_speech(window, aligned)
        words = spelling.respelled(
            checks.without_guesses(window, words),
            lambda: self._read(window, encoded, _showing(spelling.EXAMPLE, self._prompt)),
        )
        return digits.recounted(window, words, self._read_digits)

    def _read_digits(self, group: Window) -> list[list[AlignedWord] | None]:
        encoded, plain = encode(self._network, group), digits.digit_by_digit(self._prompt)
        return [self._read(group, encoded, p) for p in (plain, _showing(digits.EXAMPLE, plain))]

    def _read(self, window: Window, encoded: Encoded, prompt: Prompt) -> list[AlignedWord] | None:
        [hypothesis] = self._network.decode([encoded], prompt, [_first_limit(window)])
        return self._unless_looping(window, hypothesis)

    def _first_pass(
        self, batch: Sequence[tuple[Window, Encoded]]
    ) -> list[list[AlignedWord] | None]:
        """Return each window's words, or None where they show signs of a repetition loop."""
        if len(batch) > (most := self._network.batch):
            return self._first_pass(batch[:most]) + self._first_pass(batch[most:])
        windows, encoded = zip(*batch, strict=True)
        hypotheses = self._network.decode(encoded, self._prompt, list(map(_first_limit, windows)))
        return list(map(self._unless_looping, windows, hypotheses))

    def _unless_looping(self, window: Window, hypothesis: Hypothesis) -> list[AlignedWord] | None:
        if checks.loops(hypothesis):
            return None
        aligned = self._words(window, hypothesis)
        return None if checks.has_piled_up_words(aligned) else aligned

    def _fall_back(self, window: Window, failed: Encoded | None = None) -> list[AlignedWord]:
        """Retry with the full 30 s input, then in halves, then with repeated n-grams banned."""
        encoded = failed or self._network.encode(window.samples, FULL_SECONDS)
        if failed is None:
            [hypothesis] = self._network.decode([encoded], self._prompt, [MAX_TOKENS])
            if not checks.loops(hypothesis):
                return self._with_skipped_speech(window, self._words(window, hypothesis))
        if window.seconds >= _SHORTEST_TO_HALVE:
            return [each for half in window.halves() for each in self._fall_back(half)]
        [hypothesis] = self._network.decode([encoded], self._prompt, [MAX_TOKENS // 2], no_repeat=3)
        return self._words(window, hypothesis) if hypothesis.complete else []

    def _with_skipped_speech(self, window: Window, aligned: list[AlignedWord]) -> list[AlignedWord]:
        """If some speech got no words, decode each half alone and keep the longer text.

        One text replaces the other whole. Filling only the gap would repeat any word that was
        there but badly aligned.
        """
        if window.seconds < _SHORTEST_TO_HALVE or not checks.skips_speech(window, aligned):
            return aligned
        halves = window.halves()
        results = self._first_pass([(half, encode(self._network, half)) for half in halves])
        again = [each for words in map(self._if_confident, halves, results) for each in words]
        return max(aligned, again, key=checks.letters)

    def _if_confident(self, window: Window, aligned: list[AlignedWord] | None) -> list[AlignedWord]:
        """Keep the words only if the model is confident, since what was skipped may be noise."""
        if not aligned or fmean(each.word.probability for each in aligned) < _CONFIDENT:
            return []
        return self._with_skipped_speech(window, aligned)

    def _words(self, window: Window, hypothesis: Hypothesis) -> list[AlignedWord]:
        if checks.is_noise(hypothesis):
            return []
        tokenizer = self._prompt.tokenizer
        return aligned_words(window, tokenizer, hypothesis.tokens, hypothesis.alignment)


def _showing(example: str, prompt: Prompt) -> Prompt:
    """Put text whose style the model will follow in place of the glossary."""
    tokenizer = prompt.tokenizer
    task = prompt.tokens[prompt.tokens.index(tokenizer.sot) :]
    return replace(prompt, tokens=[tokenizer.sot_prev, *tokenizer.encode(example), *task])


def _first_limit(window: Window) -> int:
    """Limit the first pass to a fast speaker's rate of tokens, so that a loop stops early."""
    return min(int(24 + 10 * window.seconds), MAX_TOKENS)


def _was_full_length(window: Window, encoded: Encoded) -> bool:
    """Return whether the first pass already had the full input and the full token limit."""
    return encoded.seconds == FULL_SECONDS and _first_limit(window) == MAX_TOKENS
