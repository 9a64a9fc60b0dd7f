"""Get a window's words from the model: the cheap way first, more care where that fails."""

import math
import zlib

from earmark.speech.network import FULL_SECONDS, MAX_TOKENS, Encoded, Hypothesis, Network, Prompt
from earmark.speech.windows import Window
from earmark.speech.words import Spoken, spoken_words

_SHORTEST_INPUT = 15
_TRAILING_SILENCE = 3
_BEAMS = 5
_CONFIDENT = -0.3
_LOOP_COMPRESSION = 2.4


def encode(network: Network, window: Window) -> Encoded:
    """Encode little more than the audio: the encoder's cost follows the length of its input."""
    seconds = max(math.ceil(window.seconds + _TRAILING_SILENCE), _SHORTEST_INPUT)
    return network.encode(window.samples, min(seconds, FULL_SECONDS))


def recognize(network: Network, prompt: Prompt, window: Window, encoded: Encoded) -> list[Spoken]:
    limit = min(int(20 + 8 * window.seconds), MAX_TOKENS)
    best = network.decode(encoded, prompt, beams=1, limit=limit)
    if _loops(best) or best.log_probability < _CONFIDENT:
        if _loops(best) and encoded.seconds < FULL_SECONDS:
            encoded = network.encode(window.samples, FULL_SECONDS)
        best = network.decode(encoded, prompt, beams=_BEAMS, limit=MAX_TOKENS)
    if _loops(best):
        best = network.decode(encoded, prompt, beams=_BEAMS, limit=MAX_TOKENS, no_repeat=4)
    if not best.tokens or (best.no_speech_probability > 0.6 and best.log_probability < -1):
        return []
    alignment = network.align(encoded, prompt, best.tokens)
    return spoken_words(window, prompt.tokenizer, best.tokens, alignment)


def _loops(hypothesis: Hypothesis) -> bool:
    text = hypothesis.text.encode()
    return not hypothesis.complete or len(text) > _LOOP_COMPRESSION * len(zlib.compress(text))
