"""Error rates. Reference and hypothesis go through the same normaliser."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from typing import Any, Literal

import jiwer
from whisper_normalizer.basic import BasicTextNormalizer

from earmark.runs.evaluation.english import normalize_english

# Written without spaces, so there are no words to count.
CHARACTER_LANGUAGES = frozenset({"bo", "ja", "km", "lo", "my", "th", "yue", "zh"})

# Marks are the vowels of Indic scripts and Thai.
_normalize_basic = BasicTextNormalizer(preserve_marks=True)


@dataclass(frozen=True)
class Score:
    """Edits against a reference of `length` words, or characters."""

    length: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float | None:
        return self.errors / self.length if self.length else None

    def to_json(self) -> dict[str, Any]:
        return {"error_rate": self.rate, **asdict(self)}


def primary_language(tag: str) -> str:
    """Return the primary subtag, such as "en" for "en-US"."""
    return re.split(r"[-_]", unicodedata.normalize("NFKC", tag).strip().lower())[0]


def unit(language: str | None) -> Literal["words", "characters"]:
    return "characters" if primary_language(language or "") in CHARACTER_LANGUAGES else "words"


def tokens(text: str, language: str | None) -> list[str]:
    """Return the normalised words, or characters, that are compared."""
    # Whisper's normalisers drop what stands in parentheses, but people read it out.
    text = re.sub(r"[()\s]", " ", unicodedata.normalize("NFKC", text))
    text = "".join(c for c in text if unicodedata.category(c) not in ("Cc", "Cf"))
    if primary_language(language or "") == "en":
        return normalize_english(text).split()
    words: list[str] = _normalize_basic(text).split()
    return list("".join(words)) if unit(language) == "characters" else words


def score(reference: str, hypothesis: str, language: str | None) -> Score:
    expected, heard = tokens(reference, language), tokens(hypothesis, language)
    edits = jiwer.process_words(" ".join(expected), " ".join(heard))
    return Score(len(expected), edits.substitutions, edits.deletions, edits.insertions)


def total(scores: Iterable[Score]) -> Score:
    """Sum the scores of a corpus, in which a long file weighs more than a short one."""
    return Score(*map(sum, zip(*map(astuple, scores), strict=True)))
