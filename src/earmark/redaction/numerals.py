"""Finding the numbers in text, whether they are written in digits or spelt out."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

MASK = "*"

_HAN = "〇一二三四五六七八九"
_UNITS = {
    word: str(digit)
    for language in (
        "zero one two three four five six seven eight nine",
        "cero uno dos tres cuatro cinco seis siete ocho nueve",
        "zéro un deux trois quatre cinq six sept huit neuf",
        "null eins zwei drei vier fünf sechs sieben acht neun",
        " ".join(_HAN),
    )
    for digit, word in enumerate(language.split())
} | {"oh": "0", "o": "0", "nought": "0", "naught": "0", "零": "0", "幺": "1", "zwo": "2"}
_TEEN_WORDS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TEN_WORDS = "twenty thirty forty fifty sixty seventy eighty ninety"
_TEENS = {word: str(n) for n, word in enumerate(_TEEN_WORDS.split(), 10)}
_TENS = {word: str(n) for n, word in enumerate(_TEN_WORDS.split(), 2)}
_REPEATS = {"double": 2, "triple": 3, "treble": 3, "quadruple": 4}
_SCALES = {"hundred": "00", "thousand": "000"}
_COUNTS = _UNITS.keys() | _TEENS.keys() | _TENS.keys()

_TOKEN = re.compile(
    rf"(?:\(\d{{3}}\) ?)?\d+(?:[-–.,/:]\d+)*|(?<![a-z*])\*+|[{_HAN}零幺]"
    rf"|[^\W\d_{_HAN}零幺]+(?:['’][a-z]+)?",
    re.IGNORECASE,
)
_MEASURE = re.compile(
    r"\d{1,2}([-./])\d{1,2}\1(?:19|20)\d\d|\d{1,2}/\d{1,2}/\d\d|(?:19|20)\d\d-[01]\d-[0-3]\d"
    r"|\d{1,2}:[0-5]\d(?::[0-5]\d)?|\d{1,3}(?:,\d{3}){0,2}\.\d\d"
)
_UNIT = re.compile(
    r"(?:st|nd|rd|th)\b| ?(?:[%€£]|(?:dollar|euro|pound|cent|percent)s?\b)", re.IGNORECASE
)
_LONGEST_AMOUNT = 11


@dataclass(frozen=True)
class Token:
    """A word or a number at `text[start:end]`.

    `digits` are in ASCII, with `MASK` for a hidden one. An amount, a date or a time has none.
    """

    start: int
    end: int
    text: str
    digits: str


def tokens(text: str) -> Iterator[Token]:
    found = list(_TOKEN.finditer(text))
    words = [match[0].lower() for match in found] + ["", ""]
    for at, match in enumerate(found):
        digits = _digits(words[at], words[at + 1], words[at + 2])
        if digits and _is_measure(text, match, digits):
            digits = ""
        yield Token(match.start(), match.end(), words[at], digits)


def hidden(number: str) -> str:
    """Replace each digit, and each number word, with one mask character."""
    return re.sub(r"\d|[^\W\d_]+", MASK, number)


def _digits(word: str, second: str, third: str) -> str:
    """Return a word's digits: "forty" gives 4 before "two", and "double" gives the extra one."""
    if word in _TENS:
        return _TENS[word] + ("" if _UNITS.get(second, "0") != "0" else "0")
    if word in _REPEATS:
        return _digits(second, "", "")[:1] * (_REPEATS[word] - 1) if second not in _REPEATS else ""
    if word in _SCALES:
        return "" if (third if second == "and" else second) in _COUNTS else _SCALES[word]
    if word.startswith(MASK):
        return word
    written = "".join(str(unicodedata.decimal(c)) for c in word if c.isdecimal())
    return written or _UNITS.get(word) or _TEENS.get(word, "")


def _is_measure(text: str, match: re.Match[str], digits: str) -> bool:
    priced = text.endswith(("$", "€", "£", "¥", "₹"), 0, match.start())
    marked = priced or _UNIT.match(text, match.end()) or _MEASURE.fullmatch(match[0])
    return bool(marked) and len(digits) <= _LONGEST_AMOUNT
