"""Checking a written answer against the passages that it cites.

The checks go by words. They catch an invented source, quotation or figure and a sentence about
something else, but not a false statement made of the passage's own words.
"""

import re
from collections.abc import Iterable, Sequence

from earmark.domain.errors import EarmarkError
from earmark.domain.search import Phrase
from earmark.search.words import parse, tokens

_CITATIONS = re.compile(r"((?:\[\d{1,9}(?:, ?\d{1,9})*\] ?)+)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_NUMBER_WORDS = {
    token.word
    for token in tokens(
        "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
        "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty "
        "ninety hundred thousand million"
    )
}
# An answer tells who spoke, and a passage does not.
_REPORTING = parse("agent caller customer said says told asked mentioned according passage").loose


class Unsupported(EarmarkError):
    code = "answer_unsupported"

    def __init__(self, reason: str) -> None:
        super().__init__(f"The written answer was dropped: it {reason}.")


def cited_passages(answer: str, passages: Sequence[str], question: str) -> list[int]:
    """Return the cited numbers, from 1. A citation covers all text since the previous one."""
    *parts, rest = _CITATIONS.split(answer)
    if not parts or tokens(rest):
        raise Unsupported("says something without citing a passage")
    cited: list[int] = []
    for claim, brackets in zip(parts[::2], parts[1::2], strict=True):
        numbers = [int(number) for number in re.findall(r"\d+", brackets)]
        if not all(1 <= number <= len(passages) for number in numbers):
            raise Unsupported("cites a passage that it was not given")
        _check(claim, [passages[number - 1] for number in numbers], question)
        cited += numbers
    if not any(map(tokens, parts[::2])):
        raise Unsupported("says nothing")
    return list(dict.fromkeys(cited))


def _check(claim: str, sources: Sequence[str], question: str) -> None:
    said, asked = _flat(sources), _flat([question])
    if not all(_has(said, quotation) for quotation in parse(claim).quoted):
        raise Unsupported("quotes words that are not in the passage that it cites")
    for word in (token.word for token in tokens(claim)):
        is_figure = word in _NUMBER_WORDS or any(map(str.isdigit, word))
        if is_figure and not _has(said, (word,)):
            raise Unsupported("gives a figure that is not in the passage that it cites")
    for sentence in _SENTENCE_END.split(claim):
        parsed = parse(sentence)
        words = [word for word in parsed.quoted + parsed.loose if word not in _REPORTING]
        # An answer may well repeat the question, but that is no support for it.
        own = [word for word in words if _has(said, word) or not _has(asked, word)] or words
        if len(words) > 1 and 2 * sum(_has(said, word) for word in own) < len(own):
            raise Unsupported("has a sentence that the passage that it cites does not support")


def _flat(texts: Iterable[str]) -> str:
    return "|".join(f" {' '.join(token.word for token in tokens(text))} " for text in texts)


def _has(flat: str, phrase: Phrase) -> bool:
    return f" {' '.join(phrase)} " in flat
