"""Normalising English text for scoring: Whisper's normaliser, extended for calls."""

import re
from collections.abc import Callable, Sequence

from whisper_normalizer.english import EnglishNumberNormalizer, EnglishTextNormalizer

_Rules = Sequence[tuple[str, str | Callable[[re.Match[str]], str]]]

_MERIDIEM = r"\s*[ap]\.?\s?m\b"
_CURRENCIES = {"$": "dollars", "£": "pounds", "€": "euros", "¢": "cents"}

_SPELLINGS: _Rules = (
    (r"[’‘ʼ]", "'"),
    (r"\balright\b", "all right"),
    (r"\b(?:ok|o\.k)\b", "okay"),
    (r"\bcannot\b", "can not"),
    (r"\bgood[- ]bye?\b", "goodbye"),
    (r"\be-mail", "email"),
    (r"\bon-line\b", "online"),
    (r"\b(?:uhm|umm+|uhh+|hm)\b", "um"),
    (r"&", " and "),
)

_BEFORE_NUMBERS: _Rules = (
    # Whisper's normaliser would read this "o" as a zero.
    (r"\bo'? ?clock\b", "oclock"),
    (rf"\b(\d\d?)\.(\d\d)(?={_MERIDIEM})", r"\1:\2"),
    (r"\b0(\d:\d\d)", r"\1"),
    (rf"\b(\d\d?):00(?={_MERIDIEM}| oclock)", r"\1"),
    (r"\b(\d\d?):00\b", r"\1 oclock"),
    (r"\d+(?:\.\d+){2,}", lambda match: match[0].replace(".", " ")),
    # It would also drop leading zeros, which matter in a phone or account number.
    (r"(?<![\d.,])0\d+", lambda match: " ".join(match[0])),
    (r"(?<!\S)-(?=[$£€]?\d)", "minus "),
    (r"(?<!\S)\+(?=\d)", "plus "),
    (r"\ba(?= (?:hundred|thousand|million|billion)\b)", "one"),
)

_AFTER_NUMBERS: _Rules = (
    (r"\bone\b", "1"),
    (r"([$£€¢])([\d.]+)", lambda match: f"{match[2]} {_CURRENCIES[match[1]]}"),
    (r"-(?=\d)", "minus "),
    (r"\+(?=\d)", "plus "),
    (r"(?<=\d)%", " percent"),
    (r"\.(?=\d)", " point "),
    (r"(?<=\d) ([ap]) m\b", r" \1m"),
    # A digit is a word, so grouping makes no difference and each wrong digit is an error.
    (r"(?<=\d)(?=\d)", " "),
)


def _apply(rules: _Rules, text: str) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


_to_digits = EnglishNumberNormalizer()
_whisper = EnglishTextNormalizer()
# Hooked in here because the steps after it drop the symbol from "$1".
_whisper.standardize_numbers = lambda text: _apply(_AFTER_NUMBERS, _to_digits(text))


def normalize_english(text: str) -> str:
    return str(_whisper(_apply(_BEFORE_NUMBERS, _apply(_SPELLINGS, text.lower()))))
