"""Recognizing a voice that only makes announcements, by what it says."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

_PHRASES = re.compile(
    r"your call is (very )?important|(stay|remain) on the line|(please|continue to) hold\b"
    r"|thank you for (holding|waiting|your patience)|in the queue|next available|wait time"
    r"|all (of )?our \w+ are|with you (shortly|as soon as)|call (may|will) be (recorded|monitored)"
    r"|(quality|training)( assurance)? purposes|(after|at) the (tone|beep)|leave (a|your) message"
    r"|\bpress (\d|zero|one|two|three|four|five|six|seven|eight|nine|star|pound|hash)"
    r"|high (call )?volume|answered in the order|menu options|opening hours are"
)
# People who answer the telephone use those phrases too, but say much else.
_SHARE = 0.5
_REPEATED_SHARE, _REPEATED_LENGTH = 0.8, 20


def announcers(said: Mapping[int, Sequence[str]]) -> set[int]:
    """Return the voices whose sentences are mostly stock phrases, or one message in a loop."""
    plain = {voice: [_plain(text) for text in texts] for voice, texts in said.items()}
    scripted = {voice for voice, texts in plain.items() if _is_scripted(texts)}
    # Repetition shows a recorded message only beside somebody who does not repeat themselves.
    if all(_repeated_share(plain[voice], 0) > _SHARE for voice in plain.keys() - scripted):
        return scripted
    return scripted | {
        voice
        for voice, texts in plain.items()
        if _repeated_share(texts, _REPEATED_LENGTH) > _REPEATED_SHARE
    }


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _is_scripted(texts: Sequence[str]) -> bool:
    matching = [text for text in texts if _PHRASES.search(text)]
    return sum(map(len, matching)) > _SHARE * sum(map(len, texts))


def _repeated_share(texts: Sequence[str], shortest: int) -> float:
    """Return the share of the text that is in sentences which are said three times or more."""
    counts = Counter(texts)
    repeated = [text for text in texts if counts[text] > 2 and len(text) >= shortest]
    return sum(map(len, repeated)) / max(sum(map(len, texts)), 1)
